"""Fit the weights in `vaultmem/recall/relevance.py` on the tuning halves, and print them."""

import random
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import cases, data, work
from benchmarks.cases import TUNING, Case
from benchmarks.common import scratch
from tests.helpers import ROOT, save, store_of
from vaultmem import Vault
from vaultmem.context.unasked import Moment, prompt_request, question_at
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import PROMPT, RECALL, Request
from vaultmem.recall.relevance import ESTIMATED
from vaultmem.settings import config
from vaultmem.store.sources import StoreSource

_SMALL_SIZES = (1, 3, 8, 20)  # pages
_PENALTY = 0.1
_REAL_WORK = "real-work"  # its labels are of whole transcripts, so it serves only to show when a fact is idle
_WORDS = ["bias", "specific", "known", "size", "held", "title", "fact"]
# Each estimate's signals without the model, and those that the model adds.
_SIGNALS = {
    "asked": ([*_WORDS, "question", "chat"], ["cosine", "median"]),
    "related": ([*_WORDS, "share"], ["cosine"]),
    "answers": ([*_WORDS, "share"], ["cosine"]),
    "fact": (["bias", "specific", "share", "lead"], ["cosine"]),
}
_WRONG_GUESS = 0.03  # for "related", the weight of a wrong page for a prompt that has a right one


class Sample(NamedTuple):
    vault: str
    case: Case
    signals: list[dict[str, float]]  # of its best candidates
    are_right: list[bool]


