"""Read a stored blob in chunks. dulwich reads an object whole, and a large attachment may not fit in memory."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from vaultmem.base.disk import CHUNK_BYTES

_PACKED_BLOB = 3
_READ_BYTES = 64 * 1024


class Stream(NamedTuple):
    size: int
    chunks: Iterator[bytes]


def from_loose(file: BinaryIO) -> Stream:
    chunks = _inflated(file)
    header, _, first = next(chunks).partition(b"\0")

    def content() -> Iterator[bytes]:
        yield first
        yield from chunks

    return Stream(int(header.partition(b" ")[2]), content())


def from_pack(file: BinaryIO, offset: int) -> Stream | None:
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
