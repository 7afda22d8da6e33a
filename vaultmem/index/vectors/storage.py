"""The passages' vectors: on disk by the hash of their text, and in memory as one matrix."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.index.layout import number_of
from vaultmem.index.vectors import Neighbours
from vaultmem.index.vectors.model import Vector

# A page that is gone keeps a row with no rev, so that other processes learn of it.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS pages (turn INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, rev TEXT, hashes TEXT);
"""
_SCALE = 300.0  # to a byte; hardly any part of a unit vector is above 127 / 300
_BLOCK = 1024
_PRIOR = 20  # passages; the mean of a few says little about what they have in common


class VectorStore:
    def __init__(self, file: Path) -> None:
        self.database = Database(file, [_SCHEMA])
        self._turn = 0
        self._rows: dict[str, range] = {}
        self._places: list[tuple[int, int]] = []
        self._matrix = bytearray()
        self._live = bytearray()
        self._mean: Vector | None = None

    def put(self, path: str, rev: str, texts: list[str], embed: Callable[[str], Vector]) -> None:
        hashes = [hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest() for text in texts]
        known = set(self.database.column(f"SELECT hash FROM vectors WHERE hash IN {AMONG}", among(hashes)))
        new = [
            (key, _packed(embed(text)))
            for key, text in dict(zip(hashes, texts, strict=True)).items()
            if key not in known
        ]
        with self.database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new)
            connection.execute("INSERT OR REPLACE INTO pages VALUES (NULL, ?, ?, ?)", (path, rev, among(hashes)))

    def prune(self) -> None:
        self.database.rows("DELETE FROM vectors WHERE hash NOT IN (SELECT value FROM pages, json_each(hashes))")

    def stored_revs(self) -> dict[str, str]:
        return dict(self.database.rows("SELECT path, rev FROM pages WHERE rev != ''"))

    def catch_up(self) -> None:
        """Load what any process has stored since the last time."""
        rows = self.database.rows(
            """SELECT turn, pages.path, rev, key, vector FROM pages LEFT JOIN json_each(hashes)
            LEFT JOIN vectors ON hash = value WHERE turn > ? ORDER BY turn, key""",
            self._turn,
        )
        for turn, path, rev, position, vector in rows:
            if turn != self._turn:
                for row in self._rows.get(path, ()):
                    self._live[row] = 0
                self._turn, first, page = turn, len(self._live), number_of(path, rev)
            if vector:
                self._matrix += vector
                self._live.append(1)
                self._places.append((page, position))
            self._rows[path] = range(first, len(self._live))
        if rows:
            self._mean = None

    def is_empty(self) -> bool:
        return not any(self._live)

    def nearest(self, vector: Vector, most: int) -> Neighbours:
        """Return the nearest passages, best first. The store must not be empty."""
        is_live = np.frombuffer(bytes(self._live), np.bool_)
        live = np.flatnonzero(is_live)
        matrix: NDArray[np.int8] = np.frombuffer(self._matrix, np.int8).reshape(len(self._live), -1)
        blocks = (matrix[start : start + _BLOCK].astype(np.float32) @ vector for start in range(0, len(matrix), _BLOCK))
        cosines = np.concatenate(list(blocks))[live] / _SCALE
        best = np.argpartition(-cosines, min(most, len(live)) - 1)[:most]
        best = best[np.argsort(-cosines[best], kind="stable")]
        if self._mean is None:
            self._mean = matrix.sum(axis=0, dtype=np.float32, where=is_live[:, None]) / (_SCALE * (len(live) + _PRIOR))
        near, query = matrix[live[best]] / _SCALE - self._mean, vector - self._mean
        centred = near @ query / (np.linalg.norm(near, axis=1) * np.linalg.norm(query))
        places = [self._places[row] for row in live[best]]
        raw, relative = (dict(zip(places, values.tolist(), strict=True)) for values in (cosines[best], centred))
        return Neighbours(raw, relative, float(np.median(cosines)))


def _packed(vector: Vector) -> bytes:
    return bytes(np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8))
