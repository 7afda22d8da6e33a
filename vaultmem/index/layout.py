"""Where a page's passages lie, as the full-text index stores it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

PROPERTIES = "(properties)"


class Chunk(NamedTuple):
    start: int
    end: int
    section: str
    is_entry: bool = False  # one fact, or one line with fields: it is ranked and filtered alone
    project: str = ""  # this and the next two are an entry's own fields, in normal form
    confidence: float | None = None
    about: str = ""


def number_of(path: str, rev: str) -> int:
    """Return a number that names one rev of one page in both indexes."""
    import hashlib  # slow to import for a hook

    return int.from_bytes(hashlib.blake2b(f"{rev}{path}".encode(), digest_size=7).digest())


def encode(rev: str, chunks: Sequence[Chunk]) -> bytes:
    return json.dumps(
        [rev, *(chunk if chunk.is_entry else chunk[:3] for chunk in chunks)], separators=(",", ":")
    ).encode()


def decode(data: bytes) -> tuple[str, list[Chunk]]:
    """Return the page's rev and its chunks."""
    rev, *rows = json.loads(data)
    return rev, [Chunk(*row) for row in rows]
