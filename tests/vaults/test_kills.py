"""With the 200 of tests/git/test_crashes.py, these make 1,000 kills."""

import random
from itertools import count

import pytest

from tests.crashing import crash
from tests.helpers import assert_clean, git, leftovers
from vaultmem import Vault

KILLS = 200


@pytest.mark.e2e
@pytest.mark.parametrize("seed", range(4))
def test_kills_in_writes_syncs_and_moves_between_vaults_lose_no_acknowledged_write(
    vault, team, memory, bare, tmp_path, keep_open, seed
):
    git(tmp_path, "init", "-q", "--bare", own_remote := tmp_path / "own.git")
    vault.remote(own_remote)
    vault.write("Log", "- start\n", "Add")
    colleague, chance = keep_open(Vault.clone(bare, tmp_path / "colleague")), random.Random(seed)
    acknowledged, private, kills = [], [], 0
    for number in count():
        word, kind = f"word{number}x", chance.choice(["edit", "remember", "move", "move", "undo", "sync"])
        if kind == "edit":
            steps, arguments = 24, {"page": "default:Log", "summary": "Add", "append": f"- {word}"}
            private.append(word)
        elif kind == "remember":
            steps, arguments = 24, {"entity": f"Thing {number % 9}", "fact": word}
        elif kind == "sync":
            colleague.write(word, word, "Add")
            colleague.sync()
            steps, arguments = 110, {}
        else:
            memory.write(word, word, "Add", to="default")
            steps, arguments = 44, {"page": f"default:{word}", "to": "", "vault": "team"}
            if kind == "undo":
                arguments = {"commit": memory.move(**arguments).commit}
        was_killed = crash(None, chance.randrange(steps), kind, within=tmp_path, **arguments)
        acknowledged += [word] if kind not in ("edit", "remember") or not was_killed else []
        if (kills := kills + was_killed) == KILLS:
            break
    assert memory.sync().conflicts == []
    own, shared = (git(remote, "grep", "-oh", "word[0-9]*x", "main").split() for remote in (own_remote, bare))
    assert set(acknowledged) <= {*own, *shared}
    assert set(private).isdisjoint(shared)
    assert leftovers(vault) + leftovers(team) == []
    assert_clean(vault, team)
    assert len(acknowledged) > KILLS // 2
