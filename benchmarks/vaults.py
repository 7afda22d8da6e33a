"""Three vaults against one with the same pages: recall's time, and its hit@5 on the question sets."""

import argparse
import os
import random
import sys
from pathlib import Path

from benchmarks import data
from benchmarks.cases import REPORTING, TUNING
from benchmarks.common import Prose, milliseconds, report, scratch
from benchmarks.quality import asked, hits
from tests.helpers import PROGRAM, Server, save
from vaultmem import Vault
from vaultmem.settings import config

_PAGES, _ROUNDS = 9000, 200


def deal(folder: Path, pages: dict[str, str], count: int, *, semantic: bool) -> dict[str, str]:
    """Deal the pages among vaults, in a home of their own. Returns the variables that select it."""
    os.environ.update(variables := {"VAULTMEM_HOME": str(folder / "home")})
    config.set_user_key("semantic", semantic)
    for number, path in enumerate(random.Random(1).sample(sorted(pages), len(pages))):
        save(folder / f"v{number % count}", path, pages[path])
    for number in range(count):
        with Vault.init(folder / f"v{number}") as vault:
            assert not vault.index().failed
    with Vault() as vault:
        for number in range(1, count):
            vault.vaults("add", f"v{number}", folder / f"v{number}")
    return variables


def time_holds(folder: Path) -> bool:
    prose = Prose()
    names = [prose.name(number) for number in range(_PAGES)]
    pages = {
        f"area{number % 20}/{name}.md": prose.page(prose.chance.choice(names)) for number, name in enumerate(names)
    }
    homes = [deal(folder / f"time{count}", pages, count, semantic=False) for count in (3, 1)]
    with (
        Server(None, env=homes[0], command=[PROGRAM, "mcp"]) as three,
        Server(None, env=homes[1], command=[PROGRAM, "mcp"]) as one,
    ):
        assert "[v2:" in three.call("recall", query=names[0], vault="v2")
        rounds = [
            [milliseconds(server.call, "recall", query=question) for server in (three, one)]
            for question in (prose.words(6) for _ in range(_ROUNDS))
        ]
    return report("warm recall, three vaults", *map(list, zip(*rounds, strict=True)), 1.3, "one")


def quality_holds(folder: Path, name: str, half: str, mode: str) -> bool:
    scores = []
    for count in (1, 3):
        rankings = []
        for label, cases in asked(name, half).items():
            pages = {row["path"]: row["text"] for row in data.pages(name) if row["vault"] == label}
            deal(folder / f"{name}-{mode}-{count}" / label, pages, count, semantic=mode == "model")
            with Vault() as vault:
                for case in cases:
                    rankings.append((case, [*dict.fromkeys(one.path for one in vault.recall(case.question).passages)]))
        scores.append(hits(rankings)["hit_at_5"])
    met = scores[1] >= scores[0] - 1
    print(
        f"  {name}, {mode}: hit@5 {scores[0]:.1f} in one vault, {scores[1]:.1f} in three{'  MISSED' * (not met)}",
        flush=True,
    )
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["time", "words", "model"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--half", choices=[REPORTING, TUNING], default=REPORTING)
    options = parser.parse_args()
    with scratch() as home:
        os.chdir(home)
        outcomes = [time_holds(home)] if "time" in options.parts else []
        if data.DATA.is_dir():
            modes = [mode for mode in ("words", "model") if mode in options.parts]
            outcomes += [
                quality_holds(home, name, options.half, mode) for mode in modes for name in options.sets or data.sets()
            ]
    sys.exit(not all(outcomes))
