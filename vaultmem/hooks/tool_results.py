"""What a tool call did: which files it read or edited, or which command it ran and whether that failed."""

import json
import os
import re
from functools import lru_cache

from vaultmem.base.regex import lazy
from vaultmem.hooks.event import Event

SHELLS = ("Bash", "PowerShell")
READERS = "cat head tail sed nl less more bat awk grep rg Get-Content"

_TRANSCRIPT_TAIL = 200_000
# Commands that only inspect. Their failure teaches nothing.
_READ_ONLY = """cd ls ll dir pwd echo printf cat head tail less wc grep egrep rg ag find fd tree sed awk sort uniq cut
    tr tee which type file stat du df date env export source . sleep true false test [ diff jq nl mkdir touch xargs"""
_GIT_READ_ONLY = "status diff log show branch blame grep ls-files rev-parse add remote"
_WRAPPERS = ("sudo", "time", "env", "npx", "uvx", "exec", "timeout")
_FAILED = lazy(
    r"^(?:FAIL(?:ED)?\b|Traceback \(most|(?:[\w.]*Error|error|ERROR|fatal|panic)(?:\[\w+\]| TS\d+)?:|npm (?:ERR!|error)"
    r"|make.*\*\*\*|--- FAIL|BUILD FAIL|Exit code:? [1-9])|\b[1-9]\d* (?:failed|failing|errors?)\b|: error\b"
    r"|: command not found|: No such file or directory",
    re.M,
)


def edited_files(event: Event) -> list[str]:
    tool, command = event.text("tool_name"), event.text("tool_input", "command")
    if event.name != "PostToolUse":
        return []
    if tool == "apply_patch" or (tool in SHELLS and "*** Begin Patch" in command):
        lines = command.split("\n")
        return [line.partition(" File: ")[2].strip() for line in lines if line.startswith("*** ") and " File: " in line]
    if tool in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
        return [event.text("tool_input", "file_path") or event.text("tool_input", "notebook_path")]
    return []


def touched_files(event: Event) -> list[str]:
    """Return the files that the call read or edited."""
    tool, command = event.text("tool_name"), event.text("tool_input", "command")
    if event.name != "PostToolUse":
        return []
    if tool == "Read":
        return [event.text("tool_input", "file_path")]
    if (edited := edited_files(event)) or tool not in SHELLS or not any(name in command for name in READERS.split()):
        return edited
    from vaultmem.hooks.shell_reads import files_read_by

    return files_read_by(command, event.folder)


def failure_output(event: Event) -> str:
    """Return the output of a command that failed, or that may have. Empty for any other call."""
    if event.text("tool_name") not in SHELLS or event.fields.get("is_interrupt"):
        return ""
    if event.name == "PostToolUseFailure":
        return event.text("error")
    output, code = _outcome(event)
    # What a command that only reads prints may look like an error, and be none.
    runs = command_words(event.text("tool_input", "command"))[:1] not in ([], ["vaultmem"])
    return output if code or (runs and (code is None or has_failed(event))) else ""


def command_words(command: str) -> list[str]:
    """Return its words without flags, redirections and read-only parts, so that a rerun has the same words."""
    words: list[str] = []
    for separator in ("&&", "||", "|", "\n"):
        command = command[:2000].replace(separator, ";")
    for part in command.split(";"):
        own = [word.strip("()") for word in part.split()]
        own = own[: next((n for n, word in enumerate(own) if word.lstrip("12&")[:1] in ("<", ">")), None)]
        own = [word for word in own if not word.startswith("-")]
        while own and (own[0] in _WRAPPERS or "=" in own[0] or own[0].isdigit()):
            del own[0]
        program = os.path.basename(own[0]) if own else "true"
        if program not in _READ_ONLY.split() and not (
            program == "git" and set(own[1:2]) <= set(_GIT_READ_ONLY.split())
        ):
            words += [program, *own[1:]]
        if "<<" in part:  # the rest is a document
            break
    return words


def has_failed(event: Event) -> bool:
    if event.name == "PostToolUseFailure":
        return True
    output, code = _outcome(event)
    # A pipe hides the exit code of all but its last command.
    unsure = code is None or "|" in event.text("tool_input", "command")
    return bool(code) or (unsure and bool(_FAILED.search(f"{output[:500]}\n{output[-4000:]}")))


@lru_cache(1)
def _outcome(event: Event) -> tuple[str, int | None]:
    """Return a command's output, and its exit code if that is known."""
    if isinstance(event.fields.get("tool_response"), str):  # Codex, which sends no exit code
        return event.text("tool_response"), _exit_code_in_transcript(event)
    return f"{event.text('tool_response', 'stdout')}\n{event.text('tool_response', 'stderr')}", 0


def _exit_code_in_transcript(event: Event) -> int | None:
    call = event.text("tool_use_id")
    try:
        with open(event.text("transcript_path"), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TRANSCRIPT_TAIL))
            for line in reversed(file.read().split(b"\n")):
                if call.encode() in line and b'"CommandExecution"' in line:
                    item = json.loads(line)["payload"]["item"]
                    if item["id"] == call:
                        return int(item["exit_code"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None
