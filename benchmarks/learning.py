"""Which of the user's words get the line that asks to store them, and how large the digest of past sessions is."""

import argparse
import json
import os
import sys
import tarfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import scratch
from benchmarks.work import SOURCE
from tests.helpers import git, invoke, save
from tests.hooks.scene import InProcessClient
from vaultmem import Vault

_EARLIER, _ROOT = 136, "/home/dev/project"
_LEAST_FOUND, _MOST_OTHERS, _MOST_TOKENS = 0.8, 0.1, 500


def transcripts() -> dict[int, str]:
    with tarfile.open(SOURCE / "sessions.tar.gz") as archive:
        return {int(Path(one.name).stem): archive.extractfile(one).read().decode() for one in archive if one.isfile()}


def answers(client: InProcessClient, text: str, home: Path) -> Iterator[tuple[int, str]]:
    """Yield the number of each line that the user typed, with what the hook says to it."""
    lines = text.splitlines()
    for number, line in enumerate(map(json.loads, lines), 1):
        if line["type"] in ("system", "assistant") or line.get("isMeta") or line.get("isCompactSummary"):
            continue
        content = line["message"]["content"] if "message" in line else line["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        typed = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if any(block.get("is_error") and "the user said:\n" in str(block["content"]) for block in blocks):
            file = save(home, "so-far.jsonl", "\n".join(lines[:number]))
            yield number, str(client.send("PreToolUse", tool_name="Grep", transcript_path=str(file)))
        elif typed and not typed.startswith(("<", "[Request interrupted")):
            yield number, client.ask(typed)


def main(half: str) -> bool:
    lasting = set(Path(__file__).with_name("labelled").joinpath("lasting.txt").read_text(encoding="utf-8").split())
    with scratch() as home, Vault.init(home / "vault") as vault:
        git(home, "init", "-q", project := home / "project")
        os.chdir(project)
        counts = Counter()
        for number, text in transcripts().items():
            if number <= _EARLIER:
                save(home, f".claude/projects/p/{number}.jsonl", text.replace(_ROOT, str(project)))
            if (number > _EARLIER and number % 2 == 1) == (half == REPORTING):
                said = answers(InProcessClient(vault, project, str(number)), text, home)
                counts.update((f"{number}:{line}" in lasting, "`remember` it" in told) for line, told in said)
        size = data.true_count()(invoke("import", "--sessions", "--digest").stdout) / _EARLIER
    (found, corrections), (others, rest) = (
        (counts[y, True], counts[y, True] + counts[y, False]) for y in (True, False)
    )
    met = found >= _LEAST_FOUND * corrections and others <= _MOST_OTHERS * rest and size <= _MOST_TOKENS
    print(f"  the line: {found} of {corrections} lasting corrections, and {others} of {rest} other prompts")
    print(f"  the digest: {size:.0f} tokens for each transcript{'  MISSED' * (not met)}")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=[REPORTING, TUNING], default=REPORTING)
    data.require()
    sys.exit(not main(parser.parse_args().half))
