import os
import time

import pytest

from tests.helpers import TOKEN, ProcessApi, call_tool, eventually, git, save
from tests.hooks.scene import Client
from vaultmem.base import tokens
from vaultmem.settings import config


def test_an_empty_vault_has_nothing_to_say(client):
    assert client.send("SessionStart") == {}


def test_every_part_of_a_briefing(client, memory, vault, monkeypatch):
    memory.remember("Gateway", "listens on 8443")
    vault.write("Drop Redis", "---\ntype: decision\n---\n# Why\n\nOne store less to run.", "Decide")
    memory.episode("end", summary="Found the stall", todo=["Add an alert"])
    memory.episode("observe", "stalls follow a failover", about="Job Queue")
    save(vault, "Ports.md", f"Use 80.\n\n> [!conflict]\n> Use 81.\n\n## Facts\n- the key is {TOKEN}\n")
    monkeypatch.setenv("VAULTMEM_PROJECT", "other")
    memory.remember("Gateway", "walrus")
    memory.episode("end", summary="walrus", todo=["walrus"])
    monkeypatch.delenv("VAULTMEM_PROJECT")
    told = client.start()
    parts = [
        "example.com/acme/shop",
        "listens on 8443",
        "One store less",
        "Add an alert",
        "Found the stall",
        "Ports.md",
    ]
    assert [part for part in [*parts, "Job Queue: stalls follow a failover"] if part not in told] == []
    assert "walrus" not in told
    assert TOKEN not in told
    assert client.start("resume") == ""
    assert client.start("compact") == told
    assert call_tool(memory, "vault", action="context") == told
    config.set_user_key("context_loading", "off")
    assert client.start("clear") == ""


@pytest.mark.parametrize(("size", "budget"), [("summary", 600), ("full", 2000)])
def test_its_size_is_fixed_and_it_says_what_is_left_out(client, vault, size, budget):
    config.set_user_key("context_loading", size)
    for number in range(60):
        save(vault, f"decisions/D{number}.md", f"---\ntype: decision\n---\n{'Reasons, 理由. ' * 300}")
    save(vault, "Big.md", "## Facts\n" + "".join(f"- item {number} {'word ' * 8}\n" for number in range(1800)))
    save(vault, "Scratchpad.md", f"- [ ] {'x' * 90_000}\n")
    vault.index()
    told = client.start()
    assert 0.8 * budget < tokens.count(told) <= budget
    assert "Left out: 1 open item, 1,7" in told
    assert " decisions." in told
    assert "xxxx" not in told


@pytest.mark.parametrize(
    ("keys", "days", "continued"),
    [
        ("project: example.com/acme/shop", 2, True),
        ("project: example.com/acme/shop", 9, False),
        ("project: example.com/acme/shop\nbranch: fix/stall", 9, True),
        ("project: example.com/acme/shop\nbranch: fix/stall", 30, False),
        ("project: other\nbranch: fix/stall", 0.5, True),
        ("project: other\nbranch: main", 0.5, False),
    ],
)
def test_which_episode_the_work_continues(memory, vault, shop, keys, days, continued):
    git(shop, "checkout", "-q", "-b", "fix/stall")
    file = save(vault, "episodes/E.md", f"---\ntype: episode\n{keys}\n---\n## Observations\n- a walrus\n")
    os.utime(file, (time.time() - days * 86400,) * 2)
    assert ("walrus" in memory.context()) == continued


def test_a_shared_entity_links_projects_until_it_is_forgotten(memory, vault):
    memory.remember("Job Queue", "retries")
    save(vault, "E.md", "---\ntype: episode\nproject: other\n---\n## Observations\n- a walrus [about:: Job Queue]\n")
    assert "a walrus (E, from another project: other)" in memory.context()
    memory.forget("Job Queue")
    assert "walrus" not in memory.context()


def test_what_a_sync_brings_after_the_start_comes_with_the_next_prompt(laptops, shop):
    here, there = laptops()
    ProcessApi(there).remember("Gateway", "listens on 8443")
    there.sync()
    client = Client(here, shop)
    assert client.start() == ""
    assert "listens on 8443" in eventually(lambda: client.ask("go on"))
    assert client.ask("go on") == ""
