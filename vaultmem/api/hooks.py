"""`HookApi`: the operations for a hook, which has no time to open the vault. What needs that runs as a job."""

from __future__ import annotations

import json
from functools import cached_property

from vaultmem.settings import cache
from vaultmem.settings.caller import Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from vaultmem.ops.prompt import Suggestion
    from vaultmem.state.vault_state import VaultState

_BRIEFING_SECONDS, _INDEXING_SECONDS = 3.5, 2.0
_CLOSING_SECONDS = 0.7  # Codex allows SessionEnd one second


class HookApi:
    def __init__(self, vault: str | None, caller: Caller, *, refresh: bool = False) -> None:
        self.caller, self.settings = caller, cache.load(vault, caller, refresh=refresh)

    @cached_property
    def _state(self) -> VaultState:
        from vaultmem.state.vault_state import VaultState

        return VaultState(self.settings.root, timeout=1.0)

    def suggest(self, prompt: str) -> Suggestion:
        """Return what a prompt should get unasked."""
        from vaultmem.ops.prompt import for_prompt

        return for_prompt(prompt, self.caller.folder, self.settings, lambda: self._job("index", _INDEXING_SECONDS))

    def count_use(self, routine: str) -> None:
        from vaultmem.state.counts import USE

        self._state.counts.add(USE, [routine])

    def start_session(self, *, after_compaction: bool) -> tuple[str, str]:
        """Return the briefing, and a summary of it for the user."""
        answer = self._job("brief" if after_compaction else "start-session", _BRIEFING_SECONDS)
        context, notice = json.loads(answer or '["", ""]')
        return context, notice

    def end_session(self) -> None:
        self._job("end-session", _CLOSING_SECONDS)

    def sync_later(self) -> None:
        self._job("sync")

    def inbox(self) -> dict[str, str]:
        """Return the text of each waiting memory by its id, oldest first."""
        return {item["id"]: f"{item['entity']}: {item['text']}".removeprefix(": ") for item in self._state.inbox.all()}

    def last_write(self) -> float:
        """Return when this session last stored something, or a caller did whose session is unknown."""
        from vaultmem.state.counts import WRITE

        writes = self._state.counts.all(WRITE)
        return max((writes[name].last for name in (self.caller.session, "") if name in writes), default=0.0)

    def runs_loop(self) -> bool:
        return self._state.loops.of(self.caller.session) is not None

    def continue_loop(self) -> tuple[str, str]:
        """Return the instruction for the loop's next task, or else a notice for the user that it has stopped."""
        from vaultmem.memory.loop_stop import at_stop

        loops, settings = self._state.loops, self.settings
        binding = loops.of(self.caller.session)
        return at_stop(settings.root, loops, binding, settings.max_loop_stops) if binding else ("", "")

    def _job(self, name: str, timeout: float = 0.0) -> str:
        from vaultmem.background.launcher import start_job

        return start_job(name, self.settings.root, self.caller, timeout=timeout)
