"""OpenCode. Its hooks are a plugin, which passes each event on to `vaultmem hook`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from vaultmem.base import agents, client_folders
from vaultmem.clients.client import NAME, Client
from vaultmem.clients.events import Event, Payload, Reply, ToolCall

if TYPE_CHECKING:
    from vaultmem.clients.wiring import Wiring


class OpenCode(Client):
    name, title, agent, program = "opencode", "OpenCode", agents.OPENCODE, "opencode"
    servers_key = "mcp"
    allows_comments = shares_skills = True

    def folder(self, project: str) -> str:
        own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or client_folders.home(".config"), "opencode")
        return os.path.join(project, ".opencode") if project else own

    def servers_file(self, project: str) -> str:
        plain = os.path.join(project or self.folder(""), "opencode.json")
        return f"{plain}c" if os.path.exists(f"{plain}c") and not os.path.exists(plain) else plain

    def script_file(self, project: str) -> str:
        return os.path.join(self.folder(project), "plugins", f"{NAME}.js")

    def install(self, wiring: Wiring) -> None:
        wiring.script()
        wiring.server(as_one_list=True, type="local")
        wiring.shared_skills()

    def event(self, payload: Payload) -> Event:
        event = super().event(payload)
        event.is_continued = True  # a plugin learns of a turn's end too late to prolong it
        return event

    def call(self, payload: Payload, tool: str) -> ToolCall:
        path, code = payload.text("tool_input", "filePath"), payload.value("exit")
        if tool == "apply_patch":
            return ToolCall.of_patch(payload.text("tool_input", "patchText"))
        if tool != "bash":
            return ToolCall(read=[path] * (tool == "read"), edited=[path] * (tool in ("edit", "write")))
        command, output = payload.text("tool_input", "command"), payload.text("output")
        return ToolCall(command=command, output=output, code=code if isinstance(code, int) else None)

    def output(self, reply: Reply, event: str) -> dict[str, object]:
        return {"context": reply.context, "denial": reply.denial}


CLIENT = OpenCode()
