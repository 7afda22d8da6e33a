"""What only this machine knows: visits, uses of routines, the inbox, open episodes and running loops."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from vaultmem.base.sqlite import AMONG, BUSY_SECONDS, Database, among
from vaultmem.errors import StorageError

# A later release may add tables and columns, but must keep what is here.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS counts (kind TEXT, name TEXT, count INTEGER, last REAL, PRIMARY KEY (kind, name));
CREATE TABLE IF NOT EXISTS inbox (id TEXT PRIMARY KEY, added REAL, memory TEXT);
CREATE TABLE IF NOT EXISTS episodes (id TEXT PRIMARY KEY, project TEXT, owner TEXT, active REAL, participants TEXT,
    branch TEXT);
CREATE TABLE IF NOT EXISTS loops (
    owner TEXT PRIMARY KEY, path TEXT UNIQUE, stops INTEGER, stalls INTEGER, settled TEXT);
"""

READ = "read"  # a visit that was asked for by name; being recalled must not make a page rank higher
VISIT, USE, CAPTURE, WRITE = "visit", "use", "capture", "write"


class Count(NamedTuple):
    times: int = 0
    last: float = 0.0


class Usage:
    def __init__(self, folder: str | os.PathLike[str], timeout: float = BUSY_SECONDS) -> None:
        self._path = os.path.join(folder, "usage.sqlite")
        self._database = Database(self._path, _SCHEMA, timeout)

    @contextmanager
    def opened(self) -> Iterator[Database]:
        try:
            self._database.was_replaced()
            yield self._database
        except sqlite3.Error as error:
            raise StorageError(
                f"{self._path} cannot be used ({error}). Check that disk, or move the file aside: "
                "it holds only use counts, the inbox, and which episodes and loops are open."
            ) from None

    def add(self, kind: str, names: Iterable[str]) -> None:
        """A count that cannot be kept never fails the call that it counts."""
        with suppress(StorageError, OSError), self.opened() as database, database.transaction() as connection:
            connection.executemany(
                "INSERT INTO counts VALUES (?, ?, 1, ?) "
                "ON CONFLICT DO UPDATE SET count = count + 1, last = excluded.last",
                [(kind, name, time.time()) for name in names],
            )

    def follow_move(self, old: str, new: str) -> None:
        with suppress(StorageError, OSError), self.opened() as database:
            database.rows("UPDATE OR REPLACE counts SET name = ? WHERE name = ? AND kind != ?", new, old, CAPTURE)
            database.rows("UPDATE OR REPLACE loops SET path = ? WHERE path = ?", new, old)

    def counts(self, kind: str) -> dict[str, Count]:
        with self.opened() as database:
            rows = database.rows("SELECT name, count, last FROM counts WHERE kind = ?", kind)
        return {name: Count(times, last) for name, times, last in rows}

    def times(self, kind: str, names: Iterable[str]) -> dict[str, int]:
        with suppress(StorageError, OSError), self.opened() as database:
            return dict(
                database.rows(f"SELECT name, count FROM counts WHERE kind = ? AND name IN {AMONG}", kind, among(names))
            )
        return {}

    def inbox(self) -> list[dict[str, Any]]:
        """Oldest first."""
        with self.opened() as database:
            return [json.loads(row) for row in database.column("SELECT memory FROM inbox ORDER BY added")]

    def close(self) -> None:
        self._database.close()
