"""The memories that wait for the user to accept or drop them."""

import json
import time
from typing import Any

from vaultmem.base.sqlite import AMONG, among
from vaultmem.state.database import StateDatabase

_TABLES = ("inbox", "requests", "held")  # release 0.1 knows the first, and 0.2 the first two
_NEWER_KEYS = ("until", "was", "vault", "times", "date", "explanation", "commits", "stamp")


class Inbox:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def all(self) -> list[dict[str, Any]]:
        """Return the agents' items, oldest first, and then those from past sessions, the most frequent first."""
        sql = " UNION ALL ".join(f"SELECT memory, added FROM {table}" for table in _TABLES) + " ORDER BY added"
        proposals = self._database.run(
            """SELECT memory, json_array_length(occurrences) AS times, date FROM proposals WHERE memory IS NOT NULL
            ORDER BY times DESC, date DESC, id"""
        )
        own = [json.loads(item) for item, _ in self._database.run(sql)]
        return own + [json.loads(item) | {"times": times, "date": date} for item, times, date in proposals]

    def add(self, item: dict[str, Any]) -> None:
        """An item that an older release would misread goes in a table that it does not know."""
        item = {key: value for key, value in item.items() if value or key not in _NEWER_KEYS}
        is_plain = item.get("kind", "fact") in ("fact", "observation") and item.keys().isdisjoint(_NEWER_KEYS)
        table = "inbox" if is_plain else "held" if item.keys() & {"commits", "stamp"} else "requests"
        self._database.run(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", item["id"], time.time(), json.dumps(item))

    def remove(self, ids: list[str]) -> None:
        for table in _TABLES:
            self._database.run(f"DELETE FROM {table} WHERE id IN {AMONG}", among(ids))
        self._database.run(f"UPDATE proposals SET memory = NULL, settled = 1 WHERE id IN {AMONG}", among(ids))
