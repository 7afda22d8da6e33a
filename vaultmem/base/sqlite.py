"""A SQLite file shared by threads and processes."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from vaultmem.base import appdata

BUSY_SECONDS = 60.0
_QUERY_SECONDS = 0.002
AMONG = "(SELECT value FROM json_each(?))"


def among(values: Iterable[object]) -> str:
    """Encode any number of values as the one parameter that `AMONG` takes."""
    return json.dumps(list(values))


class Database:
    def __init__(self, path: str | os.PathLike[str], migrations: Sequence[str], timeout: float = BUSY_SECONDS) -> None:
        """`migrations` are SQL scripts. Opening the file runs those that it has not had yet, in order."""
        self._migrations = migrations
        self._first_path = os.fspath(path)
        self._generation_file = f"{os.path.splitext(path)[0]}.generation"
        self._timeout = timeout
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._identity: os.stat_result | None = None

    def _current_path(self) -> str:
        generation = appdata.load(self._generation_file)
        return f"{self._first_path}.{generation}" if generation.isalnum() else self._first_path

    def was_replaced(self) -> bool:
        """Whether the file was replaced or cut short since we opened it. If so, the next use opens it again."""
        if (opened := self._identity) is None:
            return False
        with suppress(FileNotFoundError):
            now = os.stat(self._current_path())
            if os.path.samestat(now, opened) and now.st_size >= opened.st_size:
                return False
        self.close()
        return True

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            path = self._current_path()
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            connection = sqlite3.connect(path, timeout=self._timeout, isolation_level=None, check_same_thread=False)
            try:
                _migrate(connection, self._migrations, self._timeout)
            except sqlite3.Error:
                connection.close()
                raise
            self._connection, self._identity = connection, os.stat(path)
        return self._connection

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        """Run one statement. A query does not wait long for another thread, which may be waiting to write."""
        if not self._lock.acquire(timeout=_QUERY_SECONDS if self._identity and sql.startswith("SELECT") else -1):
            with closing(sqlite3.connect(self._current_path(), timeout=self._timeout)) as own:
                return own.execute(sql, arguments).fetchall()
        try:
            return self._open().execute(sql, arguments).fetchall()
        finally:
            self._lock.release()

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *arguments)]

    def meta(self, name: str) -> str:
        return str(next(iter(self.column("SELECT value FROM meta WHERE name = ?", name)), ""))

    def set_meta(self, name: str, value: str) -> None:
        self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._open() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def copy_to(self, path: str | os.PathLike[str]) -> None:
        self.rows("VACUUM INTO ?", os.fspath(path))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = self._identity = None

    def destroy(self) -> None:
        """Start again in a new file. Windows cannot delete one that a server has open; the next call does."""
        with self._lock:
            self.close()
            folder, name = os.path.split(self._first_path)
            old = [file for file in os.listdir(folder) if file.startswith(name)] if os.path.isdir(folder) else []
            for file in sorted(old, reverse=True):  # first, so that a full disk has room
                with suppress(OSError):
                    os.unlink(os.path.join(folder, file))
            appdata.save(self._generation_file, os.urandom(4).hex())

    def is_damaged(self, error: sqlite3.Error) -> bool:
        """Whether the error shows damage to the file, as opposed to a busy or full disk or a mistake in the SQL."""
        code = getattr(error, "sqlite_errorcode", 0)
        if code == sqlite3.SQLITE_ERROR:  # either a bad statement, or a table that is missing from the file
            try:
                for table in re.findall(r"CREATE TABLE IF NOT EXISTS (\w+)", "".join(self._migrations)):
                    self.rows(f"SELECT 1 FROM {table} LIMIT 1")
            except sqlite3.Error as second:
                return second.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
        return code == sqlite3.SQLITE_IOERR_SHORT_READ or code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _migrate(connection: sqlite3.Connection, migrations: Sequence[str], timeout: float) -> None:
    """Run the missing migrations in one transaction. A file from a newer release is used as it is."""

    def version() -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
    deadline = time.monotonic() + timeout
    while version() < len(migrations):
        try:
            # Changing the journal mode does not wait for another process that is doing the same.
            connection.execute("PRAGMA journal_mode = WAL")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for number, script in list(enumerate(migrations, 1))[version() :]:
                    for statement in [*script.split(";"), f"PRAGMA user_version = {number}"]:
                        connection.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
