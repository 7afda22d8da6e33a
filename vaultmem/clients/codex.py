"""Codex."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from vaultmem.base import agents, client_folders
from vaultmem.clients import events
from vaultmem.clients.client import Client
from vaultmem.clients.events import Payload, ToolCall

if TYPE_CHECKING:
    from vaultmem.clients.installed import Installed
    from vaultmem.clients.wiring import Wiring

_TRANSCRIPT_TAIL = 200_000


class Codex(Client):
    name, title, agent, program = "codex", "Codex", agents.CODEX, "codex"
    mcp_names, servers_key = ("codex-mcp-client",), "mcp_servers"
    connects_by_url = shares_skills = True

    def folder(self, project: str) -> str:
        return os.path.join(project, ".codex") if project else client_folders.codex()

    def servers_file(self, project: str) -> str:
        return os.path.join(self.folder(project), "config.toml")

    def hooks_file(self, project: str) -> str:
        return os.path.join(self.folder(project), "hooks.json")

    def hooks(self, command: list[str]) -> dict[str, dict[str, object]]:
        from vaultmem.clients import plugin_files, shell

        groups = plugin_files.hooks(shell.handler_fields(command))
        groups[events.BEFORE_TOOL]["matcher"] = "^(Bash|apply_patch)$"  # it tells a server each call's session itself
        return {event: group for event, group in groups.items() if event != events.TOOL_FAILED}

    def install(self, wiring: Wiring) -> None:
        from vaultmem.clients import codex_config

        wiring.hooks()
        codex_config.plan_server(wiring)
        wiring.shared_skills()
        wiring.note(
            codex_config.TRUST
            + " It also reads a project's files only once you trust the project." * bool(wiring.project)
        )

    def check(self, installed: Installed, again: str) -> Iterator[tuple[str, str]]:
        from vaultmem.clients import codex_config

        return codex_config.faults(installed, again)

    def sent(self, payload: Payload) -> bool:
        plugin = payload.environment.get("PLUGIN_ROOT")  # Claude Code sets only the longer name
        is_plugin = plugin and plugin == payload.environment.get("CLAUDE_PLUGIN_ROOT")
        is_command = payload.text("turn_id") or payload.text("tool_name") == "Bash"
        has_bare_output = is_command and isinstance(payload.value("tool_response"), str)
        has_rollout = os.path.basename(payload.text("transcript_path")).startswith("rollout-")
        return bool(is_plugin or has_bare_output or has_rollout)

    def call(self, payload: Payload, tool: str) -> ToolCall:
        command = payload.text("tool_input", "command")
        if tool == "apply_patch" or (tool == "Bash" and "*** Begin Patch" in command):
            return ToolCall.of_patch(command)
        if tool != "Bash":
            return ToolCall()
        code = 0 if payload.name == events.BEFORE_TOOL else _exit_code(payload)
        return ToolCall(command=command, output=payload.text("tool_response"), code=code)

    def is_attended(self, payload: Payload) -> bool:
        """Its transcript's first line says how it was started."""
        with suppress(OSError, ValueError, KeyError, TypeError), open(payload.text("transcript_path"), "rb") as file:
            return bool(json.loads(file.readline(_TRANSCRIPT_TAIL))["payload"]["source"] in ("cli", "vscode"))
        return False


def _exit_code(payload: Payload) -> int | None:
    """It sends none, but its transcript has it."""
    call = payload.text("tool_use_id")
    try:
        with open(payload.text("transcript_path"), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TRANSCRIPT_TAIL))
            for line in reversed(file.read().split(b"\n")):
                if call.encode() in line and b'"CommandExecution"' in line:
                    item = json.loads(line)["payload"]["item"]
                    if item["id"] == call:
                        return int(item["exit_code"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


CLIENT = Codex()
