"""Recall as of a date, at 10,000 pages with a year of history, against a full index and a normal recall."""

import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.common import Prose, milliseconds, report, scratch
from tests.helpers import git
from vaultmem import Vault

_PAGES, _DAYS, _EDITS_A_DAY, _QUESTIONS = 10_000, 365, 20, 40


def make_history(root: Path, prose: Prose) -> None:
    """Commit all pages a year ago, and rewrite some of them each day, one in each commit."""
    paths = [f"area{number % 20}/{prose.name(number)}.md" for number in range(_PAGES)]
    commits = [(0, paths)] + [
        (day, [prose.chance.choice(paths)]) for day in range(1, _DAYS) for _ in range(_EDITS_A_DAY)
    ]
    stream = []
    for day, changed in commits:
        moment = int(time.time()) - (_DAYS - day) * 86400
        stream.append(f"commit refs/heads/main\ncommitter Bench <bench@example.com> {moment} +0000\ndata 4\nEdit\n")
        for path, text in ((path, prose.page("Home")) for path in changed):
            stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    git(root.parent, "init", "-q", "-b", "main", root)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    git(root, "checkout", "-q", "main")


def main() -> bool:
    prose, met = Prose(), True
    with scratch() as folder:
        make_history(root := folder / "vault", prose)
        with Vault.init(root) as vault:
            full = milliseconds(vault.index, rebuild=True)
            questions = [prose.words(6) for _ in range(_QUESTIONS)]
            for days in (360, 180, 7):
                day = date.today() - timedelta(days)
                first = milliseconds(vault.recall, questions[0], as_of=day)
                met &= report(f"first, {days} days ago", [first], [full], 1, "full index")
                pairs = [
                    (milliseconds(vault.recall, text, as_of=day), milliseconds(vault.recall, text))
                    for text in questions
                ]
                met &= report("later, of that day", *map(list, zip(*pairs, strict=True)), 2, "recall")
    return met


if __name__ == "__main__":
    sys.exit(not main())
