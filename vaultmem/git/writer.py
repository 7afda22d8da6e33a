"""Move the branch, the files and git's index together, so that a crash at any point can be undone.

The order is: git's index.lock, objects, journal, files, the ref by compare-and-swap, the index.
The ref is the point of no return. Recovery puts the files back if it was not reached, and
updates the index if it was.
"""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from vaultmem.base import disk, renaming
from vaultmem.base.locks import attempts, exclusive, remove_if_abandoned
from vaultmem.errors import InvalidInputError, StorageError
from vaultmem.git.commit_guard import RAISE_LIMIT, Guard, SecretScanner
from vaultmem.git.commits import Note
from vaultmem.git.file_update import ChangedMeanwhileError, FileUpdate
from vaultmem.git.objects import BLOB, flush_in_background
from vaultmem.git.trees import FILE, Change, TreeEntry
from vaultmem.git.worktree import Found, WorkTree
from vaultmem.text.names import fold

T = TypeVar("T")
Contents = Mapping[str, tuple[bytes | None, bytes | None]]  # each path's old and new content; None is no file

_ATTEMPTS = 25


class Writer:
    def __init__(self, worktree: WorkTree, guard: Guard) -> None:
        self._guard = guard
        self._worktree = worktree
        self._repository = repository = worktree.repository
        self._threads = threading.Lock()
        self._staging = worktree.staging
        self._index_lock = repository.git_folder / "index.lock"
        self._claim = repository.own_folder / "claim"  # a hard link to index.lock, which proves that the lock is ours
        self._journal = repository.own_folder / "journal"

    def run(self, work: Callable[[], T]) -> T:
        """Call `work` under the write lock, and retry if a file or the branch changed meanwhile."""
        with self._threads, self._locked(wait=True):
            for attempt in range(_ATTEMPTS):
                self._repository.writable_branch()
                self._worktree.reload_rules()
                try:
                    return work()
                except ChangedMeanwhileError as error:
                    culprit = disk.printable(str(error))
                    time.sleep(0.002 * attempt)
                finally:
                    self._repository.objects.discard()
        raise StorageError(f"Another program keeps changing {culprit}. Nothing was written; try again shortly.")

    def dry_run(self, work: Callable[[], T]) -> T:
        """Call `work` as a dry run: the objects it adds are discarded, and other processes are not blocked."""
        with self._threads:
            try:
                return work()
            finally:
                self._repository.objects.discard()

    def recover_if_crashed(self) -> None:
        if self._claim.exists() or self._journal.exists():
            with suppress(OSError, StorageError), self._threads, self._locked(wait=False):
                pass  # reads still work; the next write reports the problem

    @contextmanager
    def _locked(self, *, wait: bool) -> Iterator[None]:
        self._repository.own_folder.mkdir(exist_ok=True)
        with exclusive(self._repository.own_folder / "write.lock", "writing", wait=wait) as held:
            if held:
                self._recover()
            yield

    def commit(self, contents: Contents, note: Note) -> str:
        """Commit `contents`. Uncommitted edits to those files are committed first, as the user's."""
        self.check(contents, note)
        self.commit_outside_edits(list(contents))
        repository = self._repository
        with self._index_locked():
            head = repository.head()
            entries = {}
            for path, (before, after) in contents.items():
                known = repository.trees.lookup(repository.tree_of(head), path)
                if (known and repository.objects.read(known.id)) != before:
                    raise ChangedMeanwhileError(path)
                mode = known.mode if known and known.is_file else FILE
                entries[path] = None if after is None else TreeEntry(mode, repository.objects.add(BLOB, after))
            commit = self._new_commit(head, entries, note)
            self._advance(head, commit, note.summary)
        return commit

    def check(self, contents: Contents, note: Note) -> None:
        """Raise if `commit` would refuse these."""
        for path in contents:
            if reason := self._worktree.why_not_committable(path):
                raise InvalidInputError(f"{disk.printable(path)} cannot be committed: {reason}. Nothing was written.")
        self._guard.refuse_in("The summary", note.summary)
        self._guard.refuse({path: after for path, (_, after) in contents.items()})

    def set_aside(self, contents: Contents, note: Note, ref: str) -> str:
        """Like `commit`, but only `ref` points at the commit. Neither the branch nor any file changes."""
        self.check(contents, note)
        repository = self._repository
        if known := repository.ref(ref):
            return known
        commit = repository.head()
        for side, own in enumerate((Note("Edits outside vaultmem"), note)):
            version = {path: pair[side] for path, pair in contents.items()}
            self._guard.refuse(version)
            entries = {
                path: None if data is None else TreeEntry(FILE, repository.objects.add(BLOB, data))
                for path, data in version.items()
            }
            commit = self._new_commit(commit, entries, own)
        assert commit
        repository.persist(commit)
        repository.set_ref(ref, commit, note.summary)
        return commit

    def commit_outside_edits(
        self, paths: Sequence[str], note: Note | None = None, held: dict[str, str] | None = None
    ) -> None:
        """Commit these files as they are on disk. One that must stay out of git raises, or is recorded in `held`."""
        repository, worktree = self._repository, self._worktree
        tree = repository.tree_of(repository.head())
        if held is None:  # a sync's own list has both names
            paths = [*paths, *self._former_spellings(paths, tree)]
        known = {path: repository.trees.lookup(tree, path) for path in paths}
        blobs = {entry.id for entry in known.values() if entry}
        scanner = self._guard.scanner(known.values())
        self._staging.load()
        entries: dict[str, TreeEntry | None] = {}
        staged_only = {}
        stats = {}
        for path, found in worktree.find_all(known):
            before, entry = known[path], found.entry if found else None
            if entry != before and (found or (before and before.is_file)):
                if found and not self._may_commit(path, found, scanner, held, moved=found.entry.id in blobs):
                    continue
                entries[path] = entry
                if found:
                    stats[path] = found.info
                    self._store(path, found)
            # Staged and then changed again: a third version, which only the index holds.
            staged = self._staging.staged(path)
            if (
                staged
                and staged.is_file
                and staged not in (before, entry)
                and not self._guard.why_too_large(repository.objects.size(staged.id))
                and not any(scanner.findings(path, repository.objects.chunks(staged.id)))
            ):
                staged_only[path] = staged
                entries[path] = entry
        if entries:
            with self._index_locked():
                parent = head = repository.head()
                if staged_only:
                    parent = self._new_commit(head, staged_only, Note(f"{_describe(staged_only)} (as staged)"))
                note = note or Note(_describe(entries))
                self._advance(
                    head, self._new_commit(parent, entries, note), note.summary, on_disk=stats, also_stage=entries
                )

    def _former_spellings(self, paths: Sequence[str], tree: str | None) -> list[str]:
        """The committed names of those files that an editor renamed only in case or Unicode form."""
        trees, folder = self._repository.trees, self._worktree.folder
        new = {fold(path) for path in paths if not trees.lookup(tree, path) and folder.stat_file(path)}
        return sorted(folder.misspelt(old for old in trees.raw_files(tree) if fold(old) in new)) if new else []

    def _may_commit(
        self, path: str, found: Found, scanner: SecretScanner, held: dict[str, str] | None, *, moved: bool
    ) -> bool:
        """True if the file may be committed. If not, record why in `held`, or raise if `held` is None."""
        if not moved and (reason := self._guard.why_too_large(found.info.st_size)):
            message = f"{disk.printable(path)} {reason}. {RAISE_LIMIT}"
            if held is None:
                raise InvalidInputError(message)
            held[path] = message
            return False
        content = self._worktree.folder.chunks(path) if found.data is None else found.data
        if finding := next(scanner.findings(path, content), None):
            if held is None:
                raise finding.refusal(on_disk=True)
            held[path] = finding.held_back()
        return not finding

    def _store(self, path: str, found: Found) -> None:
        objects = self._repository.objects
        if found.data is not None:
            objects.add(BLOB, found.data)
        elif not objects.add_stream(found.entry.id, self._worktree.stream(path, found.info)):
            raise ChangedMeanwhileError(path)

    def refresh_index(self, files: Mapping[str, tuple[TreeEntry, os.stat_result]]) -> None:
        """Record in git's index that these files, as they were when `stat` was taken, hold these entries."""
        with self._index_locked():
            self._staging.load()
            self._staging.expose_hidden_edits(self._worktree.holds_unfiltered)
            for path, (entry, info) in files.items():
                if self._staging.staged(path) == entry:
                    self._staging.put(path, entry, info)
            self._publish_index(self._write_index())

    def check_out(self, head: str | None, commit: str, reason: str, sparing: Collection[str] = ()) -> None:
        """Move the branch from `head` to `commit`, and update all files except those in `sparing`."""
        with self._index_locked():
            self._advance(head, commit, reason, sparing=sparing)

    def repoint(self, head: str, commit: str, reason: str) -> None:
        """Move the branch and leave every file as it is."""
        with self._index_locked():
            self._advance(head, commit, reason, on_disk={})

    def _new_commit(self, parent: str | None, entries: Mapping[str, TreeEntry | None], note: Note) -> str:
        tree = self._repository.trees.splice(self._repository.tree_of(parent), entries)
        return self._repository.new_commit(tree, [parent] if parent else [], note)

    def _changes(self, old: str | None, new: str) -> dict[str, Change]:
        return self._repository.trees.diff(self._repository.tree_of(old), self._repository.tree_of(new))

    def _checkout(self, changes: dict[str, Change], untouched: list[str]) -> FileUpdate:
        spared = set(untouched)
        return FileUpdate(self._worktree, {path: change for path, change in changes.items() if path not in spared})

    def _advance(
        self,
        old: str | None,
        new: str,
        reason: str,
        *,
        on_disk: Mapping[str, os.stat_result] | None = None,
        sparing: Collection[str] = (),
        also_stage: Mapping[str, TreeEntry | None] | None = None,
    ) -> None:
        """Move the branch and index to `new`. With `on_disk` (stats of files that already match), write no file."""
        repository = self._repository
        ref = f"refs/heads/{repository.writable_branch()}"
        if repository.head() != old:
            raise ChangedMeanwhileError("the branch")
        changes = self._changes(old, new)
        untouched = list(sparing if on_disk is None else changes)
        checkout = self._checkout(changes, untouched)
        self._staging.load()
        self._staging.expose_hidden_edits(self._worktree.holds_unfiltered)
        # After `git rm --cached`, an entry would make the file tracked again.
        unstaged = [
            path for path in sparing if path in changes and changes[path].before and not self._staging.has(path)
        ]
        repository.persist(new)
        journal = {"ref": ref, "old": old, "new": new, "untouched": untouched, "unstaged": unstaged}
        with disk.create_file(self._journal) as file:
            file.write(json.dumps(journal).encode())
            file.flush()
            with flush_in_background([partial(os.fsync, file.fileno())]):
                checkout.prepare()
        checkout.apply()
        entries = {path: change.after for path, change in changes.items()} | dict(also_stage or {})
        for path, entry in (entries | dict.fromkeys(unstaged)).items():
            self._staging.put(path, entry, (on_disk or checkout.written).get(path))
        with flush_in_background(checkout.flushes()):
            checksum = self._write_index()
        if not repository.swap_ref(ref, old, new, reason):
            raise ChangedMeanwhileError("the branch")
        disk.flush_drive(self._journal)
        self._publish_index(checksum)

    def _write_index(self) -> bytes:
        """Write the index and return its checksum. Hashing is as slow as writing, so they run in parallel."""
        data, checksum = self._staging.serialise(), hashlib.sha1(usedforsecurity=False)
        with disk.create_file(self._index_lock) as file:
            with flush_in_background([lambda: checksum.update(data)]):
                file.write(data)
            file.write(checksum.digest())
            file.flush()
            os.fsync(file.fileno())
        return checksum.digest()

    def _publish_index(self, checksum: bytes) -> None:
        info = self._index_lock.stat()
        renaming.replace(self._index_lock, self._staging.path)
        self._staging.saved(info, checksum)
        self._journal.unlink(missing_ok=True)

    @contextmanager
    def _index_locked(self) -> Iterator[None]:
        try:
            self._take_index_lock()
            yield
        finally:
            self._recover()

    def _take_index_lock(self) -> None:
        """Create index.lock as a hard link to our claim file, so that it is provably ours from the start."""
        self._claim.unlink(missing_ok=True)
        self._claim.touch()
        for _ in attempts(self._index_lock):
            try:
                os.link(self._claim, self._index_lock)
            except FileExistsError:
                continue
            except OSError:  # no hard links here, as on exFAT
                with suppress(FileExistsError):
                    self._index_lock.touch(exist_ok=False)
                    self._claim.write_text(str(self._index_lock.stat().st_ino), encoding="ascii")
                    return
            else:
                return

    def _owns_index_lock(self) -> bool:
        try:
            lock, claim = self._index_lock.stat(), self._claim.stat()
        except FileNotFoundError:
            return False
        return os.path.samestat(lock, claim) or (claim.st_size < 32 and self._claim.read_bytes() == b"%d" % lock.st_ino)

    def _recover(self) -> None:
        """Finish or undo whatever the journal shows was begun, and free the locks that are ours."""
        try:
            if self._journal.exists():
                self._recover_journal()
        finally:
            if self._owns_index_lock():
                self._index_lock.unlink()
            self._claim.unlink(missing_ok=True)

    def _recover_journal(self) -> None:
        repository = self._repository
        try:
            journal = json.loads(self._journal.read_bytes())
        except ValueError:  # truncated, so no later step had begun
            self._journal.unlink()
            return
        self._free_ref_lock(journal["ref"], journal["new"])
        changes = self._changes(journal["old"], journal["new"])
        checkout = self._checkout(changes, journal["untouched"])
        checkout.clean_up()
        if not self._owns_index_lock():
            self._take_index_lock()
        tree = repository.tree_of(repository.head())
        now = {path: repository.trees.lookup(tree, path) for path in changes}
        if all(now[path] == change.before for path, change in changes.items()):
            checkout.roll_back()
            self._journal.unlink()
            return
        self._staging.load()
        self._staging.expose_hidden_edits(self._worktree.holds_unfiltered)
        for path, entry in (now | dict.fromkeys(journal.get("unstaged", []))).items():
            self._staging.put(path, entry, None)
        self._publish_index(self._write_index())

    def _free_ref_lock(self, ref: str, commit: str) -> None:
        lock = self._repository.common_folder / os.fsdecode(disk.to_bytes(f"{ref}.lock"))
        with suppress(FileNotFoundError):
            if lock.read_bytes().strip() in (b"", commit.encode()):
                remove_if_abandoned(lock, self._journal.stat().st_mtime_ns)


def _describe(entries: Mapping[str, TreeEntry | None]) -> str:
    path, others = next(iter(entries)), len(entries) - 1
    verb = "Edit" if any(entries.values()) else "Delete"
    more = f" and {others:,} more" if others else ""
    return f"{verb} {disk.printable(path)}{more} outside vaultmem"
