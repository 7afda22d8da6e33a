"""Pack loose objects, away from any write. Nothing is pruned, and no ref is touched."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dulwich.pack import UnpackedObject

from vaultmem.base.locks import exclusive
from vaultmem.git.objects import TREE
from vaultmem.git.program import has_git, run_git
from vaultmem.git.repository import Repository
from vaultmem.git.trees import common_length

_MIN_LOOSE_BYTES = 2 * 1024 * 1024
_MAX_PACKS = 6
_MAX_FETCHED_PACKS = 50  # each fetch leaves one
_LONGEST_CHAIN = 50
_LONGEST_COPY = 0xFFFF
_ABANDONED_SECONDS = 24 * 3600


def _loose_files(repository: Repository) -> list[os.DirEntry[str]]:
    files: list[os.DirEntry[str]] = []
    for folder in (repository.common_folder / "objects").glob("[0-9a-f][0-9a-f]"):
        with suppress(FileNotFoundError):
            files += os.scandir(folder)
    return files


def _packs(repository: Repository) -> list[Path]:
    return list((repository.common_folder / "objects" / "pack").glob("pack-*.pack"))


def is_due(repository: Repository) -> bool:
    if len(_packs(repository)) > _MAX_FETCHED_PACKS and has_git():
        return True
    with suppress(FileNotFoundError):  # another process is packing
        loose = sum(max(file.stat().st_size, 4096) for file in _loose_files(repository))
        return loose > max(_MIN_LOOSE_BYTES, sum(pack.stat().st_size for pack in _packs(repository)) // 4)
    return False


def pack(repository: Repository) -> None:
    repository.own_folder.mkdir(exist_ok=True)
    with exclusive(repository.own_folder / "pack.lock", "packing"):
        if not is_due(repository):
            return
        for leftover in (repository.common_folder / "objects").glob("*/tmp_*"):
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                    leftover.unlink()
        if not has_git():
            _pack_ourselves(repository)
            return
        run_git(repository.root, "-c", "pack.threads=1", "repack", "-d", "-l", "-q")
        if len(_packs(repository)) > _MAX_PACKS or is_due(repository):
            run_git(repository.root, "-c", "pack.threads=1", "repack", "-a", "-d", "-l", "-q", "--keep-unreachable")


def _pack_ourselves(repository: Repository) -> None:
    files = sorted(
        (file for file in _loose_files(repository) if len(file.name) == 38), key=lambda file: file.stat().st_mtime_ns
    )
    ids = [Path(file.path).parent.name + file.name for file in files]
    repository.objects.write_pack(_records(repository, ids), len(ids))
    for file in files:
        with suppress(OSError):
            os.chmod(file.path, 0o644)  # Windows deletes no read-only file
            os.unlink(file.path)


def _records(repository: Repository, ids: list[str]) -> Iterator[UnpackedObject]:
    """Yield the objects in order of writing, each tree as a delta from the last one that starts with the same name."""
    latest: dict[bytes, tuple[str, bytes, int]] = {}
    for object_id in ids:
        kind, data = repository.objects.get(object_id)
        record = UnpackedObject(kind, sha=bytes.fromhex(object_id), decomp_chunks=[data])
        if kind == TREE:
            folder = data.partition(b"\0")[0]
            base_id, base, depth = latest.get(folder, ("", b"", _LONGEST_CHAIN))
            if depth < _LONGEST_CHAIN:
                delta = [_delta(base, data)]
                record = UnpackedObject(
                    kind, sha=bytes.fromhex(object_id), delta_base=bytes.fromhex(base_id), decomp_chunks=delta
                )
            latest[folder] = object_id, data, (depth + 1) % (_LONGEST_CHAIN + 1)
        yield record


def _delta(base: bytes, data: bytes) -> bytes:
    """Copy the common head, insert the middle, copy the common tail."""
    head = common_length(base, data, from_end=False)
    tail = common_length(base[head:], data[head:], from_end=True)
    middle = data[head : len(data) - tail]
    inserts = (bytes([len(piece := middle[n : n + 127])]) + piece for n in range(0, len(middle), 127))
    return b"".join(
        [_size(len(base)), _size(len(data)), *_copies(0, head), *inserts, *_copies(len(base) - tail, len(base))]
    )


def _copies(start: int, end: int) -> Iterator[bytes]:
    for offset in range(start, end, _LONGEST_COPY):
        yield b"\xbf" + offset.to_bytes(4, "little") + min(_LONGEST_COPY, end - offset).to_bytes(2, "little")


def _size(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _size(number >> 7)
