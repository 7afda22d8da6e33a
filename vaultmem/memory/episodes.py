"""Episodes: a stretch of work whose commits belong together. Nothing is written until there is something to say."""

import json
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

from vaultmem.errors import ConfigError, NotFoundError, StorageError
from vaultmem.memory import entities, journal
from vaultmem.memory.remembering import live_page
from vaultmem.page import edits, entries, facts, properties
from vaultmem.page.model import Page
from vaultmem.replies.text import listed, plural
from vaultmem.results.memory import Candidate, EpisodeResult, Stored
from vaultmem.state.usage import WRITE
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction, drafting

_IDLE_SECONDS = 12 * 3600  # after that, an episode that nobody ended claims no more commits
_FACT = re.compile(r"(?:Remember|Correct) (.*?)(?:: |…$)")
_BOOKKEEPING = re.compile(r"Undo|Forget |Archive |Delete ")
_HOOKED = "session-"  # how the name of a session begins if hooks will end it

REMOTE = "remote-"  # and if it comes over HTTP, where nothing says that it has ended
CALLER: ContextVar[str] = ContextVar("caller")  # one server may serve several sessions


class Episode(NamedTuple):
    id: str
    project: str
    owner: str  # the session or server that started it; empty if a command did
    active: float
    participants: str  # JSON
    branch: str


