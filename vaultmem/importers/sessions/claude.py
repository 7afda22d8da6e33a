"""Claude Code's transcripts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base import agents, client_folders
from vaultmem.importers.sessions.steps import MALFORMED, Line, Reader, Step, UnknownLineError, texts

_BOOKKEEPING = frozenset(
    {"attachment", "system", "summary", "progress", "last-prompt", "tools-used", "call-started"}
    | {"api-request", "api-request-route", "api-request-shape", "api-request-blob", "atis-latch", "cost-state"}
    | {"file-history-snapshot", "custom-title", "ai-title", "permission-mode"}
)
_SHELLS, _EDITORS = ("Bash", "PowerShell"), ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d+)")
_REJECTED, _USERS_WORDS = "The user doesn't want to ", "the user said:"
_CLIENTS_WORDS = "The user wants to clarify"
_MAX_OPEN_CALLS, _COMMAND_CHARACTERS = 50, 2000


def _steps(line: Line, calls: dict[str, Any]) -> Iterator[Step]:
    if (kind := line.get("type")) in _BOOKKEEPING:
        return
    if kind == "queue-operation":  # typed while the agent worked
        if line.get("operation") == "enqueue" and (text := texts(line.get("content"))):
            yield Step("prompt", str(line.get("timestamp")), text)
        return
    if kind not in ("user", "assistant"):
        raise UnknownLineError
    content = line["message"]["content"]
    for block in () if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            _note_call(block, calls)
        elif block["type"] == "tool_result" and (call := calls.pop(block["tool_use_id"], None)):
            yield from _result(block, *call)
    if (text := texts(content)) and not (kind == "user" and any(map(line.get, _NOT_TYPED))):
        yield Step("prompt" if kind == "user" else "answer", str(line.get("uuid") or line.get("timestamp")), text)


def _note_call(block: Line, calls: dict[str, Any]) -> None:
    given = block["input"]
    if block["name"] in _SHELLS and not given.get("run_in_background"):
        calls[block["id"]] = ["command", given["command"][:_COMMAND_CHARACTERS]]
    elif block["name"] in _EDITORS:
        calls[block["id"]] = ["edit", given.get("file_path") or given["notebook_path"]]
    else:
        calls[block["id"]] = ["tool", block["name"]]
    if len(calls) > _MAX_OPEN_CALLS:
        del calls[next(iter(calls))]


def _result(block: Line, kind: Any, text: str) -> Iterator[Step]:
    """Yield nothing for an edit that did not apply, or a command that was interrupted."""
    output, name = texts(block.get("content")), block["tool_use_id"]
    if not block.get("is_error"):
        yield Step(kind, name, text, output * (kind == "command"))
    elif output.startswith(_REJECTED):
        words = output.partition(_USERS_WORDS)[2].strip()
        yield Step(kind, name, text, "" if words.startswith(_CLIENTS_WORDS) else words, is_rejected=True)
    elif kind == "command" and (code := _EXIT_CODE.match(output)):
        yield Step(kind, name, text, output, int(code[1]))


def rejections_in(data: bytes) -> list[Step]:
    """Return the calls in a part of a transcript that the user rejected with some words, since their last prompt."""
    calls: dict[str, Any] = {}
    found: list[Step] = []
    for line in data.splitlines():
        with suppress(*MALFORMED, UnknownLineError):
            for step in _steps(json.loads(line), calls):
                found = [] if step.kind == "prompt" else [*found, step] if step.is_rejected and step.output else found
    return found


READER = Reader(
    agents.CLAUDE, lambda: [Path(client_folders.claude(), "projects")], lambda line: (line.get("cwd") or "", ""), _steps
)
