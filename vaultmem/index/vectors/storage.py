"""The passages' vectors: on disk by the hash of their text, and in memory as one matrix."""

import hashlib
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.index.layout import number_of
from vaultmem.index.vectors import PARTIAL, Neighbours
from vaultmem.index.vectors.model import Vector

# A page that is gone keeps a row with no rev, so that other processes learn of it.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS pages (turn INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, rev TEXT, hashes TEXT);
"""
_SCALE = 300.0  # to a byte; hardly any part of a unit vector is above 127 / 300
_BLOCK = 512
_LOADED_AT_ONCE = 500  # pages
_COMPARED = 3000  # passages. Of more, these are the nearest by the signs of their parts, which is ten times quicker
_EXACT_UP_TO, _SAMPLE = 8000, 500
_PRIOR = 20  # passages; the mean of a few says little about what they have in common


class VectorStore:
    def __init__(self, file: Path) -> None:
        self.database = Database(file, [_SCHEMA])
        self._turn = 0
        self._rows: dict[str, range] = {}
        self._pages, self._positions = array("q"), array("i")
        self._matrix, self._signs, self._live = bytearray(), bytearray(), bytearray()
        self._sum: NDArray[np.int64] | int = 0

    def put(
        self, path: str, rev: str, texts: list[str], embed: Callable[[str], Vector], only: int | None = None
    ) -> None:
        """Store a page's passages. With `only`, just that one is embedded, and the page stays outdated."""
        hashes = [hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest() for text in texts]
        known = set(self.database.column(f"SELECT hash FROM vectors WHERE hash IN {AMONG}", among(hashes)))
        lacking = {key: text for key, text in zip(hashes, texts, strict=True) if key not in known}
        new = [(key, _packed(embed(text))) for key, text in lacking.items() if only is None or key == hashes[only]]
        with self.database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new)
            row = path, rev + PARTIAL * (len(new) < len(lacking)), among(hashes)
            connection.execute("INSERT OR REPLACE INTO pages VALUES (NULL, ?, ?, ?)", row)

    def prune(self) -> None:
        self.database.rows("DELETE FROM vectors WHERE hash NOT IN (SELECT value FROM pages, json_each(hashes))")

    def stored_revs(self) -> dict[str, str]:
        return dict(self.database.rows("SELECT path, rev FROM pages WHERE rev != ''"))

    def catch_up(self) -> None:
        """Load what any process has stored since the last time."""
        while rows := self.database.rows(
            """SELECT turn, own.path, rev, key, vector
            FROM (SELECT * FROM pages WHERE turn > ? ORDER BY turn LIMIT ?) own
            LEFT JOIN json_each(hashes) LEFT JOIN vectors ON hash = value ORDER BY turn, key""",
            self._turn,
            _LOADED_AT_ONCE,
        ):
            before = len(self._live)
            gone: list[int] = []
            for turn, path, rev, position, vector in rows:
                if turn != self._turn:
                    gone += self._rows.get(path, ())
                    self._turn, first, page = turn, len(self._live), number_of(path, rev.removesuffix(PARTIAL))
                if vector:
                    self._matrix += vector
                    self._live.append(1)
                    self._pages.append(page)
                    self._positions.append(position)
                self._rows[path] = range(first, len(self._live))
            if self._live:
                self._update(before, gone)

    def _update(self, first_new: int, gone: list[int]) -> None:
        matrix = self._as_matrix()
        self._signs += _signs_of(matrix[first_new:]).tobytes()
        self._sum = (
            self._sum + matrix[first_new:].sum(axis=0, dtype=np.int64) - matrix[gone].sum(axis=0, dtype=np.int64)
        )
        for row in gone:
            self._live[row] = 0

    def _as_matrix(self) -> NDArray[np.int8]:
        return np.frombuffer(self._matrix, np.int8).reshape(len(self._live), -1)

    def is_empty(self) -> bool:
        return 1 not in self._live

    def nearest(self, vector: Vector, most: int) -> Neighbours:
        """Return the nearest passages, best first. The store must not be empty."""
        matrix, live = self._as_matrix(), np.flatnonzero(np.frombuffer(bytes(self._live), np.bool_))
        rows = live if len(live) <= _EXACT_UP_TO else self._likeliest(vector, live)
        cosines = _cosines(matrix, rows, vector)
        typical = cosines if rows is live else _cosines(matrix, live[:: len(live) // _SAMPLE], vector)
        best = np.argpartition(-cosines, min(most, len(rows)) - 1)[:most]
        best = best[np.argsort(-cosines[best], kind="stable")]
        mean = self._sum / (_SCALE * (len(live) + _PRIOR))
        near, query = matrix[rows[best]] / _SCALE - mean, vector - mean
        centred = near @ query / (np.linalg.norm(near, axis=1) * np.linalg.norm(query))
        places = [(self._pages[row], self._positions[row]) for row in rows[best].tolist()]
        raw, relative = (dict(zip(places, values.tolist(), strict=True)) for values in (cosines[best], centred))
        return Neighbours(raw, relative, float(np.median(typical)))

    def _likeliest(self, vector: Vector, live: NDArray[np.intp]) -> NDArray[np.intp]:
        """Compare the signs where the query is strongest, which say the most."""
        signs = np.frombuffer(self._signs, np.uint64).reshape(len(self._live), -1)
        wanted, strong = _signs_of(np.stack([vector, np.abs(vector) - np.quantile(np.abs(vector), 0.35)]))
        distances = np.zeros(len(signs), np.uint16)
        for column in range(signs.shape[1]):
            distances += np.bitwise_count((signs[:, column] ^ wanted[column]) & strong[column])
        return live[np.argpartition(distances[live], _COMPARED)[:_COMPARED]]


def _cosines(matrix: NDArray[np.int8], rows: NDArray[np.intp], vector: Vector) -> Vector:
    blocks = (matrix[rows[start : start + _BLOCK]].astype(np.float32) @ vector for start in range(0, len(rows), _BLOCK))
    cosines: Vector = np.concatenate(list(blocks)) / _SCALE
    return cosines


def _signs_of(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.packbits(vectors > 0, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)


def _packed(vector: Vector) -> bytes:
    return bytes(np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8))
