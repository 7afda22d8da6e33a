"""The passages' vectors: on disk by the hash of their text, and in memory as one matrix."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.index.document import number_of
from vaultmem.index.vectors.model import Vector

# A page that is gone keeps a row with no rev, so that other processes learn of it.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS pages (turn INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, rev TEXT, hashes TEXT);
"""
_SCALE = 300.0  # to a byte; hardly any part of a unit vector is above 127 / 300
_BLOCK = 4096


class VectorStore:
    def __init__(self, file: Path) -> None:
        self.database = Database(file, [_SCHEMA])
        self._turn = 0
        self._rows: dict[str, range] = {}
        self._places: list[tuple[int, int]] = []
        self._matrix = bytearray()
        self._live = bytearray()
        self.embedded: frozenset[int] = frozenset()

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
            self.embedded = frozenset(self._places[rows.start][0] for rows in self._rows.values() if rows)

    def nearest(self, vector: Vector, most: int) -> tuple[dict[tuple[int, int], float], float]:
        """Return the cosines of the nearest passages, best first, and the median of all."""
        live = np.flatnonzero(np.frombuffer(bytes(self._live), np.uint8))
        if not len(live):
            return {}, 0.0
        matrix: NDArray[np.int8] = np.frombuffer(self._matrix, np.int8).reshape(len(self._live), -1)
        blocks = (matrix[start : start + _BLOCK].astype(np.float32) @ vector for start in range(0, len(matrix), _BLOCK))
        cosines = np.concatenate(list(blocks))[live] / _SCALE
        best = np.argsort(-cosines, kind="stable")[:most]
        return {self._places[live[row]]: float(cosines[row]) for row in best}, float(np.median(cosines))


def _packed(vector: Vector) -> bytes:
    return bytes(np.clip(np.rint(vector * _SCALE), -127, 127).astype(np.int8))
