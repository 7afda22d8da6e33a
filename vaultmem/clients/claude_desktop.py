"""Claude Desktop, as its manual describes it. It has not been run, and it has no hooks."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from vaultmem.base import agents, client_folders
from vaultmem.clients.client import Client

if TYPE_CHECKING:
    from vaultmem.clients.wiring import Wiring


class ClaudeDesktop(Client):
    name, title, agent = "claude-desktop", "Claude Desktop", agents.CLAUDE_DESKTOP
    mcp_names = ("claude-ai",)
    has_projects = False

    def folder(self, project: str) -> str:
        return client_folders.of_app("Claude")

    def servers_file(self, project: str) -> str:
        return os.path.join(self.folder(project), "claude_desktop_config.json")

    def install(self, wiring: Wiring) -> None:
        wiring.server()
        wiring.note("Claude Desktop reads that file when it starts, so quit it and open it again.")


CLIENT = ClaudeDesktop()
