"""Git's index file, patched entry by entry so that whatever a person has staged stays staged."""

import hashlib
import os
import stat
import struct
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path

from vaultmem.base.disk import to_bytes, to_text
from vaultmem.errors import StorageError
from vaultmem.git.trees import TreeEntry

_FIXED = struct.Struct(">10I20sH")  # ctime, mtime, device, inode, mode, owner, group, size, id, flags
_ASSUME_UNCHANGED, _EXTENDED, _STAGES, _NAME_LENGTH = 0x8000, 0x4000, 0x3000, 0xFFF
_SKIP_WORKTREE, _INTENT_TO_ADD = 0x40, 0x20  # in the first byte of the extended flags
_U32 = 0xFFFFFFFF


class Staging:
    """Raw entries in git's order, parsed again only when the file has changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._signature: object = None
        self._names: list[bytes] = []
        self._entries: list[bytes] = []
        self._recent: set[bytes] = set()  # modified no earlier than the second in which the index was written
        self._extended = False
        self._written_ns = 0

    def load(self) -> None:
        try:
            with self.path.open("rb") as file:
                info = os.fstat(file.fileno())
                file.seek(max(info.st_size - 20, 0))
                signature = (info.st_ino, info.st_size, info.st_mtime_ns, file.read())
                if signature != self._signature:
                    file.seek(0)
                    self._signature = None
                    self._parse(file.read(), int(info.st_mtime))
                self._signature, self._written_ns = signature, info.st_mtime_ns
        except FileNotFoundError:
            self._signature, self._names, self._entries, self._recent = None, [], [], set()

    def _parse(self, data: bytes, written: int) -> None:
        try:
            magic, version, count = struct.unpack_from(">4sII", data)
            checksum = hashlib.sha1(data[:-20], usedforsecurity=False).digest()
            if magic != b"DIRC" or version not in (2, 3, 4) or data[-20:] not in (checksum, bytes(20)):
                raise ValueError(version)
            self._names, self._entries, position = (_read_v4 if version == 4 else _read_padded)(data, count)
        except (ValueError, IndexError, struct.error):
            raise StorageError(f"{self.path} is damaged. Delete it and run `git reset` in the vault.") from None
        # Optional extensions are caches, and a stale one makes git commit old content: all are dropped.
        while position < len(data) - 20:
            name, size = struct.unpack_from(">4sI", data, position)
            if name[:1].islower():
                command = "git update-index --no-split-index" if name == b"link" else "git sparse-checkout disable"
                raise StorageError(f"vaultmem cannot update a split or sparse git index. Run `{command}` in the vault.")
            position += 8 + size
        if any(entry[60] << 8 & _STAGES for entry in self._entries):
            raise StorageError("git has unmerged files in the vault. `git status` says how to resolve them.")
        self._extended = version > 2
        second = struct.pack(">I", written & _U32)
        self._recent = {name for name, entry in zip(self._names, self._entries, strict=True) if entry[8:12] >= second}

    def _raw(self, name: bytes) -> tuple[int, bytes | None]:
        position = bisect_left(self._names, name)
        found = position < len(self._names) and self._names[position] == name
        return position, self._entries[position] if found else None

    def staged(self, path: str) -> TreeEntry | None:
        raw = self._raw(to_bytes(path))[1]
        return (
            None
            if raw is None or _has(raw, _INTENT_TO_ADD)
            else TreeEntry(int.from_bytes(raw[24:28]), raw[40:60].hex())
        )

    def has(self, path: str) -> bool:
        return self._raw(to_bytes(path))[1] is not None

    def mark(self, path: str) -> str:
        """Return the file's "skip-worktree" or "assume-unchanged" flag, or "" if it has neither."""
        raw = self._raw(to_bytes(path))[1]
        if raw is None or not _is_file(raw):
            return ""
        if has_skip_worktree(raw):
            return "skip-worktree"
        return "assume-unchanged" if raw[60] << 8 & _ASSUME_UNCHANGED else ""

    def snapshot(self) -> dict[str, bytes]:
        return dict(zip(map(to_text, self._names), self._entries, strict=True))

    def is_unchanged(self, raw: bytes, info: os.stat_result, blob: bytes) -> bool:
        """True if the cached stat data shows that the file holds `blob`, so it need not be read."""
        fields = _FIXED.unpack_from(raw)
        return (
            info.st_mtime_ns < self._written_ns
            and fields[:4] == _times(info)
            and fields[9] == info.st_size & _U32
            and fields[10] == blob
        )

    def put(self, path: str, entry: TreeEntry | None, info: os.stat_result | None) -> None:
        """Set or remove an entry, keeping its `mark`. Without `info`, git will reread the file."""
        self._signature = None
        name = to_bytes(path)
        if entry:
            self._drop_clashes(name)
        position, old = self._raw(name)
        span = slice(position, position + (old is not None))
        if entry is None:
            del self._names[span], self._entries[span]
            return
        skipped = not entry.is_file or self.mark(path) == "skip-worktree"  # links and submodules are not on disk
        flags = min(len(name), _NAME_LENGTH) | (_EXTENDED if skipped else 0)
        flags |= old[60] << 8 & _ASSUME_UNCHANGED if old else 0
        numbers = [0] * 6 + [entry.mode, 0, 0, 0]
        if info:
            numbers = [*_times(info), info.st_dev, info.st_ino, entry.mode, info.st_uid, info.st_gid, info.st_size]
        fixed = _FIXED.pack(*(number & _U32 for number in numbers), bytes.fromhex(entry.id), flags)
        self._extended |= skipped
        self._names[span] = [name]
        self._entries[span] = [_padded(fixed + (bytes([_SKIP_WORKTREE, 0]) if skipped else b"") + name)]
        self._recent.add(name)

    def _drop_clashes(self, name: bytes) -> None:
        """Remove the entries that would make `name` both a file and a folder."""
        below = slice(bisect_left(self._names, name + b"/"), bisect_left(self._names, name + b"0"))
        del self._names[below], self._entries[below]
        while name := name.rpartition(b"/")[0]:
            position, raw = self._raw(name)
            if raw:
                del self._names[position], self._entries[position]

    def expose_hidden_edits(self, holds: Callable[[str, str], bool]) -> None:
        """Set the size of racily clean entries to 0, as git does. Git rereads a file that is as new as its
        index. Rewriting the index would end that, and hide a same-size edit made in that second."""
        second = struct.pack(">I", self._written_ns // 10**9 & _U32)
        for name in list(self._recent):
            position, raw = self._raw(name)
            if raw is None or raw[8:12] < second:
                self._recent.discard(name)
            elif not holds(to_text(name), raw[40:60].hex()):
                self._signature = None
                self._entries[position] = raw[:36] + bytes(4) + raw[40:]

    def serialise(self) -> bytes:
        """Return the index file's content without its trailing checksum."""
        header = struct.pack(">4sII", b"DIRC", 3 if self._extended else 2, len(self._entries))
        return b"".join([header, *self._entries])

    def saved(self, info: os.stat_result, checksum: bytes) -> None:
        """Record that this state is now the index file, so the next `load` need not parse it."""
        self._signature = (info.st_ino, info.st_size, info.st_mtime_ns, checksum)


def has_skip_worktree(raw: bytes) -> bool:
    """True if the entry has the skip-worktree flag, so the file is absent on purpose."""
    return _has(raw, _SKIP_WORKTREE)


def _is_file(raw: bytes) -> bool:
    return stat.S_ISREG(int.from_bytes(raw[24:28]))


def _has(raw: bytes, extended_flag: int) -> bool:
    return bool(raw[60] << 8 & _EXTENDED and raw[62] & extended_flag)


def _times(info: os.stat_result) -> tuple[int, int, int, int]:
    changed, modified = divmod(info.st_ctime_ns, 10**9), divmod(info.st_mtime_ns, 10**9)
    return changed[0] & _U32, changed[1], modified[0] & _U32, modified[1]


def _padded(entry: bytes) -> bytes:
    return entry + bytes(8 - len(entry) % 8)


def _name_start(data: bytes, position: int) -> int:
    return position + (64 if data[position + 60] << 8 & _EXTENDED else 62)


def _read_padded(data: bytes, count: int) -> tuple[list[bytes], list[bytes], int]:
    names, entries = [], []
    position = 12
    for _ in range(count):
        start = _name_start(data, position)
        stop = data.index(0, start)
        end = stop + 8 - (stop - position) % 8
        names.append(data[start:stop])
        entries.append(data[position:end])
        position = end
    return names, entries, position


def _read_v4(data: bytes, count: int) -> tuple[list[bytes], list[bytes], int]:
    """Parse version 4 entries, in which each name is a prefix of the previous one plus a suffix."""
    names, entries = [], []
    name = b""
    position = 12
    for _ in range(count):
        start = cursor = _name_start(data, position)
        strip = data[cursor] & 0x7F
        while data[cursor] & 0x80:
            cursor += 1
            strip = (strip + 1) << 7 | data[cursor] & 0x7F
        stop = data.index(0, cursor + 1)
        name = name[: len(name) - strip] + data[cursor + 1 : stop]
        names.append(name)
        entries.append(_padded(data[position:start] + name))
        position = stop + 1
    return names, entries, position
