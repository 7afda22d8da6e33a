"""Codex's transcripts. Only completed items are read: the other lines repeat them, with text that the client added."""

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
    if (kind := line.get("type")) in _BOOKKEEPING:
        return
    if kind == "session_meta":
        session["is_subagent"] = "subagent" in str(line["payload"].get("source")).lower()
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
    elif kind == "CommandExecution" and item.get("exit_code") is not None and item.get("status") != "declined":
        words = item["command"]
        command = words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else shlex.join(words)
        yield Step("command", name, command, item.get("aggregated_output") or "", int(item["exit_code"]))
    elif kind == "FileChange" and item.get("status") == "completed":
        yield from (Step("edit", name, change.get("move_path") or path) for path, change in item["changes"].items())


READER = Reader(
    agents.CODEX,
    lambda: [Path(client_folders.codex(), name) for name in ("sessions", "archived_sessions")],
    _place,
    _steps,
)
