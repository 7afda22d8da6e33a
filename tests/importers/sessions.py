"""Transcripts: the clients' own, and short ones in Claude Code's form."""

import json
import os
from pathlib import Path

from tests.helpers import save

SAMPLES = {
    name: Path(__file__).with_name("transcripts") / f"{file}.jsonl"
    for name, file in (("claude", "claude-code"), ("codex", "codex"))
}
PLACES = {"claude": ".claude/projects/-any/a.jsonl", "codex": ".codex/sessions/2026/12/26/rollout-a.jsonl"}


def sample(client, project):
    return SAMPLES[client].read_bytes().replace(b"/home/dev/shop", os.fsencode(project))


def ran(command, output="", code=0):
    return "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, bool(code)


def rejected(command, words="", tool="Bash"):
    said = f"To tell you how to proceed, the user said:\n{words}" if words else "STOP what you are doing."
    return tool, {"command": command}, f"The user doesn't want to proceed with this tool use. {said}", True


def edited(path, is_error=False):
    return "Edit", {"file_path": str(path)}, "", is_error


def lines(project, *steps, day="2026-01-02", **fields):
    """A text is a prompt, and anything else a call with its result."""
    rows = []
    for step in steps:
        name = os.urandom(8).hex()
        common = {"uuid": name, "cwd": str(project), "sessionId": "s", "timestamp": f"{day}T10:00:00Z", **fields}
        if isinstance(step, str):
            rows.append(common | {"type": "user", "message": {"content": step}})
            continue
        tool, given, output, is_error = step
        call = {"type": "tool_use", "id": name, "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": is_error}
        rows += [
            common | {"type": kind, "message": {"content": [one]}}
            for kind, one in (("assistant", call), ("user", result))
        ]
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def session(home, project, *steps, **options):
    return save(home, f".claude/projects/-any/{os.urandom(4).hex()}.jsonl", lines(project, *steps, **options))
