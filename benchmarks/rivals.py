"""How often `remember` points out a fact that the new one contradicts or repeats, and how often another.

With --fit, it prints the weights for `vaultmem/facts/rival_score.py`, fitted on the tuning half.
"""

import csv
import os
import sys
import tomllib
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import scratch
from benchmarks.fit import logistic
from tests.helpers import store_of
from vaultmem import Vault
from vaultmem.facts import rival_score, rivals
from vaultmem.facts.rival_score import Statement
from vaultmem.settings import config

_HERE = Path(__file__).parent
_PENALTY, _UNRELATED_WEIGHT = 0.3, 0.5
_RELATED_SHOWN = 0.16  # of the tuning half; the goal is a fifth at most

Pair = tuple[str, Statement, Statement]


def labelled(half: str) -> list[Pair]:
    with (_HERE / "labelled" / f"rivals-{half}.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
    return [(row[0], Statement(*row[1:3]), Statement(*row[3:5])) for row in rows]


def one_project(half: str) -> list[Statement]:
    """Return 100 facts that all hold together."""
    given = tomllib.loads((_HERE / "facts" / f"{half}.toml").read_text(encoding="utf-8"))
    del given["unrelated"]
    return [Statement(entity, row.partition(" <- ")[0]) for entity, rows in given.items() for row in rows]


def fit(vault: Vault) -> dict[str, float]:
    pairs = labelled(TUNING) + [("unrelated", *pair) for pair in combinations(one_project(TUNING), 2)]
    cosines = rivals.cosines_of(store_of(vault), [one for pair in pairs for one in pair[1:]], 600)
    signals = [(label, rival_score.signals(*pair, cosines(*pair))) for label, *pair in pairs]
    names = list(max((found for _, found in signals), key=len))
    rows = [(label, found) for label, found in signals if len(found) == len(names)]
    x = np.array([[found[name] for name in names] for _, found in rows])
    labels = np.array([label for label, _ in rows])
    counts = np.where(labels == "unrelated", _UNRELATED_WEIGHT, 1)
    weights = logistic(x, np.isin(labels, ["contradicts", "repeats"]), counts, _PENALTY)
    related = sum(label == "related" and len(found) in (0, len(names)) for label, found in signals)
    weights[0] -= np.sort((x @ weights)[labels == "related"])[::-1][int(_RELATED_SHOWN * related)]
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def measure(vault: Vault, half: str) -> bool:
    shown: dict[str, list[bool]] = {"contradicts": [], "repeats": [], "related": []}
    for number, (label, old, new) in enumerate(labelled(half)):
        os.environ["VAULTMEM_PROJECT"] = f"{half}-{number}"
        first, second = vault.remember(*old), vault.remember(*new)
        shown[label].append(second.outcome == "known" or first.id in [found.id for found in second.similar])
    os.environ["VAULTMEM_PROJECT"] = half
    hinted = [bool(vault.remember(*fact).similar) for fact in one_project(half)]
    found, related = np.mean(shown["contradicts"] + shown["repeats"]), np.mean(shown["related"])
    met = found >= 5 / 6 and related <= 1 / 5
    print(
        f"    {half:<10} rivals {found:.1%} (contradictions {np.mean(shown['contradicts']):.1%}, "
        f"repeats {np.mean(shown['repeats']):.1%})   related {related:.1%}   "
        f"a hint for {sum(hinted)} of {len(hinted)} facts that all hold{'' if met else '   MISSED'}"
    )
    return met


def main() -> bool:
    met = True
    with scratch() as folder:
        for semantic in (False, True):
            config.set_user_key("semantic", semantic)
            print("  with the model" if semantic else "  by words")
            with Vault.init(folder / f"vault-{semantic}") as vault:
                assert not (indexed := vault.index()).failed, indexed.notes
                if "--fit" in sys.argv:
                    print(fit(vault))
                else:
                    measure(vault, TUNING)
                    met &= measure(vault, REPORTING)
    return met


if __name__ == "__main__":
    sys.exit(not main())
