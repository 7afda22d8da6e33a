"""The episodes that are open on this machine."""

import time
from typing import NamedTuple

from vaultmem.state.database import StateDatabase

_IDLE_SECONDS = 12 * 3600


class Episode(NamedTuple):
    id: str
    project: str
    owner: str  # the session or server that started it; empty if a command did
    active: float
    participants: str  # JSON
    branch: str

    @property
    def is_idle(self) -> bool:
        """Whether it has been unused for so long that no more commits join it."""
        return time.time() - self.active > _IDLE_SECONDS


class Episodes:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def all(self) -> list[Episode]:
        """Return them, least recently active first."""
        return [Episode(*row) for row in self._database.run("SELECT * FROM episodes ORDER BY active")]

    def get(self, episode_id: str) -> Episode | None:
        return next((episode for episode in self.all() if episode.id == episode_id), None)

    def add(self, episode: Episode) -> None:
        self._database.run("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?)", *episode)

    def touch(self, episode_id: str) -> None:
        self._database.run("UPDATE episodes SET active = ? WHERE id = ?", time.time(), episode_id)

    def remove(self, episode_id: str) -> None:
        self._database.run("DELETE FROM episodes WHERE id = ?", episode_id)
