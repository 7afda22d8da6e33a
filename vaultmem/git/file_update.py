"""Replace files on disk in two phases: prepare everything that can fail, then swap file by file."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from vaultmem.base import disk, renaming
from vaultmem.errors import StorageError
from vaultmem.git.trees import EXECUTABLE, SYMLINK, Change, TreeEntry
from vaultmem.git.worktree import WorkTree, is_volatile
from vaultmem.text.encoding import blob_id
from vaultmem.text.names import fold

_SYNC_EACH_UP_TO = 200  # files; beyond it one sync of the whole disk is far cheaper


class ChangedMeanwhileError(Exception):
    """A file or the branch changed after it was read. Nothing was done; read again and retry."""


class FileUpdate:
    """Applies changes to the working tree. Symlinks and submodules are never created: they count as absent."""

    def __init__(self, worktree: WorkTree, changes: Mapping[str, Change]) -> None:
        self._worktree = worktree
        self._folder = worktree.folder
        self._changes = changes
        self._prepared: dict[str, bytes] = {}
        self.written: dict[str, os.stat_result] = {}

    def prepare(self) -> None:
        each = len(self._changes) <= _SYNC_EACH_UP_TO or not hasattr(os, "sync")
        self._worktree.clean_ids(self._changes)  # asked now, before any .gitattributes is replaced
        for number, (path, (before, after)) in enumerate(self._changes.items()):
            if after and after.is_file and not self._is_left_alone(path, before):
                self._check_place(path)
                self._prepared[path] = self._temporary(number, path)
                self._write(self._prepared[path], path, after, durably=each)
        if not each:
            os.sync()

    def apply(self) -> None:
        """Swap the files in. Each is checked again just before, so that a recent save is never overwritten."""
        for path, (before, after) in self._changes.items():
            if before and (not _blob(after) or not before.is_file) and not self._is_left_alone(path, before):
                self._remove(path, before)
        for path, temporary in self._prepared.items():
            before, after = self._changes[path]
            if not (self._worktree.holds(path, _blob(before)) or self._worktree.holds(path, _blob(after))):
                raise ChangedMeanwhileError(path)
            self._place(temporary, path)
        self._respell_folders(self._prepared)

    def flushes(self) -> list[Callable[[], None]]:
        """Return the calls that make `apply` durable."""
        folders = {parent for path in self._changes for parent in ("", *disk.parents(path))}
        return [partial(disk.sync_folder, self._folder.native(folder)) for folder in folders]

    def roll_back(self) -> None:
        """Undo `apply` as far as it got, skipping any file that has changed since."""
        self.clean_up()
        for path, (before, after) in self._changes.items():
            if after and after.is_file and not _blob(before) and self._worktree.holds(path, after.id):
                self._remove(path, after)
        for number, (path, (before, after)) in enumerate(self._changes.items()):
            if before and before.is_file and self._worktree.holds(path, _blob(after)):
                temporary = self._temporary(number, path)
                self._write(temporary, path, before, durably=True)
                self._place(temporary, path)
        self._respell_folders(path for path, change in self._changes.items() if change.before)

    def _respell_folders(self, paths: Iterable[str]) -> None:
        """Fix the case of renamed folders. One that holds untracked files is not removed, so it keeps its old name."""
        spellings = Counter(map(fold, {parent for path in self._changes for parent in disk.parents(path)}))
        for folder in sorted({parent for path in paths for parent in disk.parents(path)}):
            if spellings[fold(folder)] > 1:
                self._folder.respell(folder)

    def clean_up(self) -> None:
        for number, path in enumerate(self._changes):
            for folder in ("", *disk.parents(path)):
                with suppress(OSError):
                    os.unlink(self._folder.native(_temporary_name(folder, number)))

    def _is_left_alone(self, path: str, before: TreeEntry | None) -> bool:
        return is_volatile(path) and not self._worktree.holds(path, _blob(before))

    def _check_place(self, path: str) -> None:
        blocker, info = self._folder.blocker(path), self._folder.lstat(path)
        if blocker:
            blocked = blocker not in self._changes
        elif info and stat.S_ISDIR(info.st_mode):
            blocked = any(inner not in self._changes for inner, _ in self._folder.walk(lambda _: True, path))
        else:
            before = self._changes[path].before
            blocked = bool(info and not stat.S_ISREG(info.st_mode) and not (before and before.mode == SYMLINK))
        if blocked:
            raise StorageError(
                f"{disk.printable(blocker or path)} is in the way of {disk.printable(path)}: it is a symlink, or a "
                "file or folder that git does not track. Move it aside and try again."
            )

    def _temporary(self, number: int, path: str) -> bytes:
        """Return a temporary path in the deepest existing parent folder, so the rename stays on one file system."""
        folder = ""
        for parent in disk.parents(path):
            info = self._folder.lstat(parent)
            if not info or not stat.S_ISDIR(info.st_mode):
                break
            folder = parent
        return self._folder.native(_temporary_name(folder, number))

    def _write(self, temporary: bytes, path: str, entry: TreeEntry, *, durably: bool) -> None:
        content = self._worktree.content_for_disk(path, entry.id)
        disk.write_file(temporary, content, 0o777 if entry.mode == EXECUTABLE else 0o666, durably=durably)
        if present := self._folder.stat_file(path):
            mode = stat.S_IMODE(present.st_mode)
            before = self._changes[path].before
            if before and before.mode != entry.mode:
                mode = mode | (mode & 0o444) >> 2 if entry.mode == EXECUTABLE else mode & ~0o111
            with suppress(PermissionError):  # some file systems have no modes
                os.chmod(temporary, mode)

    def _place(self, temporary: bytes, path: str) -> None:
        if self._folder.blocker(path):
            raise ChangedMeanwhileError(path)
        target = self._folder.native(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(OSError):
            os.rmdir(target)
        renaming.replace(temporary, target, unless_changed=True)
        self.written[path] = os.lstat(target)

    def _remove(self, path: str, entry: TreeEntry) -> None:
        info = None if self._folder.blocker(path) else self._folder.lstat(path)
        native = self._folder.native(path)
        if info and stat.S_ISREG(info.st_mode):
            if not self._worktree.holds(path, entry.id):
                raise ChangedMeanwhileError(path)
        elif not (info and stat.S_ISLNK(info.st_mode) and blob_id(os.readlink(native)) == entry.id):
            return
        renaming.remove(native)
        with suppress(OSError):
            for parent in reversed(disk.parents(path)):
                os.rmdir(self._folder.native(parent))


def _blob(entry: TreeEntry | None) -> str | None:
    return entry.id if entry and entry.is_file else None


def _temporary_name(folder: str, number: int) -> str:
    return f"{folder}/.vaultmem-{number}.tmp".lstrip("/")
