"""`import` a folder wiki or Claude Code's auto-memory, and `export` the pages. Neither overwrites anything."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, NotFoundError, VaultError
from vaultmem.git.commits import Note
from vaultmem.memory.skills import claude_folder
from vaultmem.page import limits, names, properties
from vaultmem.page.encoding import decode, rev_of
from vaultmem.page.model import Page
from vaultmem.page.types import folder_for
from vaultmem.replies.text import plural
from vaultmem.results.memory import Transfer
from vaultmem.results.pages import Problem
from vaultmem.store import write_checks
from vaultmem.store.placement import existing_spelling
from vaultmem.store.store import Store

_CLAUDE_INDEX = "MEMORY.md"
_CLAUDE_TYPES = {"user": "entity", "feedback": "decision", "project": "topic", "reference": "knowledge"}
_INDEX_LINE = re.compile(r"\s*(#.*|[-*] \[[^\]]*\]\([^)]*\).*)?")
_WIKI_BOOKKEEPING = re.compile(r"(wiki/)?(index|log)\.md", re.I)
_ATTACHMENT_BYTES = 20 * 1024 * 1024
_COMMIT_BYTES = 32 * 1024 * 1024  # a commit is built in memory


class _SkippedError(Exception):
    """Why one file is left out."""


def import_folder(store: Store, path: str | None, agent: str) -> Transfer:
    root = Path(path).expanduser().resolve() if path else _auto_memory(store)
    if not root.is_dir():
        raise NotFoundError(f"There is no folder at {root}. Name a wiki's folder, or Claude Code's memory folder.")
    _refuse_overlap(store, root)
    source = disk.Folder(root)
    from_claude = bool(source.stat_file(_CLAUDE_INDEX)) or (
        root.name == "memory" and root.parent.parent.name == "projects"
    )
    project = store.project_key() if from_claude and root == _auto_memory(store) else ""

    origin = "Claude Code" if from_claude else store.printable(root.name)

    def copy_in(batch: list[str]) -> Transfer:
        store.index.check_disk(scan=True)
        store.index.history.catch_up()
        taken = {names.fold(file): file for file in store.catalog.files()}
        contents: dict[str, tuple[bytes | None, bytes | None]] = {}
        skipped = []
        for name in batch:
            try:
                data = _read(source, name)
                target, data = (
                    _from_claude(name, data, project) if from_claude and names.is_page(name) else (name, data)
                )
                if from_claude and _is_anothers(store, target, data):
                    target = f"{target[:-3]} ({names.portable(project)}).md"
                target = _free_path(store, target, data, taken)
                contents[target], taken[names.fold(target)] = (None, data), target
            except (_SkippedError, VaultError) as reason:
                skipped.append(Problem(path=store.printable(name), line=0, kind="skipped", message=str(reason)))
        summary = f"Import {plural(len(contents), 'file')} from {origin}"
        commit = store.commit(contents, Note(summary, agent)) if contents else None
        return Transfer(path=str(root), files=list(contents), skipped=skipped, commit=commit)

    def run(batch: list[str]) -> Transfer:
        return store.writer.run(lambda: store.index.retry_after_rebuild(lambda: copy_in(batch)))

    done = [run(batch) for batch in _batches(source)]
    return Transfer(
        path=str(root),
        files=[file for batch in done for file in batch.files],
        skipped=[problem for batch in done for problem in batch.skipped],
        commit=next((batch.commit for batch in reversed(done) if batch.commit), None),
    )


def _batches(source: disk.Folder) -> Iterator[list[str]]:
    """The files, in groups that are small enough for one commit."""
    batch: list[str] = []
    held = 0
    for name in _files_in(source.root):
        info = source.stat_file(name)
        size = info.st_size if info and info.st_size <= _ATTACHMENT_BYTES else 0
        if held + size > _COMMIT_BYTES:
            yield batch
            batch, held = [], 0
        batch.append(name)
        held += size
    yield batch


def _auto_memory(store: Store) -> Path:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return (
            Path(json.loads((claude_folder() / "settings.json").read_bytes())["autoMemoryDirectory"])
            .expanduser()
            .resolve()
        )
    return (
        claude_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(store.locate_project().root)) / "memory"
    ).resolve()


def _refuse_overlap(store: Store, folder: Path) -> None:
    if folder.is_relative_to(store.root) or store.root.is_relative_to(folder):
        raise InvalidInputError(f"{folder} overlaps the vault. Name a folder outside it.")


def _files_in(root: Path) -> Iterator[str]:
    """Symlinks too, so that the report names them. Hidden files are another tool's own."""
    source = disk.Folder(root)
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from (
            source.relative(os.path.join(parent, name)) for name in sorted(files + links) if not name.startswith(".")
        )


