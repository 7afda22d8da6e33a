"""Trees as raw bytes: look up, splice and compare without building an object per entry.

A folder of 10,000 pages is one tree, and parsing it whole would cost more than the rest of a write.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from vaultmem.base.disk import to_bytes, to_text
from vaultmem.errors import StorageError
from vaultmem.git.objects import TREE, Objects

FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000

_RAW_ENTRY = re.compile(rb"\d+ [^\0]*\0.{20}", re.S)
_RAW_ENTRIES = re.compile(rb"(?>(?:\d+ [^\0]*\0.{20})*)", re.S)
_MAX_CACHED = 64


class TreeEntry(NamedTuple):
    mode: int
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode & 0o170000 == 0o100000


class Change(NamedTuple):
    before: TreeEntry | None
    after: TreeEntry | None


class Trees:
    """Reads, edits and compares trees. A tree id of None is the empty tree."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._cache: dict[str, list[bytes]] = {}
        self._read = lru_cache(maxsize=64)(objects.read)

    def _entries(self, tree: str | None) -> list[bytes]:
        if tree is None:
            return []
        return self._cache.get(tree) or self._remember(tree, _RAW_ENTRY.findall(self._read(tree)))

    def _remember(self, tree: str, entries: list[bytes]) -> list[bytes]:
        if len(self._cache) >= _MAX_CACHED:
            self._cache = {}
        self._cache[tree] = entries
        return entries

    def lookup(self, tree: str | None, path: str) -> TreeEntry | None:
        """The file at `path`."""
        *folders, name = to_bytes(path).split(b"/")
        for folder in folders:
            found = _find(self._entries(tree), folder + b"/")[1]
            tree = found.id if found else None
        return _find(self._entries(tree), name)[1]

    def folder(self, tree: str | None, path: str) -> str | None:
        """The id of the tree at `path`."""
        for name in to_bytes(path).split(b"/"):
            found = _find(self._entries(tree), name + b"/")[1]
            tree = found.id if found else None
        return tree

    def files(self, tree: str | None) -> dict[str, TreeEntry]:
        return {path: entry_of(raw) for path, raw in self.raw_files(tree).items()}

    def raw_files(self, tree: str | None, prefix: str = "") -> dict[str, bytes]:
        """Each file's entry as the tree has it. The last 20 bytes are its id."""
        found = {}
        for raw in self._entries(tree):
            path = prefix + to_text(raw[raw.index(b" ") + 1 : -21])
            if raw.startswith((b"40000 ", b"040000 ")):
                found.update(self.raw_files(raw[-20:].hex(), f"{path}/"))
            else:
                found[path] = raw
        return found

    def splice(self, tree: str | None, changes: Mapping[str, TreeEntry | None]) -> str:
        """The id of `tree` with these files set, or removed where None."""
        return self._splice(tree, changes) or self._objects.add(TREE, b"")

    def _splice(self, tree: str | None, changes: Mapping[str, TreeEntry | None]) -> str | None:
        entries = list(self._entries(tree))
        own: dict[bytes, TreeEntry | None] = {}
        below: dict[bytes, dict[str, TreeEntry | None]] = defaultdict(dict)
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[to_bytes(name) + b"/"][rest] = entry
            else:
                own[to_bytes(name)] = entry
        for key, inner in below.items():
            old = _find(entries, key)[1]
            new = self._splice(old.id if old else None, inner)
            own[key] = TreeEntry(FOLDER, new) if new else None
        for key, entry in own.items():
            position, old = _find(entries, key)
            raw = [b"%o %s\0%s" % (entry.mode, key.rstrip(b"/"), bytes.fromhex(entry.id))] if entry else []
            entries[position : position + bool(old)] = raw
        for key, entry in own.items():
            if entry and _find(entries, key[:-1] if key.endswith(b"/") else key + b"/")[1]:
                raise StorageError(
                    f"{to_text(key).rstrip('/')} would be both a file and a folder in git. "
                    "Run `vaultmem sync` to commit what changed outside, or choose another name."
                )
        if not entries:
            return None
        spliced = self._objects.add(TREE, b"".join(entries))
        self._cache.pop(tree or "", None)
        self._remember(spliced, entries)
        return spliced

    def diff(self, old: str | None, new: str | None) -> dict[str, Change]:
        return dict(self._diff(old, new, ""))

    def _diff(self, old: str | None, new: str | None, prefix: str) -> Iterator[tuple[str, Change]]:
        if old == new:
            return
        removed, added = _differing(self._read(old) if old else b"", self._read(new) if new else b"")
        before = {_key(raw): _parse(raw)[1] for raw in removed}
        after = {_key(raw): _parse(raw)[1] for raw in added}
        for key in sorted(before.keys() | after.keys()):
            one, other = before.get(key), after.get(key)
            if (entry := one or other) and entry.mode == FOLDER:
                yield from self._diff(one.id if one else None, other.id if other else None, prefix + to_text(key))
            elif one != other:
                yield prefix + to_text(key), Change(one, other)

    def unsaved(self, tree: str, previous: str | None) -> list[str]:
        """Return the pending objects that `tree` needs, each before the tree that contains it."""
        if tree not in self._objects.waiting:
            return []
        removed, added = _differing(self._read(previous) if previous else b"", self._read(tree))
        before = {_key(raw): _parse(raw)[1].id for raw in removed}
        needed = []
        for raw in added:
            entry = _parse(raw)[1]
            needed += self.unsaved(entry.id, before.get(_key(raw))) if entry.mode == FOLDER else [entry.id]
        return [*needed, tree]


def entry_of(raw: bytes) -> TreeEntry:
    return _parse(raw)[1]


def _parse(raw: bytes) -> tuple[bytes, TreeEntry]:
    mode, _, name = raw[:-21].partition(b" ")
    return name, TreeEntry(int(mode, 8), raw[-20:].hex())


def _key(raw: bytes) -> bytes:
    """Return the entry's sort key. Git sorts a folder as if its name ended in a slash."""
    mode, _, name = raw[:-21].partition(b" ")
    return name + b"/" if mode.lstrip(b"0") == b"40000" else name


def _find(entries: list[bytes], key: bytes) -> tuple[int, TreeEntry | None]:
    position = bisect_left(entries, key, key=_key)
    found = position < len(entries) and _key(entries[position]) == key
    return position, _parse(entries[position])[1] if found else None


def _differing(old: bytes, new: bytes) -> tuple[set[bytes], set[bytes]]:
    """The raw entries that only one tree has. Those in the common head and tail are never split out."""
    head = _RAW_ENTRIES.match(old, 0, common_length(old, new, from_end=False))
    tail = common_length(old, new, from_end=True)
    positions = [head.end() if head else 0] * 2
    found: tuple[set[bytes], set[bytes]] = (set(), set())
    while True:
        left = len(old) - positions[0], len(new) - positions[1]
        if left[0] == left[1] <= tail:
            return found[0] - found[1], found[1] - found[0]
        side = int(left[1] > left[0])
        match = _RAW_ENTRY.match((old, new)[side], positions[side])
        if not match:
            raise StorageError("A git tree is malformed. Run `git fsck` in the vault.")
        found[side].add(match[0])
        positions[side] = match.end()


def common_length(old: bytes, new: bytes, *, from_end: bool) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        if from_end:
            same = old[len(old) - middle : len(old) - low] == new[len(new) - middle : len(new) - low]
        else:
            same = old[low:middle] == new[low:middle]
        low, high = (middle, high) if same else (low, middle - 1)
    return low
