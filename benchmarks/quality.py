"""Recall's quality and its true token counts, on question sets that are not part of the project.

DATA holds questions/SET/{pages,questions}.jsonl, vaults/*.tar.gz and o200k_base.tiktoken.gz.
"""

import argparse
import sys
from pathlib import Path

from benchmarks import data
from benchmarks.common import scratch
from vaultmem import Vault
from vaultmem.mcp.server import preamble
from vaultmem.ops import bench
from vaultmem.replies import recall as recall_replies
from vaultmem.results.pages import BenchResult
from vaultmem.settings import config
from vaultmem.settings.caller import Caller

# hit@5 and evidence, by default and with the semantic model
_GOALS = {"locomo": ((94, 89), (95, 91)), "docs": ((98, 0), (98, 0)), "cmrc": ((99, 0), (99, 0))}
_BUDGETS = (150, 500, 2000)


def measure(folder: Path, name: str, *, semantic: bool) -> bool:
    config.set_user_key("semantic", semantic)
    results: list[BenchResult] = []
    for label, root in data.question_vaults(folder, name).items():
        with Vault.init(root) as vault:
            vault.index()
            cases = bench.read_cases(data.questions_file(name), label, None)
            start = preamble(vault.map())
            results.append(bench.bench(vault._store, Caller("bench"), cases, 2000, start, data.true_count()))
            assert not results[-1].notes, results[-1].notes

    def mean(field: str) -> float:
        weighted = sum((getattr(result, field) or 0) * result.questions for result in results)
        return weighted / sum(result.questions for result in results)

    shares = "  ".join(
        f"{field} {100 * mean(field):.1f}" for field in ("hit_at_1", "hit_at_5", "all_pages_at_5", "mrr", "evidence")
    )
    hit, evidence = _GOALS.get(name, ((0, 0), (0, 0)))[semantic]
    longest = max(result.longest_reply for result in results)
    met = 100 * mean("hit_at_5") >= hit and 100 * mean("evidence") >= evidence and longest <= 2000
    sizes = "  ".join(f"{field} {mean(f'{field}_tokens'):.0f}" for field in ("reply", "session", "wiki"))
    print(f"  {name:<7}{'semantic' if semantic else 'default':<9}{shares}  {sizes}{'  MISSED' * (not met)}", flush=True)
    return met


def budgets_hold(folder: Path) -> bool:
    """Page titles stand in for questions on the real vaults."""
    config.set_user_key("semantic", False)
    asked = {
        root: [row["question"] for row in data.questions(name) if row["vault"] == label]
        for name in data.sets()
        for label, root in data.question_vaults(folder, name).items()
    }
    asked |= {root: sorted(page.stem for page in root.rglob("*.md")) for root in data.real_vaults(folder)}
    fullest = dict.fromkeys(_BUDGETS, 0)
    for root, questions in asked.items():
        with Vault.init(root) as vault:
            for question in questions:
                for budget in _BUDGETS:
                    size = data.true_count()(recall_replies.recall(vault.recall(question, budget=budget)))
                    fullest[budget] = max(fullest[budget], size)
    print(f"  the longest of {sum(map(len, asked.values())):,} replies, by budget: {fullest}")
    return all(size <= budget for budget, size in fullest.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["default", "semantic", "budgets"])
    parser.add_argument("--sets", nargs="+")
    options = parser.parse_args()
    data.require()
    with scratch() as home:
        modes = [part == "semantic" for part in options.parts if part != "budgets"]
        outcomes = [measure(home, name, semantic=mode) for mode in modes for name in options.sets or data.sets()]
        outcomes += [budgets_hold(home)] if "budgets" in options.parts else []
    sys.exit(not all(outcomes))
