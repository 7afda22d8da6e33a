"""When each claim of a page was written, and which ones a person removed. It is read from the history, and cached."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.index.history import History, Logged, PageChange
from vaultmem.text import claims, code_stamps, fields
from vaultmem.text.code_stamps import Stamp
from vaultmem.text.types import FOLDERS

# The operations that carry out a person's decision. A commit with no agent is one too.
REJECTING = ("forget", "correct", "accept", "undo-remember", "undo-correct", "undo-observe", "undo-episode")

_MAX_REMOVED_LENGTH = 2000  # characters, as of a fact


# Which claims one commit added to a page and took from it. Only the changed part is parsed.


class Removed(NamedTuple):
    key: str
    words: str
    project: str


class ClaimChanges(NamedTuple):
    added: set[str]  # their keys
    stamps: list[Stamp]  # that are new
    rejected: list[Removed]  # by a person
    revived: set[str]  # the keys of a page that was archived, and no longer is


def _changes_of(path: str, step: PageChange) -> ClaimChanges:
    from vaultmem.text.model import Page

    (old_head, old_body), (new_head, new_body) = (_split(text) for text in (step.before, step.after))
    old_lines = set(old_head.split("\n"))
    was_retired, is_retired = ("archived" in head and Page(path, head).retired for head in (old_head, new_head))
    before, after = claims.changed_parts(old_body, new_body)
    is_rejecting = step.commit.operation in REJECTING or not step.commit.agent
    lost = (old_body, "") if is_retired and not was_retired else (before, after)
    return ClaimChanges(
        added=_keys(after) - _keys(before),
        stamps=code_stamps.parse("\n".join(line for line in new_head.split("\n") if line not in old_lines)),
        rejected=removed(*lost) if is_rejecting else [],
        revived=_keys(new_body) if was_retired and not is_retired else set(),
    )


def removed(before: str, after: str) -> list[Removed]:
    """Return the claims that one body has and the other lacks."""
    kept = _keys(after)
    return [
        Removed(claim.key, claim.words, fields.project_in(before[claim.start : claim.end]))
        for claim in claims.claims_of(before, 0)
        if claim.key not in kept and len(claim.words) <= _MAX_REMOVED_LENGTH
    ]


def _split(text: str) -> tuple[str, str]:
    start = claims.body_start(text)
    return text[:start], text[start:]


def _keys(body: str) -> set[str]:
    return {claim.key for claim in claims.claims_of(body, 0)}


class Origin(NamedTuple):
    time: int
    agent: str  # empty for a person's own edit
    stamps: str  # the lines that the page last had for it
    commit: int  # its place in the history
    author: str


class Removal(NamedTuple):
    path: str
    words: str
    author: str
    time: int


class ClaimLog:
    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history

    def catch_up(self) -> None:
        """Read the new changes of the pages that have or had facts. Other pages are read when they are asked about."""
        done = int(self._database.meta("claims") or 0)
        if (last := self._database.column("SELECT coalesce(max(seq), 0) FROM commits")[0]) == done:
            return
        paths = self._database.column(
            f"""SELECT DISTINCT changes.path FROM changes JOIN commits USING (seq) LEFT JOIN files USING (path)
            WHERE seq > ? AND old_blob IS NOT NULL AND changes.path LIKE '%.md' AND (operation = 'forget'
            OR type = 'entity' OR changes.path LIKE '{FOLDERS["entity"]}/%' OR files.id IN (SELECT file FROM facts))""",
            done,
        )
        for path in paths:
            self.read(path)
        self._database.set_meta("claims", str(last))

    def origins(self, path: str) -> dict[str, Origin]:
        """Return the origin of each committed claim of the page, by its key."""
        self.read(path)
        rows = self._database.rows(
            "SELECT key, time, agent, stamps, seq, author FROM claims JOIN commits USING (seq) WHERE path = ?", path
        )
        return {key: Origin(*origin) for key, *origin in rows}

    def removals(self, projects: Iterable[str]) -> list[Removal]:
        """List what people have removed and not written again, newest first."""
        self.catch_up()
        rows = self._database.rows(
            f"""SELECT path, words, author, time FROM claims JOIN commits ON commits.seq = removed
            WHERE removed IS NOT NULL AND project IN {AMONG} ORDER BY removed DESC""",
            among(projects),
        )
        return [Removal(*row) for row in rows]

    def read(self, path: str, merged_into: tuple[str, ...] = ()) -> None:
        """Read the page's new changes, after those of any page that was merged into it."""
        done = next(iter(self._database.column("SELECT seq FROM claims_read WHERE path = ?", path)), 0)
        if not self._database.rows("SELECT 1 FROM changes WHERE path = ? AND seq > ? LIMIT 1", path, done):
            return
        last = self._database.column("SELECT max(seq) FROM commits")[0]
        read = [(step.commit, _changes_of(path, step)) for step in self._history.steps(path, after=done)][::-1]
        for commit, _ in read:
            if commit.operation == "merge" and commit.target not in (path, *merged_into):
                self.read(commit.target, (path, *merged_into))
        with self._database.transaction() as connection:
            for commit, changes in read:
                _apply(connection, path, commit, changes)
            connection.execute("INSERT OR REPLACE INTO claims_read VALUES (?, ?)", (path, last))


def _apply(connection: sqlite3.Connection, path: str, commit: Logged, changes: ClaimChanges) -> None:
    moved_from = commit.target if commit.operation == "merge" else None
    connection.executemany(
        """INSERT OR REPLACE INTO claims (path, key, seq, stamps) VALUES
        (?1, ?2, coalesce((SELECT seq FROM claims WHERE path = ?4 AND key = ?2), ?3), '')""",
        [(path, key, commit.seq, moved_from) for key in changes.added],
    )
    connection.executemany(
        "UPDATE claims SET stamps = ? WHERE path = ? AND key = ?",
        [(stamp.line, path, stamp.key) for stamp in changes.stamps],
    )
    connection.executemany(
        "UPDATE claims SET removed = NULL WHERE path = ? AND key = ?", [(path, key) for key in changes.revived]
    )
    connection.executemany(
        "UPDATE claims SET removed = ?, words = ?, project = ? WHERE path = ? AND key = ?",
        [(commit.seq, words, project, path, key) for key, words, project in changes.rejected],
    )
