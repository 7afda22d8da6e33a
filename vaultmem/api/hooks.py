"""`HookApi`: the operations for a hook, which has no time to open the vault. What needs that runs as a job."""

from __future__ import annotations

import json
import os
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cached_property

from vaultmem.base import appdata
from vaultmem.settings import cache
from vaultmem.settings.caller import Caller
from vaultmem.state import notices
from vaultmem.state.session_log import SHOWN, SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem.context.suggestion import Suggestion
    from vaultmem.context.unasked import Unasked
    from vaultmem.state.vault_state import VaultState

_BRIEFING_SECONDS, _INDEXING_SECONDS = 3.5, 2.0
_CLOSING_SECONDS = 0.7  # Codex allows SessionEnd one second


class Shown(namedtuple("Shown", "context notice reasons")):  # not typing's NamedTuple, whose import is slow
    context: str  # for the model
    notice: str  # for the user
    reasons: list[str]


class HookApi:
    def __init__(self, vault: str | None, caller: Caller, *, refresh: bool = False) -> None:
        """A caller with no `context` is a trial: it is shown everything, and nothing is recorded."""
        caller = caller._replace(needs_pins=True)
        self.caller, self.settings = caller, cache.load(vault, caller, refresh=refresh)
        self._context = SessionLog(self.settings.state, caller.context) if caller.context else None

    @cached_property
    def _state(self) -> VaultState:
        from vaultmem.state.vault_state import VaultState

        return VaultState(self.settings.root, timeout=1.0)

    def for_prompt(self, prompt: str) -> Shown:
        return self._show(lambda unasked: unasked.for_prompt(prompt), "prompt")

    def for_failure(self, output: str) -> Shown:
        return self._show(lambda unasked: unasked.for_failure(output), "error")

    def for_files(self, paths: Sequence[str]) -> Shown:
        """Look up the files that this context has not met before."""
        folder, vaults = self.caller.folder, tuple(os.path.join(root, "") for root in self.settings.roots)
        files = {os.path.normpath(os.path.join(folder, path)): path for path in paths if path}
        keys = {appdata.checksum(f"file {file}"): path for file, path in files.items() if not file.startswith(vaults)}
        new = self._context.claim(SHOWN, keys) if self._context and self.settings.prompt_enrichment else keys
        if not (wanted := [path for key, path in keys.items() if key in new]):
            return Shown("", "", ["No file of the project is read or edited for the first time."])
        return self._show(lambda unasked: unasked.for_files(wanted), "file")

    def _show(self, find: Callable[[Unasked], Suggestion], moment: str) -> Shown:
        if not self.settings.prompt_enrichment:
            return Shown("", "", ["prompt_enrichment is off."])
        from vaultmem.context.unasked import Unasked

        found = find(Unasked(self.settings, self.caller, lambda: self._job("index", _INDEXING_SECONDS)))
        if not (self._context and found.items):
            return Shown(found.context, found.notice, found.reasons)
        from vaultmem.context.showing import show

        shown = Shown(*show(found, self._context, self.settings, self.caller.agent, moment), found.reasons)
        if found.routine and shown.context:
            from vaultmem.state.counts import USE
            from vaultmem.state.vault_state import VaultState

            root = next(place.root for place in self.settings.places if place.name == found.routine[2])
            VaultState(root, timeout=1.0).counts.add(USE, [found.routine[0]])
        return shown

    def start_session(self, *, is_new: bool) -> Shown:
        """Return the briefing. For a new session, also begin its episode and sync."""
        return self._briefing("start-session" if is_new and self._context else "brief")

    def start_subagent(self) -> Shown:
        return self._briefing("brief-subagent")

    def _briefing(self, job: str) -> Shown:
        return Shown(*json.loads(self._job(job, _BRIEFING_SECONDS) or '["", "", ["It took too long."]]'))

    def end_session(self) -> None:
        self._job("end-session", _CLOSING_SECONDS)

    def sync_later(self) -> None:
        self._job("sync")

    def inbox(self) -> dict[str, str]:
        """Return the text of each waiting memory by its id, oldest first."""
        return {item["id"]: f"{item['entity']}: {item['text']}".removeprefix(": ") for item in self._state.inbox.all()}

    def take_notices(self, *, at_start: bool) -> list[str]:
        """Return what agents did to the user's word. A session's start also tells what earlier ones left untold."""
        return notices.take(self.settings.state, None if at_start else self.caller.session)

    def vaults_with_unsent(self) -> list[str]:
        """Name the vaults here whose changes wait for a person to send them."""
        states = {one.name: appdata.vault_folder("state", one.root) for one in self.settings.places if not one.docs}
        return [name for name, state in states.items() if os.path.exists(notices.unsent_marker(state))]

    def last_write(self) -> float:
        """Return when this session last stored something, or a caller did whose session is unknown."""
        from vaultmem.state.counts import WRITE

        writes = self._state.counts.all(WRITE)
        return max((writes[name].last for name in (self.caller.session, "") if name in writes), default=0.0)

    def runs_loop(self) -> bool:
        return self._state.loops.of(self.caller.session) is not None

    def continue_loop(self) -> tuple[str, str]:
        """Return the instruction for the loop's next task, or else a notice for the user that it has stopped."""
        from vaultmem.workflows.loops import at_stop

        loops, settings = self._state.loops, self.settings
        binding = loops.of(self.caller.session)
        return at_stop(settings.root, loops, binding, settings.max_loop_stops) if binding else ("", "")

    def _job(self, name: str, timeout: float = 0.0) -> str:
        from vaultmem.server.launcher import start_job

        return start_job(name, self.settings.root, self.caller, timeout=timeout, alone=self.settings.is_alone)
