"""Recall's quality and its true token counts, on question sets that are not part of the project.

DATA holds questions/SET/{pages,questions}.jsonl, vaults/*.tar.gz and o200k_base.tiktoken.gz.
"""

import argparse
import statistics
import sys
from pathlib import Path

from benchmarks import cases, data
from benchmarks.baseline import PlainBm25
from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import scratch
from tests.helpers import vaults_of
from vaultmem import Vault
from vaultmem.admin import bench
from vaultmem.api.full import Api
from vaultmem.mcp.server import preamble
from vaultmem.replies import recall as recall_replies
from vaultmem.results.pages import BenchResult
from vaultmem.settings import config
from vaultmem.settings.caller import Caller

_MODEL_GAINS = {"hit_at_5": 1.5, "evidence": 2.5}  # on LoCoMo
_UNRELATED_TOKENS = 300
_BUDGETS = (150, 500, 2000)
_SHARES = ("hit_at_1", "hit_at_5", "all_pages_at_5", "mrr", "evidence")


def asked(name: str, half: str) -> dict[str, list[bench.Case]]:
    """Return the half's questions by their vault."""
    rows, found = data.questions(name), {}
    for row in [row for row in rows if row["vault"] == cases.LESSONS[half]] or cases.half_of(rows, half):
        found.setdefault(row["vault"], []).append(bench.Case(row["question"], row["pages"], row.get("evidence", [])))
    return found


def hits(rankings: list[tuple[bench.Case, list[str]]]) -> dict[str, float]:
    def share(depth: int) -> float:
        return 100 * statistics.fmean(not {*case.pages}.isdisjoint(paths[:depth]) for case, paths in rankings)

    return {"hit_at_1": share(1), "hit_at_5": share(5)}


def by_plain_bm25(name: str, half: str) -> dict[str, float]:
    rankings = []
    for label, own in asked(name, half).items():
        plain = PlainBm25({row["path"]: row["text"] for row in data.pages(name) if row["vault"] == label})
        rankings += [(case, plain.ranked(case.question)) for case in own]
    return hits(rankings)


def by_vaultmem(roots: dict[str, Path], name: str, half: str) -> tuple[dict[str, float], dict[str, float]]:
    """Return the figures of recall and of search."""
    results: list[BenchResult] = []
    searched = []
    for label, own in asked(name, half).items():
        with Vault.init(roots[label]) as vault:
            assert not vault.index().failed
            start = preamble(vault.map())
            results.append(
                bench.bench(
                    vaults_of(Api(vault._pool, Caller("bench", counts_visits=False))),
                    own,
                    2000,
                    start,
                    data.true_count(),
                )
            )
            assert results[-1].longest_reply <= 2000
            searched += [(case, [hit.path for hit in vault.search(case.question, limit=5).results]) for case in own]

    def mean(field: str) -> float:
        return statistics.fmean([getattr(one, field) or 0 for one in results], [one.questions for one in results])

    sizes = {field: mean(field) for field in ("reply_tokens", "session_tokens", "wiki_tokens")}
    return {field: 100 * mean(field) for field in _SHARES} | sizes, hits(searched)


def measure(folder: Path, name: str, half: str, modes: list[str]) -> bool:
    roots, rows = data.question_vaults(folder, name), {"plain BM25": by_plain_bm25(name, half)}
    for mode in modes:
        config.set_user_key("semantic", mode == "model")
        rows[f"recall, {mode}"], rows[f"search, {mode}"] = by_vaultmem(roots, name, half)
    print(f"  {name}, {sum(map(len, asked(name, half).values()))} questions")
    met = []
    for what, figures in rows.items():
        least = {"hit_at_5": rows["plain BM25"]["hit_at_5"]}
        if (name, what) == ("locomo", "recall, model") and "words" in modes:
            least = {field: rows["recall, words"][field] + gain for field, gain in _MODEL_GAINS.items()}
        met.append(all(round(figures[field], 1) >= round(goal, 1) for field, goal in least.items()))
        told = "  ".join(f"{field} {value:.1f}" for field, value in figures.items() if value)
        print(f"    {what:<15}{told}{'  MISSED' * (not met[-1])}", flush=True)
    return all(met)


def unrelated_is_short(folder: Path, half: str, mode: str) -> bool:
    """Ask the vaults of lessons, docs and chats the everyday prompts of other projects."""
    config.set_user_key("semantic", mode == "model")
    means = {}
    for name in ("lessons", "docs", "locomo"):
        with Vault.init(data.question_vaults(folder, name)[next(iter(asked(name, half)))]) as vault:
            assert not vault.index().failed
            replies = [recall_replies.recall(vault.recall(case.text)) for case in cases.everyday(half)]
        means[name] = round(statistics.fmean(map(data.true_count(), replies)))
    met = max(means.values()) < _UNRELATED_TOKENS
    print(f"  tokens for an unrelated prompt, {mode}: {means}{'  MISSED' * (not met)}", flush=True)
    return met


def budgets_hold(folder: Path) -> bool:
    """Page titles stand in for questions on the real vaults."""
    config.set_user_key("semantic", False)
    queries = {
        root: [row["question"] for row in data.questions(name) if row["vault"] == label]
        for name in data.sets()
        for label, root in data.question_vaults(folder, name).items()
    }
    queries |= {root: sorted(page.stem for page in root.rglob("*.md")) for root in data.real_vaults(folder)}
    fullest = dict.fromkeys(_BUDGETS, 0)
    for root, questions in queries.items():
        with Vault.init(root) as vault:
            for question in questions:
                for budget in _BUDGETS:
                    size = data.true_count()(recall_replies.recall(vault.recall(question, budget=budget)))
                    fullest[budget] = max(fullest[budget], size)
    print(f"  the longest of {sum(map(len, queries.values())):,} replies, by budget: {fullest}")
    return all(size <= budget for budget, size in fullest.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["sets", "unrelated", "budgets"])
    parser.add_argument("--modes", nargs="+", default=["words", "model"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--half", choices=[REPORTING, TUNING], default=REPORTING)
    options = parser.parse_args()
    data.require()
    outcomes = []
    with scratch() as home:
        if "sets" in options.parts:
            outcomes += [measure(home, name, options.half, options.modes) for name in options.sets or data.sets()]
        if "unrelated" in options.parts:
            outcomes += [unrelated_is_short(home, options.half, mode) for mode in options.modes]
        if "budgets" in options.parts:
            outcomes.append(budgets_hold(home))
    sys.exit(not all(outcomes))
