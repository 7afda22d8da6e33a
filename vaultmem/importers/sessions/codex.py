"""Codex's transcripts. Only its events are read: the other lines repeat them, with text that the client added."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vaultmem.base import agents, client_folders
from vaultmem.importers.sessions.steps import Line, Reader, Step, UnknownLineError, texts

_BOOKKEEPING = frozenset({"response_item", "turn_context", "world_state", "token_usage_record", "compacted"})


def _place(line: Line) -> tuple[str, str]:
    meta = line["payload"] if line.get("type") == "session_meta" else {}
    return meta.get("cwd") or "", (meta.get("git") or {}).get("repository_url") or ""


def _steps(line: Line, session: dict[str, Any]) -> Iterator[Step]:
    if session.get("is_legacy") and line.get("type") in ("event_msg", "response_item"):
        yield from _of_legacy(line["payload"], str(line.get("timestamp")), session)
        return
    if (kind := line.get("type")) in _BOOKKEEPING:
        return
    if kind == "session_meta":
        session["is_subagent"] = "subagent" in str(line["payload"].get("source")).lower()
        session["is_legacy"] = line["payload"].get("history_mode", "legacy") == "legacy"
    elif kind != "event_msg":
        raise UnknownLineError
    elif line["payload"]["type"] == "item_completed":
        item = line["payload"]["item"]
        # A call's id is unique only in its session, and a fork of a session has the same times.
        yield from _of_item(
            item, f"{item['id']} {line.get('timestamp')}", is_subagent=session.get("is_subagent", False)
        )


def _of_item(item: Line, name: str, *, is_subagent: bool) -> Iterator[Step]:
    kind = item["type"]
    if kind == "AgentMessage" or (kind == "UserMessage" and not is_subagent):
        yield Step("answer" if kind == "AgentMessage" else "prompt", name, texts(item["content"]))
    elif kind == "CommandExecution" and item.get("status") == "declined":
        yield Step("command", name, _command(item["command"]), is_rejected=True)
    elif kind == "CommandExecution" and item.get("exit_code") is not None:
        yield Step(
            "command", name, _command(item["command"]), item.get("aggregated_output") or "", int(item["exit_code"])
        )
    elif kind == "FileChange" and item.get("status") == "completed":
        yield from (Step("edit", name, change.get("move_path") or path) for path, change in item["changes"].items())


def _of_legacy(payload: Line, name: str, session: dict[str, Any]) -> Iterator[Step]:
    """The form before `codex migrate-rollouts` has no items."""
    kind = payload["type"]
    if kind == "agent_message" or (kind == "user_message" and not session["is_subagent"]):
        yield Step("answer" if kind == "agent_message" else "prompt", name, payload["message"])
    elif kind == "function_call" and payload["name"] in ("exec_command", "shell", "shell_command"):
        given = json.loads(payload["arguments"])
        session[payload["call_id"]] = _command(given.get("cmd") or given["command"])
    elif kind == "function_call_output" and (command := session.pop(payload["call_id"], "")):
        head, _, output = str(payload["output"]).partition("Output:\n")
        if code := re.search(r"(?:exited with code|Exit code:) (\d+)", head):
            yield Step("command", name, command, output, int(code[1]))


def _command(words: str | list[str]) -> str:
    if isinstance(words, str):
        return words
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else shlex.join(words)


READER = Reader(
    agents.CODEX,
    lambda: [Path(client_folders.codex(), name) for name in ("sessions", "archived_sessions")],
    _place,
    _steps,
)
