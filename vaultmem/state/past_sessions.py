"""How far each transcript has been read, and what was proposed from them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from vaultmem.base.sqlite import AMONG, among
from vaultmem.state.database import StateDatabase


class Proposal(NamedTuple):
    id: str
    occurrences: list[str]  # checksums, so that a session which is read twice counts once
    date: str
    memory: dict[str, Any] | None  # while it is in the inbox
    is_settled: bool  # accepted or dropped, and so never proposed again


class PastSessions:
    def __init__(self, database: StateDatabase) -> None:
        self._database = database

    def positions(self, project: str) -> dict[str, dict[str, Any]]:
        rows = self._database.run("SELECT path, position FROM transcripts WHERE project = ?", project)
        return {path: json.loads(position) for path, position in rows}

    def proposals(self, ids: Iterable[str]) -> dict[str, Proposal]:
        rows = self._database.run(f"SELECT * FROM proposals WHERE id IN {AMONG}", among(ids))
        return {
            name: Proposal(name, json.loads(occurrences), date, memory and json.loads(memory), bool(is_settled))
            for name, occurrences, date, memory, is_settled in rows
        }

    def save(self, project: str, positions: Mapping[str, object], proposals: list[Proposal]) -> None:
        """The proposals go first: after a crash in between, the same lines are read again and add nothing."""
        self._database.run(
            """INSERT INTO proposals SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),
            json_extract(value, '$[2]'), json_extract(value, '$[3]'), 0 FROM json_each(?) WHERE true
            ON CONFLICT (id) DO UPDATE SET occurrences = excluded.occurrences, date = excluded.date,
            memory = CASE WHEN NOT settled THEN excluded.memory END""",
            json.dumps(proposals),
        )
        sql = "INSERT OR REPLACE INTO transcripts SELECT ?, key, value FROM json_each(?)"
        self._database.run(sql, project, json.dumps(positions))
