"""Git's object store. New objects stay in memory until persisted, so a refused write leaves none behind."""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from dulwich.objects import ShaFile
from dulwich.pack import PackFileDisappeared, UnpackedObject, full_unpacked_object, write_pack_data, write_pack_index

from vaultmem.base import renaming
from vaultmem.base.disk import CHUNK_BYTES, create_file, sync_folder
from vaultmem.errors import StorageError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


COMMIT, TREE, BLOB = 1, 2, 3
_TYPE_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob"}
_PACK_FROM = 100  # objects; below this, loose files are cheaper
_MAX_WAITING_BYTES = 32 * 1024 * 1024
# A large tree is mostly hashes: deflating it costs more than the rest of a write and saves a third.
_DEFLATE_TREES_BELOW = 32 * 1024

_PACKED_BLOB = 3
_READ_BYTES = 64 * 1024


# Read a stored blob in chunks. dulwich reads an object whole, and a large attachment may not fit in memory.


class Stream(NamedTuple):
    size: int
    chunks: Iterator[bytes]


def _stream_loose(file: BinaryIO) -> Stream:
    chunks = _inflated(file)
    header, _, first = next(chunks).partition(b"\0")

    def content() -> Iterator[bytes]:
        yield first
        yield from chunks

    return Stream(int(header.partition(b" ")[2]), content())


def _stream_packed(file: BinaryIO, offset: int) -> Stream | None:
    """Stream a packed blob. Returns None for a delta, which cannot be read without its base."""
    file.seek(offset)
    byte = file.read(1)[0]
    kind, size, shift = byte >> 4 & 7, byte & 0x0F, 4
    while byte & 0x80:
        byte = file.read(1)[0]
        size, shift = size | (byte & 0x7F) << shift, shift + 7
    return Stream(size, _inflated(file)) if kind == _PACKED_BLOB else None


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        data = inflater.unconsumed_tail or file.read(_READ_BYTES)
        if chunk := inflater.decompress(data, CHUNK_BYTES):
            yield chunk
        elif not data:
            raise zlib.error("the object is cut short")


