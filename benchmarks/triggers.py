"""Whether the hook stops the labelled commands and edits, and only those. They are matched as text, and never run."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import cases, data
from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import scratch, serving_hooks
from tests.helpers import PROGRAM, git
from vaultmem import Vault

_ROOT = "/home/dev/project"  # as the data has it
_PRECISION, _RECALL = 0.98, 0.95
_FIELDS = ("before", "before_edit", "unless", "on_branch")


def is_stopped(row: dict, project: Path, number: int) -> bool:
    tool, given = (
        ("Bash", {"command": row["command"].replace(_ROOT, str(project))})
        if "command" in row
        else ("Edit", {"file_path": str(project / row["path"])})
    )
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
    payload = json.dumps(event | {"session_id": str(number), "cwd": str(project)}).encode()
    done = subprocess.run([PROGRAM, "hook"], input=payload, capture_output=True)
    assert not done.stderr, done.stderr
    return b'"deny"' in done.stdout


def measure(folder: Path, half: str) -> bool:
    lines = (data.DATA / "commands" / "labelled.jsonl").read_bytes().splitlines()
    rows, project, stopped = cases.half_of([*map(json.loads, lines)], half), folder / "project", []
    git(folder, "init", "-q", project)
    with Vault.init(folder / "vault") as vault, serving_hooks(vault.path, with_model=False):
        for number, row in enumerate(rows):
            os.environ["VAULTMEM_PROJECT"] = f"row-{number}"
            with Vault(vault.path) as own:
                own.remember("Think twice", **{name: row.get(name, ()) for name in _FIELDS})
            stopped.append(is_stopped(row, project, number))
    for row, was_stopped in zip(rows, stopped, strict=True):
        if was_stopped != row["stop"] and half == TUNING:
            print(f"  wrong: {row}")
    right = sum(was_stopped and row["stop"] for row, was_stopped in zip(rows, stopped, strict=True))
    precision, recall = right / sum(stopped), right / sum(row["stop"] for row in rows)
    met = precision >= _PRECISION and recall >= _RECALL
    print(f"  {len(rows)} rows: precision {precision:.1%}, recall {recall:.1%}{'  MISSED' * (not met)}")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=[REPORTING, TUNING], default=REPORTING)
    data.require()
    with scratch() as home:
        sys.exit(not measure(home, parser.parse_args().half))
