"""The hooks' slow work, in a process of its own: briefing, closing episodes, indexing, consolidating and syncing."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vaultmem.background import autosync
from vaultmem.base import appdata
from vaultmem.base.locks import exclusive, is_held
from vaultmem.errors import SyncError, VaultError
from vaultmem.hooks.event import CLIENTS
from vaultmem.memory import briefing
from vaultmem.memory.front import Memory
from vaultmem.ops import status, syncing
from vaultmem.page.secrets import masked
from vaultmem.settings import config
from vaultmem.state import hook_errors, live_sessions
from vaultmem.state.session_log import SHOWN, Session, folder_of, text_key
from vaultmem.state.usage import Count
from vaultmem.store import review_status
from vaultmem.sync.options import SyncOptions
from vaultmem.vault import Vault

_READING_SECONDS = 1.5  # for a vault that was never indexed
_QUICK_BACKLOG = 300
_KEPT_DAYS = 30
_CONSOLIDATED = "consolidated"


class Errand:
    def __init__(self, vault: Vault, session_id: str, folder: str) -> None:
        self._vault, self._store = vault, vault._store
        self._store.folder = Path(folder or vault.path)
        self._state = config.state_folder(vault.path)
        self._session = Session(str(self._state), session_id)
        self._memory = Memory(vault, self._session.owner)

    def start(self) -> None:
        self._vault._ask(lambda store: briefing.catch_up(store, _READING_SECONDS))
        if self._store.catalog.is_built() and not self._is_locked():
            self._close_abandoned()
        self._memory.open_episode()
        self.brief()
        self._close_abandoned()
        self.index()
        if self.sync() and (news := self._briefing(briefing.NEWS)[0]):
            self._session.leave_news(news)
        self._tidy()

    def brief(self) -> None:
        self._vault._ask(lambda store: briefing.catch_up(store, _READING_SECONDS / 3))
        answer(json.dumps(self._briefing(briefing.OPENING)))

    def end(self) -> None:
        if self._is_locked():
            answer()
        self._memory.close_episodes(lambda owner: owner == self._session.owner)
        answer()
        self._consolidate()
        self.sync()
        self.index()

    def index(self) -> None:
        index = self._store.index
        with exclusive(self._state / "errand.lock", "indexing", wait=False) as first:
            if not first or is_held(index.folder / "index.lock"):
                return
            index.progress = lambda _, __, total: answer() if total > _QUICK_BACKLOG else None
            self._vault._ask(review_status.publish)
            self._vault._ask(status.index)

    def sync(self) -> bool:
        """Whether it brought anything. A failure is in `status` and `doctor` already."""
        answer()
        if autosync.why_off(self._store):
            return False
        before = self._store.repository.head()
        with suppress(SyncError):
            syncing.sync(self._store, SyncOptions(asked=False))
        if changed := self._store.repository.head() != before:
            self.index()
        return changed

    def _briefing(self, lead: str) -> tuple[str, str]:
        """For the model and for the user, without the lines that this session has seen."""
        made = self._vault._ask(briefing.gather)
        fresh = self._session.claim(SHOWN, [text_key(line.key) for line in made.lines])
        made = made._replace(lines=[line for line in made.lines if text_key(line.key) in fresh])
        return briefing.render(made, lead), briefing.headline(made)

    def _is_locked(self) -> bool:
        repository = self._store.repository
        return is_held(repository.own_folder / "write.lock") or (repository.git_folder / "index.lock").exists()

    def _close_abandoned(self) -> None:
        def is_abandoned(owner: str) -> bool:
            return owner not in ("", self._session.owner) and not live_sessions.is_running(self._vault.path, owner)

        _noting_faults(lambda: self._memory.close_episodes(is_abandoned, interrupted=True))

    def _consolidate(self) -> None:
        project, usage = self._store.locate_project(), self._store.usage
        last = usage.counts(_CONSOLIDATED).get("", Count()).last
        due = {"session_end": True, "daily": time.time() - last > 86400}.get(project.hooks.consolidation_frequency)
        if due and project.writes_unasked:
            usage.add(_CONSOLIDATED, [""])
            _noting_faults(self._memory.consolidate)

    def _tidy(self) -> None:
        for folder in (Path(folder_of(str(self._state))), Path(appdata.app_folder("cache"), "profiles")):
            for file in folder.glob("*"):
                with suppress(OSError):
                    if file.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                        file.unlink()


def answer(text: str = "") -> None:
    """Send the hook one line, which lets it go. Only the first answer reaches it."""
    with suppress(OSError):  # it may have given up
        os.write(1, f"{text}\n".encode())
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.close(nowhere)


def _noting_faults(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        message = str(error) if isinstance(error, VaultError) else f"{type(error).__name__}: {error}"
        hook_errors.record(hook_errors.ERRAND, masked(message)[:500])


def main(name: str, root: str, session_id: str = "", client: str = "claude", folder: str = "") -> None:
    if name == "start":
        hook_errors.clear(hook_errors.ERRAND)
    with Vault(root, agent=CLIENTS[client]) as vault:
        errand = Errand(vault, os.fsencode(session_id).decode(errors="replace"), folder)
        getattr(errand, name)()


if __name__ == "__main__":
    _noting_faults(lambda: main(*sys.argv[1:]))
