"""Real transcripts, replayed through the hooks: was each memory there in time, and how much else came?

The replay and its score are `real-work/replay.py` in `DATA`. This script gives it one half of the transcripts.
"""

import argparse
import compileall
import json
import os
import runpy
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks import data
from benchmarks.cases import REPORTING, TUNING, Case
from benchmarks.common import scratch
from tests.helpers import PROGRAM, ROOT, save
from vaultmem.text import facts, names

SOURCE = data.DATA / "real-work"
# With the model: the least share in time, and the most of each count for one transcript.
_IN_TIME, _MOST = 0.8, {"noise": 2, "stops": 4, "contradiction marks": 0.2, "characters": 6000}


def with_labels_of(folder: Path, half: str) -> Path:
    """Make a copy of the data whose labels are those of every second transcript."""
    folder.mkdir()
    for name in ("memories.jsonl", "filler.jsonl", "sessions.tar.gz"):
        (folder / name).symlink_to(SOURCE / name)
    lines = (SOURCE / "labels.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)
    own = (line for line in lines if json.loads(line)["session"] % 2 == (half == REPORTING))
    (folder / "labels.jsonl").write_text("".join(own), encoding="utf-8")
    return folder


def facts_and_prompts(root: Path) -> tuple[Path, list[Case]]:
    """Write all the facts. Also returns the tuning half's prompts, each with the facts that its transcript welcomes."""
    replay = runpy.run_path(str(SOURCE / "replay.py"))
    memories, filler, labels = (
        replay["rows"]((SOURCE / f"{name}.jsonl").read_text("utf-8")) for name in ("memories", "filler", "labels")
    )
    pages = defaultdict(list)
    for row in memories + filler:
        pages[names.portable(row["entity"].lower())].append(facts.line(row["fact"], None, "", _id_of(row)))
    for entity, lines in pages.items():
        save(root, f"entities/{entity}.md", "---\ntype: entity\n---\n## Facts\n" + "\n".join(lines) + "\n")
    ids = {row["id"]: _id_of(row) for row in memories}
    return root, [
        Case(payload["prompt"], [ids[label["memory"]] for label in labels if label["session"] == number])
        for number, text in replay["later_sessions"](SOURCE).items()
        for _, moment, payload in (replay["events"](replay["rows"](text)) if number % 2 == 0 else ())
        if moment == "prompt" and payload
    ]


def _id_of(row: dict) -> str:
    return facts.id_for(row["fact"], "")


def measure(home: Path, half: str, log: str | None) -> bool:
    replay, folder, met = runpy.run_path(str(SOURCE / "replay.py")), with_labels_of(home / "data", half), True
    os.environ["PATH"] = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    for semantic in (False, True):
        counts = replay["measure"](folder, model=semantic, log=log)
        is_quiet = all(counts[name] <= most * counts["sessions"] for name, most in _MOST.items())
        met = not semantic or (is_quiet and counts["in time"] >= _IN_TIME * counts["needed"])
        label = f"{'model' if semantic else 'words'}, {counts['sessions']} transcripts"
        print(f"  {label}: {replay['summary'](counts)}{'  MISSED' * (not met)}", flush=True)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=[REPORTING, TUNING], default=REPORTING)
    parser.add_argument("--log", help="a file for all that was given with the model")
    options = parser.parse_args()
    data.require()
    compileall.compile_dir(ROOT / "vaultmem", quiet=1)
    with scratch() as home:
        sys.exit(not measure(home, options.half, options.log))
