"""The memories that the user dropped from the inbox, or that a reviewer cut. Git's history has neither."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from vaultmem.state.database import StateDatabase


class Rejection(NamedTuple):
    entity: str
    words: str
    project: str
    how: str  # who did what
    time: float = 0.0


class Rejections:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def all(self) -> list[Rejection]:
        """Return them newest first."""
        return [Rejection(*row) for row in self._database.run("SELECT * FROM rejections ORDER BY time DESC")]

    def remove(self, words: str, project: str) -> None:
        self._database.run("DELETE FROM rejections WHERE words = ? AND project = ?", words, project)

    def add(self, rejections: Iterable[Rejection]) -> None:
        for found in rejections:
            self._database.run(
                "INSERT OR REPLACE INTO rejections VALUES (?, ?, ?, ?, ?)", *found[:4], found.time or time.time()
            )
