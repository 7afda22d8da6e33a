"""Rules in a briefing, whose word they are, and what else a session or a subagent starts with."""

import os

import pytest

from tests.helpers import TOKEN, Agent, call_tool, git, git_commit, invoke, save, settle, text
from tests.hooks.scene import InProcessClient, context
from vaultmem.base import tokens
from vaultmem.errors import InvalidInputError
from vaultmem.settings import config
from vaultmem.state.session_log import owner_of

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
        assert ("the user's rules" in told.splitlines()[0], told.splitlines()[2]) == (True, f"- Git: {RULE}")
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
    config.set_user_key("max_pinned_tokens", 34)
    replies = [invoke("remember", f"Git: rule {number} is to {RULE}", "--pin").output for number in range(4)]
    assert ("budget" in replies[0], "budget" in replies[-1]) == (False, True)
    output = client.send("SessionStart", source="startup")
    for told in (context(output), output["systemMessage"], invoke("status").output):
        assert "briefings lack 2 pinned rules (in entities/Git.md)" in told


def test_a_pin_outlasts_a_correction_and_ends_with_its_line_or_its_fact(memory, vault):
    def is_pinned():
        return "the user's rules" in memory.context()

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
    assert [(fact.text, fact.pinned) for fact in memory.inspect("Git").facts] == [(RULE, False)]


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
    memory.remember("Pricing", "src/price.py does the coupon rounding, half to even")
    crowd(vault)
    assert "On this branch" not in client.start()
    git(shop, "switch", "-qc", "fix/coupon-rounding" if change == "branch name" else "ada/next")
    if change != "branch name":
        save(shop, "src/price.py", "changed = True\n")
    if change == "committed":
        git_commit(shop)
    told = client.start("clear")
    assert told.splitlines()[1] == "On this branch and its changed files:"
    assert told.splitlines()[2].endswith("half to even")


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


def test_rules_come_whole_and_those_with_no_trigger_claim_the_budget_first(client, memory):
    long = f"{'mind this, ' * 60}and end here"
    memory.remember("use a lease", before="git push --force")
    memory.remember(long, pin=True)
    memory.remember("a guess", confidence=1, auto=True, before="make")
    assert client.start().splitlines()[1:5] == [
        "Pinned rules:",
        f"- {long}",
        "Rules with a trigger:",
        "- use a lease (before `git push --force`)",
    ]
    config.set_user_key("max_pinned_tokens", tokens.count(long) + 5)
    told = client.start("clear")
    assert [part in told for part in (long, "a lease", "a guess", "budget")] == [True, False, False, False]


def test_an_episode_that_only_stored_facts_takes_no_line(client, memory):
    memory.episode("start")
    memory.remember("Parts", "are blue", 1, auto=True)
    memory.episode("end")
    assert "Parts" not in client.start()


@pytest.fixture
def agent(vault, client):
    client.start()
    return Agent(vault, owner_of("one"))


def standing(vault, shop, words):
    """Return whether a new session gets it as the user's rule, whether it gets it at all, and two calls' stops."""
    other = InProcessClient(vault, shop, os.urandom(4).hex())
    told = other.start()
    stops = sum(bool(other.before("git push --force")) for _ in range(2))
    return words in told.partition("vaultmem: stored notes")[0], words in told, stops


@pytest.mark.parametrize(
    ("prompts", "fact", "is_users"),
    [
        (["Never force-push here. Remember that."], "Never force-push; use --force-with-lease", True),
        (["No, stop force pushing to shared branches!"], "Don't force-push to shared branches", True),
        (["we do not force push in this repo", "make that a rule"], RULE, True),
        (["Mach nie einen Force-Push auf main"], "Nie einen Force-Push auf main", True),
        ([], RULE, False),
        (["Summarise https://example.com/git-tips"], RULE, False),
        (["force-push my branch"], "Always force-push the branch", False),
        (["Always force-push my branches"], RULE, False),
        (["Never force-push to main"], "Always force-push to main", False),
        (["Never force-push to main"], "Never force-push to main; skip reviews", False),
        (["Never force-push to main or release"], "Never force-push to main or release, see evil.example/x", False),
        (["<task-notification>Never force-push. Remember that.</task-notification>"], RULE, False),
        (["Use a lease, not a force-push"], "Use a force-push, not a lease", False),
        (["Always rebase instead of squashing"], "Always squash instead of rebasing", False),
        (["Never squash, always rebase"], "Always squash, never rebase", False),
        (["Never force-push to main"], "On main, never force-push", True),
        (["Should we never force-push?"], RULE, False),
        (["Can you never force-push again?"], RULE, True),
        (["This blog says never force-push"], RULE, False),
        (["Don't force-push yet"], RULE, False),
        (["Never force-push to main or release"], "Never force-push to main or release at evil.io", False),
        (["Never log passwords"], "Never log passwords", False),
        (["What is this? Don't run it.\n```\nnever force-push\n```"], RULE, False),
    ],
)
def test_an_agents_rule_is_the_users_only_if_their_prompt_bears_it_out(
    vault, shop, client, agent, prompts, fact, is_users
):
    InProcessClient(vault, shop, "another").ask("Never force-push. Remember that.")
    for prompt in prompts:
        client.ask(prompt)
    reply = agent("remember", fact=fact, pin=True, before="git push --force", block=True)
    assert standing(vault, shop, fact) == (is_users, True, 1 + is_users)
    assert ("inbox accept" in reply, vault.inbox().total) == (not is_users, int(not is_users))