class Objects:
    def __init__(self, store: Any) -> None:
        self._store = store
        self._folder = Path(store.path)
        self._reading = threading.Lock()  # dulwich's open packs are not thread-safe
        self._last_pack: list[Any] = []  # the one that held the last streamed blob, if any
        self.waiting: dict[str, tuple[int, bytes]] = {}
        self._spillable: dict[str, int] = {}
        self._waiting_bytes = 0
        self.loose_bytes = 0  # disk taken by the loose files that this process wrote
        self.fetch_missing: Callable[[Collection[str]], None] | None = None  # set in a partial clone

    def get(self, object_id: str) -> tuple[int, bytes]:
        if found := self.waiting.get(object_id):
            return found
        self._fetch_if_missing(object_id)
        with self._reading, _reporting_damage(object_id):
            try:
                kind, data = self._store.get_raw(object_id.encode())
            except (KeyError, FileNotFoundError):
                # It may have been packed between the look at the packs and at the loose files.
                kind, data = self._store.get_raw(object_id.encode())
        return int(kind), bytes(data)

    def _fetch_if_missing(self, object_id: str) -> None:
        if self.fetch_missing and not self.has(object_id):
            self.fetch_missing([object_id])

    def size(self, blob: str) -> int:
        with self._opened(blob) as stream:
            return stream.size

    def chunks(self, blob: str) -> Iterator[bytes]:
        with self._opened(blob) as stream:
            yield from stream.chunks

    @contextmanager
    def _opened(self, blob: str) -> Iterator[Stream]:
        with ExitStack() as files, _reporting_damage(blob):
            stream = None if blob in self.waiting else self._stream(blob, files)
            if stream is None:
                data = self.read(blob)
                stream = Stream(len(data), iter([data]))
            yield stream

    def _stream(self, blob: str, files: ExitStack) -> Stream | None:
        """Open a blob for streaming, or return None if it has to be read whole."""
        self._fetch_if_missing(blob)
        with suppress(FileNotFoundError):
            return _stream_loose(files.enter_context(open(f"{self._folder}/{blob[:2]}/{blob[2:]}", "rb")))
        with self._reading:
            for pack in self._packs():
                with suppress(KeyError, FileNotFoundError, PackFileDisappeared):
                    offset = pack.index.object_offset(blob.encode())
                    self._last_pack = [pack]
                    return _stream_packed(files.enter_context(open(pack.data.path, "rb")), offset)
        return None

    def _packs(self) -> Iterator[Any]:
        """Yield the packs, the last used one first, since listing them costs more than reading a page."""
        yield from self._last_pack
        yield from self._store.packs

    def has(self, object_id: str) -> bool:
        with self._reading:
            return object_id.encode() in self._store

    def written(self, object_id: str) -> float:
        """Return when a loose object was written, or 0 for a packed one."""
        with suppress(OSError):
            return (self._folder / object_id[:2] / object_id[2:]).stat().st_mtime
        return 0.0

    def read(self, object_id: str) -> bytes:
        return self.get(object_id)[1]

    def with_prefix(self, prefix: str, kind: int) -> list[str]:
        with self._reading:
            found = [object_id.decode() for object_id in self._store.iter_prefix(prefix.encode())]
        return [object_id for object_id in found if self.get(object_id)[0] == kind]

    def add(self, kind: int, data: bytes, *, spill: bool = True) -> str:
        """Add an object in memory and return its id. Without `spill`, memory pressure never writes it to disk."""
        digest = hashlib.sha1(_header(kind, data), usedforsecurity=False)
        digest.update(data)
        object_id = digest.hexdigest()
        self.waiting[object_id] = kind, data
        if spill and kind == BLOB:
            self._spillable[object_id] = len(data)
            self._waiting_bytes += len(data)
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                self.persist(self._spillable)
                self._spillable, self._waiting_bytes = {}, 0
        return object_id

    def add_stream(self, blob: str, stream: Stream) -> bool:
        """Durably write a large blob at once. Returns False, with nothing written, if the content has another id."""
        if self.has(blob):
            return True
        header, digest = b"blob %d\0" % stream.size, hashlib.sha1(usedforsecurity=False)

        def deflated() -> Iterator[bytes]:
            deflater = zlib.compressobj(1)
            for chunk in chain([header], stream.chunks):
                digest.update(chunk)
                yield deflater.compress(chunk)
            yield deflater.flush()

        path = self._folder / blob[:2] / blob[2:]
        temporary = path.with_name(f"tmp_obj_{os.urandom(6).hex()}")
        try:
            with _created(temporary) as file:
                file.writelines(deflated())
                file.flush()
                os.fsync(file.fileno())
            if digest.hexdigest() != blob:
                return False
            renaming.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
        _flush_in_parallel(partial(sync_folder, folder) for folder in (path.parent, self._folder))
        return True

    def discard(self) -> None:
        self.waiting, self._spillable, self._waiting_bytes = {}, {}, 0

    def persist(self, object_ids: Iterable[str]) -> None:
        """Durably write those of `object_ids` that are still only in memory, in that order."""
        batch = {object_id: self.waiting[object_id] for object_id in object_ids if object_id in self.waiting}
        if len(batch) >= _PACK_FROM:
            self.write_pack(
                (full_unpacked_object(ShaFile.from_raw_string(*content)) for content in batch.values()), len(batch)
            )
        else:
            self._write_loose(batch)
        for object_id in batch:
            del self.waiting[object_id]

    def _write_loose(self, batch: dict[str, tuple[int, bytes]]) -> None:
        # A unique name, unlike dulwich's ID.lock, blocks nobody if a crash leaves it behind.
        paths = {object_id: self._folder / object_id[:2] / object_id[2:] for object_id in batch}
        if os.name == "nt":  # Windows cannot replace a read-only file
            paths = {object_id: path for object_id, path in paths.items() if not path.exists()}
        temporaries = {object_id: path.with_name(f"tmp_obj_{os.urandom(6).hex()}") for object_id, path in paths.items()}
        folders = {path.parent for path in paths.values()}
        folders |= set() if all(folder.is_dir() for folder in folders) else {self._folder}
        try:
            with ExitStack() as opened:
                files = [opened.enter_context(_created(path)) for path in temporaries.values()]
                for file, (kind, data) in zip(files, map(batch.__getitem__, paths), strict=True):
                    level = 0 if kind == TREE and len(data) >= _DEFLATE_TREES_BELOW else 1
                    file.write(zlib.compress(_header(kind, data) + data, level))
                    file.flush()
                    self.loose_bytes += max(len(data), 4096)
                _flush_in_parallel(partial(os.fsync, file.fileno()) for file in files)
            for object_id, path in paths.items():
                renaming.replace(temporaries[object_id], path)
        except OSError:
            for temporary in temporaries.values():
                temporary.unlink(missing_ok=True)
            raise
        _flush_in_parallel(partial(sync_folder, folder) for folder in folders)

    def write_pack(self, records: Iterator[UnpackedObject], count: int) -> None:
        folder = self._folder / "pack"
        folder.mkdir(exist_ok=True)
        pack, index = (folder / f"tmp_{kind}_{os.urandom(6).hex()}" for kind in ("pack", "idx"))
        try:
            with pack.open("wb") as file:
                entries, checksum = write_pack_data(
                    file.write, records, self._store.object_format, num_records=count, compression_level=1
                )
                file.flush()
                os.fsync(file.fileno())
            with index.open("wb") as file:
                write_pack_index(file, sorted((name, *place) for name, place in entries.items()), checksum)
                file.flush()
                os.fsync(file.fileno())
            pack.replace(folder / f"pack-{checksum.hex()}.pack")
            index.replace(folder / f"pack-{checksum.hex()}.idx")
            sync_folder(folder)
        finally:
            pack.unlink(missing_ok=True)
            index.unlink(missing_ok=True)


