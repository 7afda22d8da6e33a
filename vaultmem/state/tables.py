"""The tables of the local state: the inbox, open episodes, running loops, rejections and past sessions."""

import json
import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from vaultmem.base.sqlite import AMONG, among
from vaultmem.state.database import StateDatabase

_TABLES = ("inbox", "requests", "held")  # release 0.1 knows the first, and 0.2 the first two
_NEWER_KEYS = ("until", "was", "vault", "times", "date", "explanation", "commits", "stamp", "triggers", "evidence")

_IDLE_SECONDS = 12 * 3600


def _without_empty(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if value or key not in _NEWER_KEYS}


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
        item = _without_empty(item)
        is_plain = item.get("kind", "fact") in ("fact", "observation") and item.keys().isdisjoint(_NEWER_KEYS)
        is_newest = item.keys() & {"commits", "stamp", "triggers", "evidence"} or item.get("kind") == "rule"
        table = "inbox" if is_plain else "held" if is_newest else "requests"
        self._database.run(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", item["id"], time.time(), json.dumps(item))

    def remove(self, ids: list[str]) -> None:
        for table in _TABLES:
            self._database.run(f"DELETE FROM {table} WHERE id IN {AMONG}", among(ids))
        self._database.run(f"UPDATE proposals SET memory = NULL, settled = 1 WHERE id IN {AMONG}", among(ids))


# The episodes that are open on this machine.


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


# Which session runs which loop on this machine, and how far it has come. A loop has one session at most.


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


# The memories that the user dropped from the inbox, or that a reviewer cut. Git's history has neither.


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


# Which transcripts have been read, and what rules alone have proposed from them.


class Proposal(NamedTuple):
    id: str
    occurrences: list[str]  # checksums, so that a session which is read twice counts once
    date: str
    memory: dict[str, Any] | None  # while it is in the inbox
    is_settled: bool  # accepted or dropped, and so never proposed again


class PastSessions:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def sizes(self, project: str) -> dict[str, int]:
        """Return the size of each transcript when it was last read."""
        sql = "SELECT path, json_extract(position, '$.read') FROM transcripts WHERE project = ?"
        return dict(self._database.run(sql, project))

    def proposals(self, ids: Iterable[str]) -> dict[str, Proposal]:
        rows = self._database.run(f"SELECT * FROM proposals WHERE id IN {AMONG}", among(ids))
        return {
            name: Proposal(name, json.loads(occurrences), date, memory and json.loads(memory), bool(is_settled))
            for name, occurrences, date, memory, is_settled in rows
        }

    def save(self, project: str, sizes: Mapping[str, int], proposals: list[Proposal]) -> None:
        """The proposals go first: after a crash in between, the same lines are read again and add nothing."""
        self._database.run(
            """INSERT INTO proposals SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),
            json_extract(value, '$[2]'), json_extract(value, '$[3]'), 0 FROM json_each(?) WHERE true
            ON CONFLICT (id) DO UPDATE SET occurrences = excluded.occurrences, date = excluded.date,
            memory = CASE WHEN NOT settled THEN excluded.memory END""",
            json.dumps([one._replace(memory=one.memory and _without_empty(one.memory)) for one in proposals]),
        )
        sql = "INSERT OR REPLACE INTO transcripts SELECT ?, key, json_object('read', value) FROM json_each(?)"
        self._database.run(sql, project, json.dumps(sizes))


# The files of other tools that the vault follows.


class Copy(NamedTuple):
    source: str
    source_rev: str  # when it was last looked at; empty once it is deleted
    path: str  # of its page; empty if it has none
    rev: str  # of that page, when it last said only what the source did
    base: str = ""  # what the source last said, if that was merged with edits and so is in no commit


class Followed:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def all(self) -> dict[str, Copy]:
        return {row[0]: Copy(*row) for row in self._database.run("SELECT * FROM followed")}

    def save(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._database.run("INSERT OR REPLACE INTO followed VALUES (?, ?, ?, ?, ?)", *copy)
