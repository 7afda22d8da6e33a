"""Real consecutive edits, replayed as concurrent ones: the merge against git's, and against the author's own result."""

import gzip
import json
import sys
from collections import Counter

from benchmarks import data
from benchmarks.common import scratch
from tests.merge.oracle import git_merge
from vaultmem.merge.pages import merge_bytes


def outcome(case: dict[str, str], expected: bytes | None) -> str:
    merged, collisions = merge_bytes(*(case[version].encode() for version in ("base", "a", "b")))
    if collisions:
        return "flagged"
    return "same" if merged == expected else "silently different"


def report(title: str, outcomes: list[str]) -> Counter[str]:
    counts = Counter(outcomes)
    shares = (f"{counts[name]} {name} ({counts[name] / len(outcomes):.1%})" for name in sorted(counts))
    print(f"  {title:<44}{len(outcomes):4} cases: {', '.join(shares)}")
    return counts


def main() -> bool:
    with gzip.open(data.DATA / "replays.jsonl.gz") as rows:
        cases = [json.loads(row) for row in rows]
    with scratch() as folder:
        by_line = [
            outcome(case, git_merge(folder, *(case[version].encode() for version in ("base", "a", "b"))))
            for case in cases
            if case["kind"] == "line"
        ]
    by_word = [outcome(case, case["result"].encode()) for case in cases if case["kind"] == "word"]
    line = report("git merges them; against git", by_line)
    word = report("git stops; against the author", by_word)
    report("  the tuning half", by_word[::2])
    report("  the held-out half", by_word[1::2])
    is_gits = not line["silently different"] and line["flagged"] <= len(by_line) / 500
    return is_gits and word["same"] >= 0.55 * len(by_word)


if __name__ == "__main__":
    data.require()
    sys.exit(not main())
