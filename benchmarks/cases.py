"""Vaults and cases for the hooks and for fitting. Each set has a tuning half and a reporting half."""

import gzip
import json
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks import data
from tests.helpers import save
from vaultmem.text import facts

TUNING, REPORTING = "tuning", "reporting"
LESSONS = {TUNING: "compound", REPORTING: "plate"}


class Case(NamedTuple):
    text: str
    right: list[str]  # any of these in the answer makes it right; none for a case that should get nothing


def half_of(rows: list, half: str) -> list:
    return rows[half == REPORTING :: 2]


def _rows(name: str) -> list[dict]:
    file = data.DATA / "questions" / "lessons" / name
    return list(
        map(
            json.loads, (gzip.decompress(file.read_bytes()) if name.endswith(".gz") else file.read_bytes()).splitlines()
        )
    )


def lessons(folder: Path, half: str, *, whole: bool = False) -> Path:
    """Write one project's lessons. Unless `whole`, their symptoms are cut out, since they are the questions."""
    root = folder / f"{LESSONS[half]}{'-whole' * whole}"
    for row in _rows("whole-pages.jsonl.gz" if whole else "pages.jsonl"):
        if row["vault"] == LESSONS[half]:
            save(root, row["path"], row["text"])
    return root


def prompts(half: str, kind: str) -> list[Case]:
    rows = _rows("questions.jsonl")
    return [Case(row["question"], row["pages"]) for row in rows if (row["vault"], row["kind"]) == (LESSONS[half], kind)]


def tasks_by_day(half: str) -> list[tuple[dict[str, str], list[Case]]]:
    """List for each day the lessons that are new since the last one, and its tasks."""
    tasks = [row for row in _rows("questions.jsonl") if (row["vault"], row["kind"]) == (LESSONS[half], "task")]
    pages = [row for row in _rows("pages.jsonl") if row["vault"] == LESSONS[half] and row["day"]]
    return [
        (
            {row["path"]: row["text"] for row in pages if last <= row["day"] < day},
            [Case(row["question"], row["pages"]) for row in tasks if row["day"] == day],
        )
        for last, day in pairwise(["", *sorted({row["day"] for row in tasks})])
    ]


def errors(half: str) -> list[Case]:
    return [Case(row["output"], row["pages"]) for row in _rows("errors.jsonl") if row["vault"] == LESSONS[half]]


def everyday(half: str) -> list[Case]:
    return [Case(row["prompt"], []) for row in half_of(_rows("everyday-prompts.jsonl"), half)]


def one_line_facts(folder: Path, half: str) -> tuple[Path, list[Case]]:
    """Write 100 facts as `remember` does. Also returns the prompts, each with its fact's id or with none."""
    root = folder / f"facts-{half}"
    given = tomllib.loads((Path(__file__).parent / "facts" / f"{half}.toml").read_text(encoding="utf-8"))
    cases = [Case(prompt, []) for prompt in given.pop("unrelated")]
    for entity, rows in given.items():
        lines = []
        for text, _, asked in (row.partition(" <- ") for row in rows):
            lines.append(facts.line(text, None, "", fact_id := facts.id_for(text, "")))
            cases += [Case(prompt, [fact_id]) for prompt in asked.split(" | ") if prompt]
        save(root, f"entities/{entity}.md", "---\ntype: entity\n---\n## Facts\n" + "\n".join(lines) + "\n")
    return root, cases
