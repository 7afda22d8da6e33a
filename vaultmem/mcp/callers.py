"""Who is behind one call to a server: its agent, its session and, over HTTP, its project."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from vaultmem.git.commits import one_line
from vaultmem.hooks.event import CLIENTS
from vaultmem.page.secrets import masked
from vaultmem.state.live_sessions import Presence
from vaultmem.store.store import CALLERS_PROJECT
from vaultmem.vault import Vault

if TYPE_CHECKING:
    from vaultmem.memory.front import Memory

_AGENTS = {"codex-mcp-client": CLIENTS["codex"]}  # so that a session's tools and hooks commit under one name


class Callers:
    def __init__(self, vault: Vault) -> None:
        self._vault, self._presence = vault, Presence(vault.path)

    @cached_property
    def _memory(self) -> "Memory":
        from vaultmem.memory.front import Memory  # on first use, which keeps it out of the handshake

        return Memory(self._vault)

    def over_stdio(self, meta: Mapping[str, object], client: str) -> AbstractContextManager["Memory"]:
        return self._memory.serving(_AGENTS.get(client, client), self._presence.of_call(meta))

    @contextmanager
    def over_http(self, headers: Mapping[str, str], meta: Mapping[str, object], client: str) -> Iterator["Memory"]:
        agent = _text(headers, "x-vaultmem-agent") or _AGENTS.get(client, client)
        before = CALLERS_PROJECT.set(_text(headers, "x-vaultmem-project"))
        try:
            with self._memory.serving(agent, self._presence.of_remote_call(meta, agent)) as memory:
                yield memory
        finally:
            CALLERS_PROJECT.reset(before)


def _text(headers: Mapping[str, str], name: str) -> str:
    """Starlette reads a header as Latin-1, and people send UTF-8."""
    return masked(one_line(headers.get(name, "").encode("latin-1").decode(errors="replace")))[:200]
