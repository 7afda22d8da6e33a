"""What vaultmem needs to know of a client. Most follow Claude Code, so its ways are the defaults."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from vaultmem.clients import events
from vaultmem.clients.events import Event, Payload, Reply, ToolCall

if TYPE_CHECKING:
    from vaultmem.clients.installed import Installed
    from vaultmem.clients.wiring import Wiring

NAME = "vaultmem"


class Client:
    name: str  # on the command line
    title: str
    agent: str  # in its commits
    mcp_names: tuple[str, ...] = ()  # how the name that it gives a server begins, if that is another
    program = ""  # on PATH
    servers_key = "mcpServers"
    allows_comments = False  # in its JSON files
    connects_by_url = False
    has_projects = True  # whether it has settings for each
    shares_skills = False  # whether it reads them from .agents/skills
    event_names: Mapping[str, str] = {}  # its own, where they differ from ours

    # Its files. `project` is a project's root, or empty for the user's own settings.

    def folder(self, project: str) -> str:
        raise NotImplementedError

    def servers_file(self, project: str) -> str:
        raise NotImplementedError

    def hooks_file(self, project: str) -> str:
        """Return the JSON file that lists its hooks, or "" if it has none."""
        return ""

    def script_file(self, project: str) -> str:
        """Return the JavaScript file that stands in for hooks, or ""."""
        return ""

    def hooks(self, command: list[str]) -> dict[str, dict[str, object]]:
        """Return what the hooks' file should list for each event."""
        return {}

    def install(self, wiring: Wiring) -> None:
        """Plan the changes to its files. The same calls plan an uninstall."""
        raise NotImplementedError

    def check(self, installed: Installed, again: str) -> Iterator[tuple[str, str]]:
        """Yield each file with a fault that only this client can have, and the message."""
        return iter(())

    # Its hooks

    def sent(self, payload: Payload) -> bool:
        """Whether the payload is its own, though it came through another client's hook file."""
        return False

    def event(self, payload: Payload) -> Event:
        folder, session = self.place(payload)
        event = Event(
            self.event_names.get(payload.name, payload.name), events.absolute(folder, payload.folder), session
        )
        event.agent, event.source, event.prompt = map(payload.text, ("agent_id", "source", "prompt"))
        event.is_continued = bool(payload.value("stop_hook_active"))
        if event.name in (events.AFTER_TOOL, events.TOOL_FAILED):
            event.call = self.call(payload, payload.text("tool_name"))
        elif event.name == events.BEFORE_TOOL and self.is_our_tool(payload.text("tool_name")):
            event.own_call = self.call_key(payload)
        elif event.name == events.BEFORE_TOOL:
            event.call = call = self.call(payload, payload.text("tool_name"))
            call.folder = payload.text("tool_input", "workdir") or payload.text("tool_input", "dir_path")
            call.arguments = repr(payload.value("tool_input")) if call.edited else ""
        elif event.name == events.STOP:
            event.is_attended = self.is_attended(payload)
        return event

    def is_attended(self, payload: Payload) -> bool:
        """Whether the session is known to be interactive."""
        return False

    def place(self, payload: Payload) -> tuple[str, str]:
        """Return the session's folder and its id."""
        return payload.text("cwd"), payload.text("session_id")

    def call(self, payload: Payload, tool: str) -> ToolCall:
        return ToolCall()

    def is_our_tool(self, tool: str) -> bool:
        return NAME in tool

    def call_key(self, payload: Payload) -> str:
        return events.call_key(self.agent, payload.value("tool_input"))

    def output(self, reply: Reply, event: str) -> dict[str, object]:
        """Return the answer to the event of that name. Empty values are left out afterwards."""
        denial = reply.denial and {"permissionDecision": "deny", "permissionDecisionReason": reply.denial}
        specific = denial or (reply.context and {"additionalContext": reply.context})
        return {
            "hookSpecificOutput": specific and {"hookEventName": event, **specific},
            "systemMessage": reply.notice and f"{NAME}: {reply.notice}",
            "decision": reply.block and "block",
            "reason": reply.block,
        }

    def answer(self, reply: Reply, event: str) -> dict[str, object]:
        """Codex drops the whole output for a key that it does not know."""
        return {key: value for key, value in self.output(reply, event).items() if value}
