"""Pinned rules, and what else a session or a subagent starts with."""

import pytest

from tests.helpers import TOKEN, call_tool, git, git_commit, invoke, save, settle, text
from tests.hooks.scene import InProcessClient, context
from vaultmem.settings import config

RULE = "never force-push"


def crowd(vault):
    lines = "".join(f"- part {number} weighs {number} grams [confidence:: 1]\n" for number in range(150))
    save(vault, "Parts.md", f"## Facts\n{lines}")


@pytest.mark.parametrize(
    "pin",
    [
        lambda memory: invoke("remember", f"Git: {RULE}", "--pin"),
        lambda memory: call_tool(memory, "remember", entity="Git", fact=RULE, pin=True, general=True),
        lambda memory: (memory.remember("Git", RULE), memory.remember("Git", RULE, pin=True)),
        lambda memory: save(memory.vault, "Git.md", f"## Facts\r\n* {RULE}\r\n\t* Pinned \r\n"),
        lambda memory: save(memory.vault, "Git.md", f"---\npinned: true\n---\n## Facts\n- {RULE}\n"),
    ],
    ids=["command", "tool", "again", "typed", "frontmatter"],
)
def test_a_pin_is_first_in_every_briefing(client, memory, vault, pin):
    pin(memory)
    crowd(vault)
    for told in (client.start(), client.start("compact")):
        assert told.splitlines()[1] == "Pinned rules:"
        assert f"): {RULE} ^" in told.splitlines()[2]
        assert told.count(RULE) == 1


def test_a_subagent_gets_the_pins_that_apply_and_nothing_else(client, memory, vault, monkeypatch):
    assert "`recall`" in context(client.send("SubagentStart", agent_id="a0"))
    memory.remember("Git", RULE, pin=True)
    memory.remember("Git", "has a monorepo")
    save(vault, "Keys.md", f"## Facts\n- log in with {TOKEN}\n  - pinned\n")
    monkeypatch.setenv("VAULTMEM_PROJECT", "other")
    memory.remember("Git", "squash on merge", pin=True)
    memory.remember("Git", "sign every tag", pin=True, general=True)
    monkeypatch.delenv("VAULTMEM_PROJECT")
    client.start()
    told = context(client.send("SubagentStart", agent_id="a1"))
    shown = [part for part in (RULE, "sign every", "`recall`", "monorepo", "squash", TOKEN) if part in told]
    assert shown == [RULE, "sign every", "`recall`"]


def test_pins_past_their_budget_are_reported_everywhere(client, memory):
    config.set_user_key("max_pinned_tokens", 60)
    replies = [invoke("remember", f"Git: rule {number} is to {RULE}", "--pin").output for number in range(4)]
    assert ("budget" in replies[0], "budget" in replies[-1]) == (False, True)
    output = client.send("SessionStart", source="startup")
    for told in (context(output), output["systemMessage"], invoke("status").output):
        assert "briefings lack 2 pinned rules (in entities/Git.md)" in told


def test_a_pin_outlasts_a_correction_and_ends_with_its_line_or_its_fact(memory, vault):
    def is_pinned():
        return "Pinned rules" in memory.context()

    stored = memory.remember("Git", RULE, pin=True)
    memory.remember("Git", f"{RULE} to main", replaces=stored.id)
    assert is_pinned()
    save(vault, stored.path, text(vault, stored.path).replace("  - pinned\n", ""))
    assert not is_pinned()
    memory.remember("Git", f"{RULE} to main", pin=True)
    assert is_pinned()
    memory.forget("Git", stored.id)
    assert "pinned" not in text(vault, stored.path)


def test_an_agents_own_idea_is_stored_but_not_pinned(memory):
    call_tool(memory, "remember", entity="Git", fact=RULE, pin=True, auto=True, confidence=0.9)
    assert RULE in memory.context()
    assert "Pinned" not in memory.context()


def test_a_pin_merges_with_another_laptops_facts(laptops, shop):
    a, b = laptops()
    a.remember("Git", RULE)
    settle(a, b)
    a.remember("Git", RULE, pin=True)
    b.remember("Git", "has a monorepo")
    assert settle(a, b).conflicts == []
    told = context(InProcessClient(b, shop).send("SubagentStart", agent_id="a1"))
    assert (RULE in told, "monorepo" in told) == (True, False)


@pytest.mark.parametrize("change", ["committed", "edited", "branch name"])
def test_what_bears_on_the_branch_comes_before_newer_facts(client, memory, vault, shop, change):
    save(shop, "src/price.py", "")
    git_commit(shop)
    stored = memory.remember("Pricing", "src/price.py does the coupon rounding, half to even")
    crowd(vault)
    assert "On this branch" not in client.start()
    git(shop, "switch", "-qc", "fix/coupon-rounding" if change == "branch name" else "ada/next")
    if change != "branch name":
        save(shop, "src/price.py", "changed = True\n")
    if change == "committed":
        git_commit(shop)
    told = client.start("clear")
    assert told.splitlines()[1] == "On this branch and its changed files:"
    assert told.splitlines()[2].endswith(f"half to even ^{stored.id}")


def test_sessions_with_no_summary_do_not_displace_a_handoff(client, memory):
    memory.episode("end", summary="Half-way through the coupon refactor: next is the tax step")
    for number in range(8):
        memory.episode("start")
        memory.remember("Parts", f"part {number} is blue")
        memory.episode("end")
    told = client.start().splitlines()
    assert "next is the tax step" in told[told.index("Where recent work stopped:") + 1]


def test_doctor_says_when_a_pinned_page_has_no_facts(vault):
    save(vault, "Rules.md", f"---\npinned: true\n---\n- {RULE}\n")
    assert [problem.path for problem in vault.doctor().problems if "## Facts" in problem.message] == ["Rules.md"]
