"""Which open episode a caller's commits belong to."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from vaultmem.errors import ConfigError, StorageError
from vaultmem.settings.caller import HOOKED, PROGRAM, REMOTE
from vaultmem.state.counts import WRITE
from vaultmem.state.tables import Episode
from vaultmem.store.store import Store


class OpenEpisodes:
    def __init__(self, store: Store) -> None:
        self._store, self._caller = store, store.caller

    def in_project(self) -> list[Episode]:
        """Return those of the caller's project: its own first, then one that a command started, then the latest."""
        found = self._store.session_state.episodes.all()[::-1]
        project = self._store.project_key if found else ""
        found.sort(key=lambda episode: (episode.owner != self._caller.session, episode.owner != ""))
        return [episode for episode in found if self._store.current_key(episode.project) == project]

    def owner(self) -> str:
        """Return the caller's session. An unknown one with no episode is taken for the project's only session."""
        session = self._caller.session
        if session.startswith((HOOKED, REMOTE, PROGRAM)):
            return session
        owners = {episode.owner for episode in self.in_project() if not episode.is_idle}
        hooked = [owner for owner in owners if owner.startswith(HOOKED)]
        return hooked[0] if len(hooked) == 1 and session not in owners else session

    def own(self) -> Episode | None:
        """Return the caller's episode, or one that a command started. A program joins only those that it started."""
        owners = [self.owner()] if self._caller.session.startswith(PROGRAM) else ["", self.owner()]
        return next((episode for episode in self.in_project() if episode.owner in owners and not episode.is_idle), None)

    def own_or_new(self) -> Episode | None:
        """Return the caller's episode. A session with hooks gets a new one, if the capture mode allows that."""
        own = self.own()
        is_shared = self._store.added and self._store.session_state is self._store.state  # and is used alone
        if not (own or is_shared) and self._caller.hooked_session and self._store.project.writes_unasked:
            return self.begin(self._caller.session, [])
        return own

    def begin(self, owner: str, participants: Sequence[str]) -> Episode:
        store, project = self._store, self._store.project
        episode_id = f"{time.strftime('%Y-%m-%d')}-{os.urandom(3).hex()}"
        key, branch = project.key if store.added else store.current_key(project.key), store.redact(project.branch)
        episode = Episode(episode_id, key, owner, time.time(), json.dumps(list(participants)), branch)
        store.session_state.episodes.add(episode)
        return episode

    def count_write(self) -> None:
        """Record that the caller stored something, so that the Stop hook does not ask it to."""
        if not self._caller.session.startswith(PROGRAM):
            self._store.session_state.counts.add(WRITE, [self._caller.hooked_session])

    def for_commit(self) -> str:
        """Return the episode's id for a commit. It is never another session's, whose undo would revert this one."""
        self.count_write()
        with suppress(StorageError, ConfigError, OSError):
            if episode := self.own_or_new():
                self._store.session_state.episodes.touch(episode.id)
                return episode.id
        return ""
