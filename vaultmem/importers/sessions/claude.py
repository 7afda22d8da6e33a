"""Claude Code's transcripts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vaultmem.base import agents, client_folders
from vaultmem.importers.sessions.steps import Line, Reader, Step, UnknownLineError, texts

_BOOKKEEPING = frozenset(
    {"attachment", "system", "summary", "progress", "queue-operation", "last-prompt", "tools-used", "call-started"}
    | {"api-request", "api-request-route", "api-request-shape", "api-request-blob", "atis-latch", "cost-state"}
    | {"file-history-snapshot", "custom-title", "ai-title", "permission-mode"}
)
_SHELLS, _EDITORS = ("Bash", "PowerShell"), ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d+)")
_MAX_OPEN_CALLS, _COMMAND_CHARACTERS = 50, 2000


def _steps(line: Line, calls: dict[str, Any]) -> Iterator[Step]:
    if (kind := line.get("type")) in _BOOKKEEPING:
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
    if len(calls) > _MAX_OPEN_CALLS:
        del calls[next(iter(calls))]


def _result(block: Line, kind: Any, text: str) -> Iterator[Step]:
    """Yield nothing for an edit that did not apply, or a command that was refused or interrupted."""
    output = texts(block.get("content"))
    if not block.get("is_error"):
        yield Step(kind, block["tool_use_id"], text, output)
    elif kind == "command" and (code := _EXIT_CODE.match(output)):
        yield Step(kind, block["tool_use_id"], text, output, int(code[1]))


READER = Reader(
    agents.CLAUDE, lambda: [Path(client_folders.claude(), "projects")], lambda line: (line.get("cwd") or "", ""), _steps
)
