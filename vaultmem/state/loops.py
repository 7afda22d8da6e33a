"""Which session runs which loop on this machine, and how far it has come. A loop has one session at most."""

import json
from collections.abc import Collection
from typing import NamedTuple

from vaultmem.state.database import StateDatabase


class Binding(NamedTuple):
    owner: str
    path: str
    stops: int  # at which the session was sent back
    stalls: int  # stops in a row with no progress
    settled: frozenset[str]  # a checksum of each task that was ever seen done or blocked


class LoopBindings:
    def __init__(self, database: StateDatabase) -> None:
        self._run = database.run

    def all(self) -> list[Binding]:
        rows = self._run("SELECT owner, path, stops, stalls, settled FROM loops")
        return [
            Binding(owner, path, stops, stalls, frozenset(json.loads(seen)))
            for owner, path, stops, stalls, seen in rows
        ]

    def of(self, owner: str) -> Binding | None:
        return next((binding for binding in self.all() if binding.owner == owner), None)

    def bind(self, owner: str, path: str) -> None:
        """Bind the session to the loop, replacing any earlier binding of either."""
        self._run("INSERT OR REPLACE INTO loops VALUES (?, ?, 0, 0, '[]')", owner, path)

    def count_stop(self, owner: str, stalls: int, settled: Collection[str]) -> None:
        sql = "UPDATE loops SET stops = stops + 1, stalls = ?, settled = ? WHERE owner = ?"
        self._run(sql, stalls, json.dumps(sorted(settled)), owner)

    def release(self, path: str) -> None:
        self._run("DELETE FROM loops WHERE path = ?", path)

    def rename(self, old: str, new: str) -> None:
        self._run("UPDATE OR REPLACE loops SET path = ? WHERE path = ?", new, old)
