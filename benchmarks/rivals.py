"""How often `remember` points out a fact that the new one contradicts or repeats, and what `consolidate` marks.

With --fit, it prints the weights for `vaultmem/facts/rival_score.py`, fitted on the tuning half.
With --tuning, it measures that half.
"""

import csv
import json
import os
import sys
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.cases import REPORTING, TUNING, half_of
from benchmarks.common import scratch
from benchmarks.fit import logistic
from tests.helpers import store_of
from vaultmem import Vault
from vaultmem.facts import duplicates, rival_score, rivals
from vaultmem.facts.rival_score import Statement
from vaultmem.index import analysis
from vaultmem.index.catalog import FactRow
from vaultmem.settings import config

_HERE = Path(__file__).parent
_PENALTY = 0.3
_UNRELATED = 0.3  # the weight of such a pair; they are so many that they would drown the rivals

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


def real_project(half: str) -> list[Statement]:
    """Return half of a real project's facts, which all hold too. There are none without `DATA`."""
    files = [file for name in ("memories", "filler") for file in data.DATA.glob(f"real-work/{name}.jsonl")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    return [Statement(row["entity"], row["fact"]) for row in half_of(rows, half)]


def _compared(statements: list[Statement]) -> list[Pair]:
    """Return the pairs that a vault of these facts would compare."""
    rows = [
        FactRow(entity, entity, "", "", text, analysis.term_line(f"{entity} {text}")) for entity, text in statements
    ]
    pairs = rivals.candidate_pairs(rows)
    return [("unrelated", Statement(a.entity, a.words), Statement(b.entity, b.words)) for a, b in pairs]


def fit(vault: Vault) -> dict[str, float]:
    pairs = labelled(TUNING) + [pair for own in (one_project, real_project) for pair in _compared(own(TUNING))]
    cosines = rivals.cosines_of(store_of(vault), [one for pair in pairs for one in pair[1:]], 600)
    signals = [(label, rival_score.signals(*pair, cosines(*pair))) for label, *pair in pairs]
    names = list(max((found for _, found in signals), key=len))
    rows = [(label, found) for label, found in signals if len(found) == len(names)]
    x = np.array([[found[name] for name in names] for _, found in rows])
    labels = np.array([label for label, _ in rows])
    weights = logistic(
        x, np.isin(labels, ["contradicts", "repeats"]), np.where(labels == "unrelated", _UNRELATED, 1), _PENALTY
    )
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def measure(vault: Vault, half: str) -> bool:
    shown: dict[str, list[bool]] = {"contradicts": [], "repeats": [], "related": []}
    kinds = {}
    for number, (label, old, new) in enumerate(labelled(half)):
        kinds[f"{half}-{number}"] = label
        os.environ["VAULTMEM_PROJECT"] = f"{half}-{number}"
        first, second = vault.remember(*old), vault.remember(*new)
        shown[label].append(second.outcome == "known" or first.id in [found.id for found in second.similar])
    os.environ["VAULTMEM_PROJECT"] = half
    holding = one_project(half) + real_project(half)
    hinted = [bool(vault.remember(*fact).similar) for fact in holding]
    pairs = [one for one, _ in duplicates.reported(store_of(vault)) if isinstance(one, FactRow)]
    marked = Counter(kinds.get(one.project, "holding") for one in pairs)
    found, related = np.mean(shown["contradicts"] + shown["repeats"]), np.mean(shown["related"])
    right = marked["contradicts"] + marked["repeats"]
    met = found >= 5 / 6 and related <= 1 / 5 and right >= 0.8 * marked.total()
    print(
        f"    {half:<10} named: rivals {found:.1%}, related {related:.1%}, {sum(hinted)} of {len(hinted)} facts that "
        f"all hold; marked: {right} of {len(shown['contradicts'] + shown['repeats'])} rivals, {marked['related']} "
        f"related, {marked['holding']} among the others{'' if met else '   MISSED'}"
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
                    met &= measure(vault, TUNING if "--tuning" in sys.argv else REPORTING)
    return met


if __name__ == "__main__":
    sys.exit(not main())
