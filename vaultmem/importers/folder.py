"""`import` a folder wiki or Claude Code's auto-memory. Nothing is overwritten."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, NotFoundError, VaultError
from vaultmem.index.history import History
from vaultmem.memory.skills import claude_folder
from vaultmem.ops.export import refuse_overlap
from vaultmem.page import limits, names, properties
from vaultmem.page.encoding import decode, rev_of
from vaultmem.page.model import Page
from vaultmem.page.types import folder_for
from vaultmem.replies.text import plural
from vaultmem.results.memory import Transfer
from vaultmem.results.pages import Problem
from vaultmem.settings.caller import Caller
from vaultmem.store import write_checks
from vaultmem.store.placement import existing_spelling
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction

_CLAUDE_INDEX = "MEMORY.md"
_CLAUDE_TYPES = {"user": "entity", "feedback": "decision", "project": "topic", "reference": "knowledge"}
_INDEX_LINE = re.compile(r"\s*(#.*|[-*] \[[^\]]*\]\([^)]*\).*)?")
_WIKI_BOOKKEEPING = re.compile(r"(wiki/)?(index|log)\.md", re.I)
_ATTACHMENT_BYTES = 20 * 1024 * 1024
_COMMIT_BYTES = 32 * 1024 * 1024  # a commit is built in memory


class _SkippedError(Exception):
    """Why one file is left out."""


def import_folder(store: Store, caller: Caller, path: str | None) -> Transfer:
    root = Path(caller.path(path)) if path else _auto_memory(store, caller)
    if not root.is_dir():
        raise NotFoundError(f"There is no folder at {root}. Name a wiki's folder, or Claude Code's memory folder.")
    refuse_overlap(store, root)
    source = disk.Folder(root)
    from_claude = bool(source.stat_file(_CLAUDE_INDEX)) or (
        root.name == "memory" and root.parent.parent.name == "projects"
    )
    project = store.project_key(caller) if from_claude and root == _auto_memory(store, caller) else ""

    origin = "Claude Code" if from_claude else store.printable(root.name)

    def copy_in(batch: list[str], transaction: Transaction) -> Transfer:
        history = store.history()
        taken = {names.fold(file): file for file in store.catalog.files()}
        added, skipped = [], []
        for name in batch:
            try:
                data = _read(source, name)
                target, data = (
                    _from_claude(name, data, project) if from_claude and names.is_page(name) else (name, data)
                )
                if from_claude and _is_anothers(store, target, data):
                    target = f"{target[:-3]} ({names.portable(project)}).md"
                target = _free_path(store, history, target, data, taken)
                transaction.put_file(target, None, data)
                taken[names.fold(target)] = target
                added.append(target)
            except (_SkippedError, VaultError) as reason:
                skipped.append(Problem(path=store.printable(name), line=0, kind="skipped", message=str(reason)))
        commit = transaction.commit("import", f"Import {plural(len(added), 'file')} from {origin}")
        return Transfer(path=str(root), files=added, skipped=skipped, commit=commit)

    done = [store.write(caller, partial(copy_in, batch), "always") for batch in _batches(source)]
    return Transfer(
        path=str(root),
        files=[file for batch in done for file in batch.files],
        skipped=[problem for batch in done for problem in batch.skipped],
        commit=next((batch.commit for batch in reversed(done) if batch.commit), None),
    )


def _batches(source: disk.Folder) -> Iterator[list[str]]:
    """Yield the files in groups that are small enough for one commit."""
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


def _auto_memory(store: Store, caller: Caller) -> Path:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return (
            Path(json.loads((claude_folder() / "settings.json").read_bytes())["autoMemoryDirectory"])
            .expanduser()
            .resolve()
        )
    return (
        claude_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(store.project_of(caller).root)) / "memory"
    ).resolve()


def _files_in(root: Path) -> Iterator[str]:
    """Yield the files, and the symlinks so that the report names them. Hidden files are left out."""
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
    with disk.translate_os_errors():
        return source.read(name) or b""


def _from_claude(name: str, data: bytes, project: str) -> tuple[str, bytes]:
    """Return a memory's path and content in the vault. It keeps the name that others link to, and gains a type."""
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


def _free_path(store: Store, history: History, wanted: str, data: bytes, taken: dict[str, str]) -> str:
    *folders, name = wanted.split("/")
    if names.portability_problem(name).startswith("Windows"):
        stem, suffix = os.path.splitext(name)
        name = names.portable(stem) + suffix
    path = names.join(existing_spelling(store, folders), name)
    stored = store.worktree.for_git(path, data)
    earlier = [old for old in history.paths_with_rev(rev_of(stored)) if names.link_key(old) == names.link_key(path)]
    if any(history.of_page(old)[0].commit.operation != "undo-import" for old in earlier):
        raise _SkippedError("imported before")
    folder = store.worktree.folder
    if names.fold(path) in taken or folder.lstat(path) or folder.blocker(path):
        raise _SkippedError(f"the vault has {taken.get(names.fold(path), path)} already")
    write_checks.check_writable(store, [path])
    if finding := next(store.guard.scanner([]).findings(path, data), None):
        raise _SkippedError(f"{finding}. {finding.allow_hint}")
    return path
