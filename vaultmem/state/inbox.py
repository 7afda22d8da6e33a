"""The memories that wait for the user to accept or drop them."""

import json
import time
from typing import Any

from vaultmem.state.database import StateDatabase


class Inbox:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def all(self) -> list[dict[str, Any]]:
        """Return the items, oldest first."""
        return [json.loads(item) for (item,) in self._database.run("SELECT memory FROM inbox ORDER BY added")]

    def add(self, item: dict[str, Any]) -> None:
        self._database.run("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", item["id"], time.time(), json.dumps(item))

    def remove(self, item_id: str) -> None:
        self._database.run("DELETE FROM inbox WHERE id = ?", item_id)