def _read(source: disk.Folder, name: str) -> bytes:
    info = source.stat_file(name)
    if info is None or disk.printable(name) != name:
        raise _SkippedError("its name is not UTF-8" if info else "a symlink is not followed")
    if _WIKI_BOOKKEEPING.fullmatch(name):
        raise _SkippedError("the vault derives its index and its log from git")
    if info.st_size > (limits.PAGE_BYTES if names.is_page(name) else _ATTACHMENT_BYTES):
        raise _SkippedError(limits.PAGE_TOO_LARGE if names.is_page(name) else "larger than 20 MiB; copy it in by hand")
    with disk.explained():
        return source.read(name) or b""


def _from_claude(name: str, data: bytes, project: str) -> tuple[str, bytes]:
    """It keeps its file name, which the other memories link to, and gains a type."""
    source = decode(data)
    page = Page(name, source.text)
    if name == _CLAUDE_INDEX and all(map(_INDEX_LINE.fullmatch, page.text.split("\n"))):
        raise _SkippedError("it only lists the other memories")
    metadata = entry.node.value if (entry := page.frontmatter.find("metadata")) else None
    kind = str(metadata.get("type")).casefold() if isinstance(metadata, dict) else page.type
    keys: dict[str, object] = {"type": _CLAUDE_TYPES.get(kind, "topic")}
    if (given := page.frontmatter.text("name")) and given != page.name:
        keys["aliases"] = list(dict.fromkeys([*page.aliases, given]))
    if project and kind != "user":
        keys["project"] = project
    with suppress(InvalidInputError):  # broken frontmatter is imported as it is
        data = source.encode(properties.set_keys(page.text, keys))
    return f"{folder_for(str(keys['type']))}/{page.name}.md", data


def _is_anothers(store: Store, path: str, data: bytes) -> bool:
    """Whether the page there is from another project, since each may have a memory of the same name."""
    ours, theirs = (Page(path, decode(text or b"").text) for text in (data, store.worktree.read(path)))
    return theirs.frontmatter.text("project") not in ("", ours.frontmatter.text("project")) and bool(
        ours.frontmatter.text("project")
    )


def _free_path(store: Store, wanted: str, data: bytes, taken: dict[str, str]) -> str:
    *folders, name = wanted.split("/")
    if names.portability_problem(name).startswith("Windows"):
        stem, suffix = os.path.splitext(name)
        name = names.portable(stem) + suffix
    path = names.join(existing_spelling(store, folders), name)
    stored = store.worktree.for_git(path, data)
    history = store.index.history
    earlier = [old for old in history.paths_with_rev(rev_of(stored)) if names.link_key(old) == names.link_key(path)]
    if any(not history.of_page(old)[0].commit.summary.startswith("Undo: Import ") for old in earlier):
        raise _SkippedError("imported before")
    folder = store.worktree.folder
    if names.fold(path) in taken or folder.lstat(path) or folder.blocker(path):
        raise _SkippedError(f"the vault has {taken.get(names.fold(path), path)} already")
    write_checks.check_writable(store, [path])
    if alarm := next(store.guard.screen([]).alarms(path, data), None):
        raise _SkippedError(f"{alarm}. {alarm.if_false}")
    return path


def export(store: Store, path: str) -> Transfer:
    """The pages and their attachments, byte for byte, without git or any settings."""
    root = Path(path).expanduser().resolve()
    _refuse_overlap(store, root)
    store.index.check_disk(scan=True)
    root.mkdir(parents=True, exist_ok=True)
    target, written, skipped = disk.Folder(root), [], []
    for name in store.catalog.files():
        original, copy = store.worktree.folder.native(name), target.native(name)
        is_copied = bool(target.stat_file(name)) and filecmp.cmp(original, copy, shallow=False)
        if target.blocker(name) or (target.lstat(name) and not is_copied):
            skipped.append(Problem(path=name, line=0, kind="skipped", message="something else of that name is there"))
        else:
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copyfile(original, copy)
            written.append(name)
    return Transfer(path=str(root), files=written, skipped=skipped)