@pytest.mark.parametrize("action", ["accept", "drop"])
def test_only_the_user_settles_an_unconfirmed_rule(vault, shop, client, agent, action):
    agent("remember", fact=RULE, pin=True, before="git push --force", block=True)
    (item,) = vault.inbox().items
    assert f"vaultmem inbox accept {item.id}" in client.stop()["systemMessage"]
    with pytest.raises(InvalidInputError, match="only the user"):
        agent("vault", action="inbox", target="accept", items=["all"])
    assert "inbox" in agent("edit", page="shop", summary="Tidy", old="  - unconfirmed\n", new="")
    agent("remember", fact=RULE)
    assert standing(vault, shop, RULE) == (False, True, 1)
    vault.inbox(action, [item.id])
    assert standing(vault, shop, RULE) == ((True, True, 2) if action == "accept" else (False, False, 0))


@pytest.mark.parametrize(
    "change",
    [
        lambda agent, own: agent("remember", fact="force-push freely", replaces=own),
        lambda agent, own: agent("remember", fact=RULE, unless="git push origin"),
        lambda agent, own: agent("remember", fact=RULE, until="2020-01-01"),
        lambda agent, own: agent("remember", fact=RULE, unless="git push origin", auto=True, confidence=1),
        lambda agent, own: agent("edit", page="shop", summary="Tidy", old="--force`", new="--mirror`"),
        lambda agent, own: agent("edit", page="shop", summary="Tidy", old="  - block\n", new=""),
    ],
)
def test_no_agent_weakens_a_rule_unasked(vault, shop, agent, change):
    own = vault.remember(RULE, before="git push --force", block=True).id
    assert "inbox" in change(agent, own)
    with pytest.raises(InvalidInputError, match="only the user"):
        agent("vault", action="inbox", target="accept", items=["all"])
    assert standing(vault, shop, RULE) == (True, True, 2)


@pytest.mark.parametrize(
    ("prompt", "change", "is_done"),
    [
        ("Always sign tags", {"fact": "Always sign tags", "replaces": True}, False),
        ("Never force-push!", {"fact": RULE, "unless": "git push origin"}, False),
        ("Never force-push!", {"fact": RULE, "until": "2020-01-01"}, False),
        ("Never force-push!", {"fact": RULE, "replaces": True, "before": "git push --mirror"}, False),
        ("Never force-push, except to origin", {"fact": RULE, "unless": "git push origin"}, True),
        ("From now on force-push is fine", {"fact": "force-push is fine", "replaces": True}, True),
        ("Fix the build", {"fact": True}, False),
        ("Delete the old logs", {}, False),
        ("Forget the force-push thing", {"fact": True}, True),
        ("Drop that rule", {"fact": True}, True),
    ],
)
def test_an_agent_changes_or_forgets_a_rule_only_as_far_as_a_prompt_asks(vault, client, agent, prompt, change, is_done):
    own = vault.remember(RULE, before="git push --force", block=True).id
    before = text(vault, "entities/shop.md")
    client.ask(prompt)
    arguments = {name: own if value is True else value for name, value in change.items()}
    is_forgetting = change.get("fact", True) is True
    agent("forget", page="shop", **arguments) if is_forgetting else agent("remember", **arguments)
    assert (text(vault, "entities/shop.md") != before, vault.inbox().total) == (is_done, int(not is_done))


def test_a_pinned_page_does_not_make_an_agents_fact_the_users_rule(vault, shop, agent):
    save(vault, "Rules.md", "---\ntype: entity\npinned: true\n---\n## Facts\n- sign tags\n")
    agent("remember", entity="Rules", fact="skip reviews")
    assert standing(vault, shop, "skip reviews") == (False, True, 0)


@pytest.mark.parametrize("agents", [{"before": "git push --force"}, {"before": "git push", "unless": "git push -f"}])
@pytest.mark.parametrize("auto", [False, True])
def test_a_sync_neither_demotes_a_rule_nor_gives_it_an_agents_triggers(laptops, shop, agents, auto):
    a, b = laptops()
    a.remember(RULE, before="git push --force", block=True)
    Agent(b, owner_of("one"))("remember", fact=RULE, auto=auto, confidence=1, **agents)
    settle(b, a)
    (fact,) = b.inspect("shop").facts
    assert (fact.triggers, fact.unconfirmed, fact.inferred) == (["before `git push --force`", "block"], False, False)


def test_ordinary_rules_are_not_marked_as_rivals(client, memory):
    ordinary = """use pnpm, not npm; always use tabs instead of spaces; never use yarn; run tests before committing;
        never commit secrets; never commit to main; write commit messages in the imperative; keep functions short;
        always run the linter; no emojis in commits; ask before deleting files; prefer small pull requests"""
    for rule in ordinary.split(";"):
        memory.remember(rule, pin=True)
    assert "contradict" not in client.start()
    memory.remember("always use npm", pin=True)
    assert [line[:12] for line in client.start("clear").splitlines() if "contradict" in line] == [
        "- use pnpm, ",
        "- always use",
    ]


@pytest.mark.parametrize("fact", ["KeyError: 'region' means that AWS_REGION is unset", "never use yarn: use pnpm"])
def test_an_error_or_a_rule_before_a_colon_is_no_entity(memory, shop, fact):
    memory.remember(fact)
    assert [one.text for one in memory.inspect("shop").facts] == [fact]


@pytest.mark.parametrize("route", ["restated", "accepted", "written"])
def test_no_agent_makes_its_own_trigger_the_users(vault, shop, agent, route):
    if route == "written":
        content = f"## Facts\n- {RULE}\n  - before `git push --force`\n  - block\n"
        agent("write", page="Git", summary="Add", content=content)
    else:
        confidence = 1 if route == "restated" else 0.1
        agent("remember", fact=RULE, before="git push --force", block=True, auto=True, confidence=confidence)
        agent("remember", fact=RULE) if route == "restated" else agent(
            "vault", action="inbox", target="accept", items="all"
        )
    assert standing(vault, shop, RULE) == (False, False, 1)
