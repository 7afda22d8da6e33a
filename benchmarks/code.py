"""Memories about real packages, stamped at one release and checked at a later one. It downloads the releases."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks import data
from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import milliseconds, scratch
from tests.helpers import ROOT, git, git_commit, save, store_of
from vaultmem import Vault
from vaultmem.anchors import trees as anchor_trees
from vaultmem.anchors.checkout import Checkout, cache_folder
from vaultmem.text import claims

_SHARED = data.DATA.parent / "cases" / "code-anchors"
_SETS = {
    "shared": _SHARED / "shared.jsonl",
    **{half: Path(__file__).parent / "labelled" / f"code-{half}.jsonl" for half in (TUNING, REPORTING)},
}
_TREES = Path(os.environ.get("TREES") or ROOT / ".venv" / "trees")
_FILLER_FILES = 50_000


def replace_code(repository: Path, tree: Path) -> None:
    git(repository, "rm", "-rqf", "--ignore-unmatch", ".")
    shutil.copytree(tree, repository, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
    git_commit(repository)


def replay(
    vault: Vault, folder: Path, rows: list[dict], filler: int = 0
) -> tuple[Counter[str], dict[str, list[float]]]:
    """Remember one package's memories at its old release, and check them there, reformatted, and at the new one."""
    name = rows[0]["package"].replace("/", "-").strip("@")
    git(folder, "init", "-q", repository := folder / f"{name}-{filler}")
    git(repository, "remote", "add", "origin", f"https://example.com/{repository.name}/code")
    os.chdir(repository)
    trees = {side: _TREES / rows[0]["package"] / side for side in ("old", "new")}

    def check_out(side: str) -> None:
        replace_code(repository, trees[side])
        for number in range(filler):
            save(
                repository, f"packages/p{number // 100}/m{number}.py", f"def task_{number}(job):\n    return job\n" * 20
            )
        if filler:
            git_commit(repository)

    def states() -> dict[str, tuple[str, str | None]]:
        return {one.id: (one.state, one.now) for one in vault.check().memories}

    check_out("old")
    ids: list[str | None] = []
    times = {
        "remember": [
            milliseconds(lambda row: ids.append(vault.remember(repository.name, row["text"]).id), row) for row in rows
        ]
    }
    counts = Counter({"alarms on unchanged code": sum(state != "unchanged" for state, _ in states().values())})
    if rows[0]["ecosystem"] == "pypi" and not filler:
        formatter = [Path(sys.executable).with_name("ruff"), "format", "--isolated", "--no-cache", "--line-length=60"]
        subprocess.run(formatter, capture_output=True)
        counts["alarms after reformatting"] = sum(state != "unchanged" for state, _ in states().values())
        counts["reformatted"] = len(rows)
    check_out("new")
    found = states()
    for row, fact_id in zip(rows, ids, strict=True):
        state, now = found.get(fact_id or "", ("unchanged", None))
        counts[row["label"]] += 1
        counts["caught"] += row["label"] == "stale" and state == "changed"
        counts["false alarms"] += row["label"] == "holds" and state != "unchanged"
        counts["followed"] += row["label"] == "moved" and (state, now) == ("moved", row["now"])
        counts["moves noticed"] += row["label"] == "moved" and state != "unchanged"
    return counts, times | check_times(vault, repository)


def check_times(vault: Vault, repository: Path) -> dict[str, list[float]]:
    """Time each memory alone, with no file read before: first with an empty cache, then again."""
    page = vault.read(repository.name).content
    stamps = {stamp.key: stamp for stamp in store_of(vault).index.stamps.of(one.key for one in claims.claims_of(page))}
    shutil.rmtree(cache_folder(), ignore_errors=True)

    def check(claim: claims.Claim) -> None:
        anchor_trees._parsed.cache_clear()
        Checkout(str(repository), [f"example.com/{repository.name}/code"], 60).check(claim, [stamps[claim.key]])

    stamped = [claim for claim in claims.claims_of(page) if claim.key in stamps]
    return {name: [milliseconds(check, claim) for claim in stamped] for name in ("first check", "later checks")}


def print_times(what: str, times: dict[str, list[float]]) -> None:
    parts = (
        f"{name} {statistics.median(own):.1f} / {statistics.quantiles(own, n=20)[-1]:.0f}"
        for name, own in times.items()
    )
    print(f"    {what}, median / p95 ms: {', '.join(parts)}", flush=True)


def measure(vault: Vault, folder: Path, name: str) -> bool:
    rows = list(map(json.loads, _SETS[name].read_text(encoding="utf-8").splitlines()))
    packages = [[row for row in rows if row["package"] == one] for one in dict.fromkeys(row["package"] for row in rows)]
    results = [replay(vault, folder, own) for own in packages]
    counts: Counter[str] = sum((own for own, _ in results), Counter())
    pairs = (("caught", "stale"), ("false alarms", "holds"), ("followed", "moved"), ("moves noticed", "moved"))
    shares = {part: counts[part] / counts[whole] for part, whole in pairs}
    met = shares["caught"] >= 0.7 and shares["false alarms"] <= 0.07 and shares["followed"] >= 0.75
    met &= not counts["alarms on unchanged code"]
    print(f"  {name}{'' if met else '   MISSED'}")
    print("    " + ", ".join(f"{part} {counts[part]} of {counts[whole]} ({shares[part]:.0%})" for part, whole in pairs))
    print(
        f"    alarms on unchanged code {counts['alarms on unchanged code']}, "
        f"after reformatting {counts['alarms after reformatting']} of {counts['reformatted']}"
    )
    print_times("each memory", {key: [ms for _, times in results for ms in times[key]] for key in results[0][1]})
    if name == REPORTING:
        print_times(f"among {_FILLER_FILES:,} files", replay(vault, folder, packages[0], _FILLER_FILES)[1])
    return met


def main() -> bool:
    for file in _SETS.values():
        subprocess.run([sys.executable, _SHARED / "trees.py", file, _TREES], check=True, stdout=subprocess.DEVNULL)
    with scratch() as folder, Vault.init(folder / "vault") as vault:
        try:
            return [measure(vault, folder, name) for name in sys.argv[1:] or _SETS][-1]
        finally:
            os.chdir(ROOT)


if __name__ == "__main__":
    data.require()
    sys.exit(not main())