class Episodes:
    """The open ones of one session's project."""

    def __init__(self, store: Store, session: str) -> None:
        self._store = store
        self._default_session = session

    @property
    def session(self) -> str:
        return CALLER.get(self._default_session)

    @property
    def hooked_session(self) -> str:
        return self.session if self.session.startswith(_HOOKED) else ""

    def _owner(self) -> str:
        """A caller whose session is unknown belongs to the project's only one, if it has no episode of its own."""
        if self.session.startswith((_HOOKED, REMOTE)):
            return self.session
        owners = {episode.owner for episode in self._open() if not _is_idle(episode)}
        hooked = [owner for owner in owners if owner.startswith(_HOOKED)]
        return hooked[0] if len(hooked) == 1 and self.session not in owners else self.session

    def _rows(self, sql: str, *arguments: object) -> list[Episode]:
        with self._store.usage.opened() as database:
            return [Episode(*row) for row in database.rows(sql, *arguments)]

    def _open(self) -> list[Episode]:
        """This session's first, then one that a command started, then the latest."""
        found = self._rows("SELECT * FROM episodes ORDER BY owner != ?, owner != '', active DESC", self.session)
        project = self._store.project_key() if found else ""
        return [episode for episode in found if episode.project == project]

    def _own(self) -> Episode | None:
        owners = ("", self._owner())
        return next((episode for episode in self._open() if episode.owner in owners and not _is_idle(episode)), None)

    def open_for_session(self) -> Episode | None:
        """A session with hooks always has one, where the capture mode allows pages that nobody asked for."""
        own = self._own()
        if not own and self.session.startswith(_HOOKED) and self._store.locate_project().writes_unasked:
            return self._begin(self.session, [])
        return own

    def note_write(self) -> None:
        """So that the Stop hook does not ask for what was stored already."""
        self._store.usage.add(WRITE, [self.hooked_session])

    def for_commit(self) -> str:
        """Never another session's episode, since undoing that would take this session's work along."""
        self.note_write()
        with suppress(StorageError, ConfigError, OSError):
            if episode := self.open_for_session():
                self._rows("UPDATE episodes SET active = ? WHERE id = ?", time.time(), episode.id)
                return episode.id
        return ""

    def start(self, participants: Sequence[str], agent: str) -> EpisodeResult:
        owner = self._owner()
        unended = [episode for episode in self._open() if episode.owner == owner or _is_idle(episode)]
        ended = [self._end(episode, "interrupted", "", [], agent) for episode in unended]
        hints = [f"The episode {result.id} was still open, and is now ended." for result in ended if result.commit]
        return EpisodeResult(id=self._begin(owner, participants).id, hints=hints)

    def _begin(self, owner: str, participants: Sequence[str]) -> Episode:
        episode_id = f"{time.strftime('%Y-%m-%d')}-{os.urandom(3).hex()}"
        project, branch = self._store.project_key(), self._store.redact(self._store.locate_project().branch)
        episode = Episode(episode_id, project, owner, time.time(), json.dumps(list(participants)), branch)
        self._rows("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?)", *episode)
        return episode

    def close(self, is_over: Callable[[str], bool], outcome: str, agent: str) -> None:
        """In every project: those of the owners that are over, and those that have long been idle."""
        for episode in self._rows("SELECT * FROM episodes ORDER BY active"):
            if _is_idle(episode) or is_over(episode.owner):
                self._end(episode, outcome, "", [], agent)

    def current_or_new(self, agent: str) -> str:
        """A command joins any open episode, since an agent may run it beside its server."""
        episode = self._own() or next(
            (found for found in self._open() if not self.session and not _is_idle(found)), None
        )
        return episode.id if episode else self.start([], agent).id

    def observe(self, transaction: Transaction, memory: Candidate) -> Stored:
        store = self._store
        entity = entities.find(store, memory.entity) if memory.entity else None
        if entity:
            entity = live_page(transaction, memory.entity)[0]
        path = self._page(transaction, memory.episode, memory.project)
        about = entities.link_to(store, entity) if entity else memory.entity
        line = entries.render(
            memory.text, {"about": about, "from": memory.source, "confidence": facts.spelled(memory.confidence)}
        )
        if line not in transaction.page(path).text.split("\n"):
            transaction.add_line(path, facts.OBSERVATIONS, line)
        commit = transaction.commit(f"Observe: {memory.text}", memory.agent, memory.episode)
        self._rows("UPDATE episodes SET active = ? WHERE id = ?", time.time(), memory.episode)
        return Stored(outcome="stored" if commit else "known", path=path, id=memory.episode, commit=commit)

    def end(self, outcome: str, summary: str, todo: Sequence[str], agent: str) -> EpisodeResult:
        """A server never ends another's episode. A summary with no episode gets one of its own."""

        def endable() -> list[Episode]:
            return [found for found in self._open() if not self.session or found.owner in ("", self._owner())]

        if not endable() and (summary or todo):
            self.start([], agent)
        if not (found := endable()):
            raise NotFoundError("No episode is open in this project. `episode start` begins one.")
        return self._end(found[0], outcome, summary, todo, agent)

    def _end(self, episode: Episode, outcome: str, summary: str, todo: Sequence[str], agent: str) -> EpisodeResult:
        history = self._store.index.history

        def work(transaction: Transaction) -> EpisodeResult:
            if not self._rows("SELECT * FROM episodes WHERE id = ?", episode.id) and not (summary or todo):
                return EpisodeResult(id=episode.id)  # another process has just ended it
            history.catch_up()
            said = [commit.summary for commit in reversed(history.of_episode(episode.id))]
            said = said[len(history.of_episode(episode.id, before=f"Undo episode {episode.id}")) :]
            made = [line for line in said if not _BOOKKEEPING.match(line)]
            if not (said or summary or todo):
                self._rows("DELETE FROM episodes WHERE id = ?", episode.id)
                return EpisodeResult(id=episode.id)
            path = self._page(transaction, episode.id, episode.project)
            seen = [entry.about for entry in entries.in_section(transaction.page(path), facts.OBSERVATIONS)]
            text = summary or _summarised(made or todo, seen)
            page = Page(path, properties.set_keys(transaction.page(path).text, {"outcome": outcome or "ended"}))
            transaction.put(path, edits.append(page, f"## Summary\n\n{entries.render(text, {}, marker='')}", None))
            journal.add_entry(
                transaction, f"{text} ({outcome or 'ended'}, {entities.link_to(self._store, path)})", episode.project
            )
            journal.add_open_items(transaction, todo, episode.project)
            commit = transaction.commit(f"End episode: {text}", agent, episode.id)
            self._rows("DELETE FROM episodes WHERE id = ?", episode.id)
            return EpisodeResult(id=episode.id, path=path, memories=len(made), commit=commit)

        return drafting(self._store, work)

    def _page(self, transaction: Transaction, episode_id: str, project: str) -> str:
        if path := entities.find(self._store, episode_id):
            return path
        rows = self._rows("SELECT * FROM episodes WHERE id = ?", episode_id)
        keys: dict[str, object] = {"id": episode_id, "project": project}
        keys |= {"branch": rows[0].branch, "participants": json.loads(rows[0].participants)} if rows else {}
        return transaction.create(
            f"Episode {episode_id}", "episode", {key: value for key, value in keys.items() if value}
        )


def _summarised(subjects: Sequence[str], observed: Sequence[str]) -> str:
    """Without the words of facts and observations, so that forgetting one leaves no copy behind."""
    about = dict.fromkeys(found[1] for subject in subjects if (found := _FACT.match(subject)))
    seen = sum(subject.startswith("Observe: ") for subject in subjects)
    parts = [subject for subject in subjects if not (_FACT.match(subject) or subject.startswith("Observe: "))]
    parts += [f"Facts about {listed(list(about), 8)}"] * bool(about)
    topics = listed([*dict.fromkeys(filter(None, observed))], 8)
    parts += [plural(seen, "observation") + f" about {topics}" * bool(topics)] * bool(seen)
    return "; ".join(dict.fromkeys(parts))[:500] or "Tidied memory"


def _is_idle(episode: Episode) -> bool:
    return time.time() - episode.active > _IDLE_SECONDS