def tuning_vaults(folder: Path) -> Iterator[tuple[Path, list[Case], bool]]:
    """Yield each vault, its cases, and whether they suit the hooks. A question about a chat does not."""
    everyday, chance = cases.everyday(TUNING), random.Random(1)
    asked = {name: cases.half_of(data.questions(name), TUNING) for name in ("docs", "locomo", "cmrc")}
    corpus = tomllib.loads((ROOT / "tests/recall/corpus.toml").read_text(encoding="utf-8"))
    for path, text in corpus["pages"].items():
        save(folder / "corpus", path, text)
    own = [Case(row["text"], [row["page"]]) for row in corpus["question"]] + [
        Case(text, []) for text in corpus["unrelated"]
    ]
    large = [
        (cases.lessons(folder, TUNING), cases.prompts(TUNING, "symptom") + cases.prompts(TUNING, "task")),
        cases.one_line_facts(folder, TUNING),
        (folder / "corpus", own),
        (data.question_vaults(folder, "docs")["docs"], [Case(row["question"], row["pages"]) for row in asked["docs"]]),
    ]
    for number, (root, found) in enumerate(large):
        # The two in the middle are both shops.
        others = [
            case.text for _, own in (large[1:3] if number in (0, 3) else large[::3]) for case in own if case.right
        ]
        foreign = [Case(text, []) for text in chance.sample(others, 40)]
        pages = {
            page.relative_to(root).as_posix(): page.read_text(encoding="utf-8") for page in sorted(root.rglob("*.md"))
        }
        yield root, found + everyday + foreign, True
        for size in _SMALL_SIZES:
            answerable = sorted(
                path for path, text in pages.items() if any(_answers(case, path, text) for case in found)
            )
            chosen = chance.sample(answerable, min(size, len(answerable) // 2))
            for path in chosen:
                save(small := folder / f"{root.name}-{size}", path, pages[path])
            kept = [case for case in found if any(_answers(case, path, pages[path]) for path in chosen)]
            yield (
                small,
                kept
                + chance.sample(everyday, 25)
                + chance.sample(foreign, 8)
                + [case for case in found if not case.right][:8],
                True,
            )
    for root in [
        *(root for root, _ in large[:2]),
        *data.question_vaults(folder, "docs").values(),
        *data.question_vaults(folder, "locomo").values(),
    ]:
        shutil.copytree(root, folder / "mixed", ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    yield *work.facts_and_prompts(folder / _REAL_WORK), True
    yield folder / "mixed", large[0][1] + large[1][1] + everyday, True
    chinese = tomllib.loads((ROOT / "tests/recall/routines/routines_tuning.toml").read_text(encoding="utf-8"))[
        "prompts"
    ]
    unrelated = {
        "locomo": everyday[:60],
        "cmrc": [Case(row["text"], []) for row in chinese if not row["text"].isascii()],
    }
    for name, others in unrelated.items():
        for label, root in data.question_vaults(folder, name).items():
            found = [Case(row["question"], row["pages"]) for row in asked[name] if row["vault"] == label]
            yield root, found + others, False


def _answers(case: Case, path: str, text: str) -> bool:
    return any(right == path or f"^{right}" in text for right in case.right)


def _is_asked_by_topic(prompt: str) -> bool:
    question = question_at(Moment("prompt", [prompt]), "")
    return not isinstance(question, str) and question.policy.by_topic


def samples(folder: Path) -> dict[tuple[str, bool], list[Sample]]:
    found: dict[tuple[str, bool], list[Sample]] = {}
    for root, own, suits_hooks in tuning_vaults(folder):
        for semantic in (False, True):
            config.set_user_key("semantic", semantic)
            with Vault.init(root) as vault:
                assert not (indexed := vault.index()).failed, indexed.notes
                for case, model in ((case, model) for case in own for model in ("asked", "unasked")[: 1 + suits_hooks]):
                    if model == "unasked" and not _is_asked_by_topic(case.text):
                        continue
                    request = (
                        Request(case.text) if model == "asked" else prompt_request(case.text, "")._replace(clues=())
                    )
                    policy = RECALL if model == "asked" else PROMPT
                    result = retrieve([StoreSource(store_of(vault))], request, policy._replace(routine="ignore"))
                    if result.relevance and result.has_meaning == semantic:
                        best = result.nearest[:ESTIMATED]
                        # For recall, what counts is whether the question is about this vault at all.
                        are_right = [
                            bool(case.right) if model == "asked" else _answers(case, one.page.path, one.text)
                            for one in best
                        ]
                        signals = [result.relevance.signals(one, best) for one in best]
                        sample = Sample(root.name, case, signals, are_right)
                        found.setdefault((model, semantic), []).append(sample)
    return found


def fit(found: dict[tuple[str, bool], list[Sample]], estimate: str, *, semantic: bool) -> dict[str, float]:
    names = [name for group in _SIGNALS[estimate][: 1 + semantic] for name in group]
    rows = [
        (signals, is_right, _WRONG_GUESS if estimate == "related" and sample.case.right and not is_right else 1)
        for sample in found["asked" if estimate == "asked" else "unasked", semantic]
        for signals, is_right in [*zip(sample.signals, sample.are_right, strict=True)][
            : {"asked": 1, "fact": 2}.get(estimate)
        ]
        if (signals["fact"] if estimate == "fact" else sample.vault != _REAL_WORK)
    ]
    x = np.array([[signals[name] for name in names] for signals, _, _ in rows])
    y, counts = (np.array([row[column] for row in rows]) for column in (1, 2))
    weights = logistic(x, y, counts, _PENALTY)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def logistic(x: np.ndarray, y: np.ndarray, counts: np.ndarray, penalty: float) -> np.ndarray:
    """Logistic regression with a ridge penalty, by Newton's method."""
    weights, ridge = np.zeros(x.shape[1]), penalty * np.eye(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve(
            (x.T * (counts * p * (1 - p))) @ x + ridge, x.T @ (counts * (y - p)) - ridge @ weights
        )
    return weights


def table(found: dict[tuple[str, bool], list[Sample]]) -> dict[tuple[str, bool], dict[str, float]]:
    return {(name, semantic): fit(found, name, semantic=semantic) for name in _SIGNALS for semantic in (False, True)}


if __name__ == "__main__":
    data.require()
    with scratch() as home:
        print(table(samples(home)))
