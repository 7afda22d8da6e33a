"""Real consecutive edits, replayed as concurrent ones on two laptops of one vault, and merged by one real sync."""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks import data
from benchmarks.common import milliseconds, scratch
from tests.helpers import files, git, run, save
from tests.merge.oracle import git_merge
from vaultmem.settings import config
from vaultmem.text import secrets


def sync(vault: Path) -> dict:
    done = run("--vault", vault, "sync", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert not result["held"], result["held"]
    return result


def replay(folder: Path, cases: dict[str, dict[str, str]]) -> tuple[dict[str, bytes], list[str]]:
    """Return the pages that both laptops end with, and those that have a conflict."""
    a, b = folder / "ash", folder / "elm"
    examples = {found.fingerprint for case in cases.values() for text in case.values() for found in secrets.find(text)}
    config.set_user_key("secrets.allow", sorted(examples))
    git(folder, "init", "-q", "--bare", "remote.git")
    for path, case in cases.items():
        save(a, path, case["base"])
    run("init", a)
    run("--vault", a, "remote", folder / "remote.git")
    sync(a)
    run("clone", folder / "remote.git", b)
    for path, case in cases.items():
        save(a, path, case["a"])
        save(b, path, case["b"])
    sync(a)
    print(f"  The sync that merges {len(cases):,} pages takes {milliseconds(sync, b) / 1000:.1f} s.")
    conflicts = sync(a)["conflicts"]
    assert files(a) == files(b)
    return {path: text for path, text in files(a).items() if path.endswith(".md")}, conflicts


def report(title: str, outcomes: list[str]) -> Counter[str]:
    counts = Counter(outcomes)
    shares = (f"{counts[name]} {name} ({counts[name] / len(outcomes):.1%})" for name in sorted(counts))
    print(f"  {title:<44}{len(outcomes):4} cases: {', '.join(shares)}")
    return counts


def main() -> bool:
    with gzip.open(data.DATA / "replays.jsonl.gz") as rows:
        cases = {f"Page {number}.md": json.loads(row) for number, row in enumerate(rows)}
    outcomes: dict[str, list[str]] = {"line": [], "word": []}
    with scratch() as folder:
        pages, conflicts = replay(folder, cases)
        for path, case in cases.items():
            versions = (case[version].encode() for version in ("base", "a", "b"))
            expected = git_merge(folder, *versions) if case["kind"] == "line" else case["result"].encode()
            outcome = "same" if pages.get(path) == expected else "silently different"
            outcomes[case["kind"]].append("flagged" if path in conflicts else outcome)
    line = report("git merges them; against git", outcomes["line"])
    word = report("git stops; against the author", outcomes["word"])
    report("  the tuning half", outcomes["word"][::2])
    report("  the held-out half", outcomes["word"][1::2])
    print(f"  Pages lost: {len(cases.keys() - pages.keys())}. Pages added: {len(pages.keys() - cases.keys())}.")
    return pages.keys() == cases.keys() and line["same"] == line.total() and word["same"] >= 0.55 * word.total()


if __name__ == "__main__":
    data.require()
    sys.exit(not main())