def streamed_id(stream: Stream) -> str:
    """The id of a blob with this content."""
    digest = hashlib.sha1(b"blob %d\0" % stream.size, usedforsecurity=False)
    for chunk in stream.chunks:
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def _reporting_damage(object_id: str) -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError, StorageError):
        raise
    except Exception as error:  # dulwich has no common exception for a damaged store
        raise StorageError(
            f"The git object {object_id[:12]} is missing or damaged. Run `git fsck` in the vault; "
            "if it is beyond repair, clone again and copy your pages over."
        ) from error


def _created(path: Path) -> BinaryIO:
    for _ in range(3):
        with suppress(FileNotFoundError):
            return create_file(path, 0o444)
        path.parent.mkdir(exist_ok=True)  # perhaps again: git removes a folder that packing has emptied
    return create_file(path, 0o444)


def _header(kind: int, data: bytes) -> bytes:
    return b"%s %d\0" % (_TYPE_NAMES[kind], len(data))


# Run fsync calls in parallel. A file system commits simultaneous syncs together, so they cost one wait.


@cache
def _pool(_process: int) -> "ThreadPoolExecutor":
    """Return this process's thread pool. A fork has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(6, "vaultmem-flush")


@contextmanager
def flush_in_background(flushes: Iterable[Callable[[], None]]) -> Iterator[None]:
    """Run the calls in threads while the block runs, and wait for all of them when it exits."""
    running = []
    for flush in flushes:
        try:
            running.append(_pool(os.getpid()).submit(flush))
        except RuntimeError:  # Python is exiting, and starts no more work
            flush()
    try:
        yield
    finally:
        errors = [error for future in running if (error := future.exception())]
    if errors:
        raise errors[0]


def _flush_in_parallel(flushes: Iterable[Callable[[], None]]) -> None:
    with flush_in_background(flushes):
        pass
