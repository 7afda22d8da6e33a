"""Keep pages in step with the files that other tools write. Those are only read, and no edit in the vault is lost."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vaultmem.base import client_folders, disk
from vaultmem.errors import VaultError
from vaultmem.git.commits import dates_body
from vaultmem.importers import files, loader, memories, project_files
from vaultmem.importers.converting import Item
from vaultmem.importers.format import SkippedError
from vaultmem.importers.loader import Options
from vaultmem.merge.pages import merge_text
from vaultmem.pages.reading import at_rev
from vaultmem.replies.text import plural
from vaultmem.settings import project_keys
from vaultmem.settings.project import Project
from vaultmem.state.counts import GONE
from vaultmem.state.tables import Copy
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import facts, names, properties
from vaultmem.text.encoding import decode, rev_of, text_of
from vaultmem.text.model import Page

_FOLLOWING = "following"  # the target of its commits
TITLES = {
    "claude": "Claude Code's auto-memory",
    "codex": "Codex's memories",
    "gemini": "Gemini CLI's memories",
    "instructions": "your own instruction files",
}


class Source(NamedTuple):
    path: Path  # a folder, or one file
    options: Options


class Outcome(NamedTuple):
    paths: list[str]  # of the pages that changed
    commits: list[str]
    notes: list[str]  # on what was skipped, each given once


def sources(name: str, project: Project) -> list[Source]:
    """Return where a tool keeps what holds in this project, whether or not anything is there."""
    if name == "instructions":
        return [Source(file, Options()) for file in project_files.personal_files()]
    if name == "codex":  # its other files there repeat this one, or quote sessions
        return [Source(Path(client_folders.codex(), "memories", "MEMORY.md").resolve(), Options("imported/codex", ""))]
    if name == "claude" and project.key and not memories.shared_memory_note(project.root):
        return [Source(memories.auto_memory_folder(project.root), Options())]
    if name == "gemini" and project.key and (folder := memories.geminis_folder(project.root)):
        into = f"imported/{names.portable(project_keys.page_name(project.key))}/gemini"
        return [Source(folder, Options(into, project.key))]
    return []


def follow(store: Store, wanted: Sequence[str]) -> Outcome:
    """Bring in what has changed since the last time, in one commit for each source."""
    done = Outcome([], [], [])
    for name, source in [(one, own) for one in wanted for own in sources(one, store.project)]:
        # A folder that is gone may only be moved or unmounted, so its pages stay.
        is_there = source.path.exists() or (source.path.suffix == ".md" and source.path.parent.is_dir())
        done.notes.extend(_note_on_folder(store, source.path, is_there=is_there))
        if is_there and not source.path.is_relative_to(store.root) and (changed := _changes(store, source.path)):
            job = _Update(store, name, source, changed)
            commit = store.write(job.run, "always")
            store.state.followed.save(job.copies)
            done = Outcome(done.paths + job.paths, done.commits + ([commit] if commit else []), done.notes + job.notes)
    return done


def _note_on_folder(store: Store, folder: Path, *, is_there: bool) -> list[str]:
    """Say once that a folder with followed files is gone."""
    counts, name = store.state.counts, disk.printable(str(folder))
    has_pages = not is_there and any(Path(one).is_relative_to(folder) for one in store.state.followed.all())
    if bool(counts.times(GONE, [name])) == has_pages:
        return []
    (counts.add if has_pages else counts.clear)(GONE, [name])
    return [f"{name} is gone, so its pages no longer follow it. Put it back, or `vaultmem forget` them."] * has_pages


def _changes(store: Store, source: Path) -> dict[str, str]:
    """Return each file that is new, changed or deleted, with its rev."""
    found = [source / name for name in files.below(source)] if source.is_dir() else [source]
    now = {}
    for file in (file for file in found if file.suffix == ".md"):
        with suppress(FileNotFoundError):
            now[disk.printable(str(file))] = rev_of(file.read_bytes())
    known = {name: copy for name, copy in store.state.followed.all().items() if Path(name).is_relative_to(source)}
    now = dict.fromkeys(known, "") | now
    return {name: rev for name, rev in now.items() if name not in known or known[name].source_rev != rev}


class _Update:
    def __init__(self, store: Store, name: str, source: Source, changed: dict[str, str]) -> None:
        self._store, self._name, self._source, self._changed = store, name, source, changed
        self.copies: list[Copy] = []
        self.paths: list[str] = []
        self.notes: list[str] = []

    def run(self, transaction: Transaction) -> str | None:
        self.copies, self.paths, self.notes, times = [], [], [], {}  # a write may start over
        store, (source, options) = self._store, self._source
        store.history()
        known, root = store.state.followed.all(), source if source.is_dir() else source.parent
        made, skipped = loader.pages_of(store, source, options) if source.exists() else ([], {})
        by_name = {item.name: (item, data) for item, data in made}
        for file, rev in self._changed.items():
            copy = known.get(file, Copy(file, "", "", ""))._replace(source_rev=rev)
            name = Path(os.path.relpath(file, root)).as_posix()
            try:
                if not rev or skipped.get(name) == memories.ONLY_AN_INDEX:
                    copy = self._retire(transaction, copy)
                elif name not in by_name:
                    raise SkippedError(skipped.get(name, "git ignores it."))
                elif self._is_anothers(by_name[name][0]):
                    continue
                else:
                    copy = self._bring(transaction, copy, *by_name[name])
                    times[copy.path] = by_name[name][0].time
            except (SkippedError, VaultError) as reason:
                copy = copy._replace(source_rev=f"{rev} skipped")  # so that it is tried again, and told only once
                is_told = file in known and known[file].source_rev == copy.source_rev
                self.notes += [f"{file} was not brought in: {reason}"] * (not is_told)
            self.copies.append(copy)
        summary = f"Import {plural(len(self.paths), 'change')} from {TITLES[self._name]}"
        dates = dates_body({path: times[path] for path in self.paths if times.get(path)})
        return transaction.commit("import", summary, target=_FOLLOWING, body=dates, episode="")

    def _is_anothers(self, item: Item) -> bool:
        """Whether another project's session wrote it, in a folder that all projects share."""
        is_shared = self._name == "claude" and self._source.path == memories.moved_by(memories.user_settings())
        session = is_shared and item.project and item.document and memories.stated(item.document, "originSessionId")
        return bool(session) and not (memories.sessions_folder(self._store.project.root) / f"{session}.jsonl").exists()

    def _bring(self, transaction: Transaction, copy: Copy, item: Item, data: bytes) -> Copy:
        store, page = self._store, Page(item.path, text_of(data))
        if self._name == "claude" and item.format is not memories.CLAUDE:  # a repository may name any folder
            raise SkippedError("it is not in Claude Code's form. `vaultmem import` with its path copies it.")
        if any(facts.is_rule(page, fact) for fact in facts.facts_of(page)):
            raise SkippedError("it would add a rule, which only you can. `vaultmem import` with its path copies it.")
        copy = copy if copy.path else self._first_copy(transaction, copy, item, data)
        path, rev = self._present_path(copy.path), rev_of(store.worktree.for_git(copy.path, data))
        loader.check_storable(store, path, data, is_page=True)
        now = transaction.content(path)
        if copy.rev and now is None:  # the user has deleted it
            return copy
        is_edited = now is not None and (base := self._base(copy, path)) != text_of(now)
        if now is not None and is_edited:
            if (merged := merge_text(base, text_of(now), page.text)).collisions:
                raise SkippedError(f"you have edited the same lines of {path}. Compare the two, and edit that page.")
            data = decode(now).encode(merged.text)
        self._put(transaction, path, now, data)
        return copy._replace(path=path, rev=rev, base=page.text * is_edited)

    def _base(self, copy: Copy, path: str) -> str:
        return copy.base or text_of(at_rev(self._store, path, copy.rev))

    def _first_copy(self, transaction: Transaction, copy: Copy, item: Item, data: bytes) -> Copy:
        """Take over the page of an earlier import, else choose a free path."""
        store, owned = self._store, {one.path for one in (*self._store.state.followed.all().values(), *self.copies)}
        taken = {names.fold(path) for path in (*store.catalog.files(), *self.paths)}
        for path in (path for path in _paths_for(item) if path not in owned):
            for commit, _, rev in store.index.history.of_page(self._present_path(path)):
                if commit.operation == "undo-import":
                    break
                is_same = rev == rev_of(store.worktree.for_git(path, data))
                # Two machines may have one name, so a page that was followed elsewhere is never taken over.
                is_ours = commit.machine == store.project.settings.machine and commit.target != _FOLLOWING
                if rev and commit.operation == "import" and (is_same or is_ours):
                    theirs = Page(path, text_of(at_rev(store, self._present_path(path), rev))).frontmatter
                    if theirs.text("project") == item.project:
                        return copy._replace(path=path, rev=rev)
            if names.fold(path) not in taken and transaction.content(path) is None:
                return copy._replace(path=path)
        raise SkippedError(f"the vault has {item.path} already. Rename that page.")

    def _retire(self, transaction: Transaction, copy: Copy) -> Copy:
        """Archive its page, unless the user has edited that."""
        path = self._present_path(copy.path)
        if not (path and (now := transaction.content(path))):
            return copy
        if self._base(copy, path) != text_of(now):
            self.notes.append(f"{copy.source} says it no longer, and {path} stays, since you have edited it.")
            return copy
        data = decode(now).encode(properties.set_keys(text_of(now), {"status": "archived"}))
        self._put(transaction, path, now, data)
        return copy._replace(path=path, rev=rev_of(self._store.worktree.for_git(path, data)), base="")

    def _put(self, transaction: Transaction, path: str, now: bytes | None, data: bytes) -> None:
        if data != now:
            transaction.put_file(path, now, data)
            self.paths.append(path)

    def _present_path(self, path: str) -> str:
        """Follow a page that the user has moved."""
        return path if self._store.worktree.folder.stat_file(path) else self._store.index.history.fate(path, 0)[0]


def _paths_for(item: Item) -> Iterator[str]:
    yield item.path
    stem = names.without_suffix(item.path)
    yield from [f"{stem} ({names.portable(item.project)}).md"] if item.project else ()
    yield from (f"{stem} {number}.md" for number in range(2, 20))
