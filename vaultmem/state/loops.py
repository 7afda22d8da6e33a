"""Which session runs which loop on this machine, and how far it has come. A loop has one session at most."""

import json
from collections.abc import Collection
from typing import NamedTuple

from vaultmem.state.usage import Usage


class Binding(NamedTuple):
    owner: str
    path: str
    stops: int  # at which the session was sent back
    stalls: int  # stops in a row with no progress
    settled: frozenset[str]  # a checksum of each task that was ever seen done or blocked


class Bindings:
    def __init__(self, usage: Usage) -> None:
        self._usage = usage

    def all(self) -> list[Binding]:
        with self._usage.opened() as database:
            rows = database.rows("SELECT owner, path, stops, stalls, settled FROM loops")
        return [
            Binding(owner, path, stops, stalls, frozenset(json.loads(seen)))
            for owner, path, stops, stalls, seen in rows
        ]

    def of(self, owner: str) -> Binding | None:
        return next((binding for binding in self.all() if binding.owner == owner), None)

    def bind(self, owner: str, path: str) -> None:
        """In place of that session's earlier loop, and of that loop's earlier session."""
        self._run("INSERT OR REPLACE INTO loops VALUES (?, ?, 0, 0, '[]')", owner, path)

    def count_stop(self, owner: str, stalls: int, settled: Collection[str]) -> None:
        sql = "UPDATE loops SET stops = stops + 1, stalls = ?, settled = ? WHERE owner = ?"
        self._run(sql, stalls, json.dumps(sorted(settled)), owner)

    def release(self, path: str) -> None:
        self._run("DELETE FROM loops WHERE path = ?", path)

    def _run(self, sql: str, *arguments: object) -> None:
        with self._usage.opened() as database:
            database.rows(sql, *arguments)
