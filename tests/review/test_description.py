"""What a proposal holds, and how its description tells it."""

from tests.helpers import TOPIC, git, git_commit, invoke, save


def lines(vault):
    return [line.strip() for line in vault.review().description.split("\n") if line.startswith(("- ", "  - "))]


def test_each_fact_comes_with_whose_word_it_is_and_the_code_it_cites(team, shop):
    ann, _, reviewer = team
    save(shop, "shop/client.py", "DEFAULT_TIMEOUT = 5\n")
    git_commit(shop)
    old, gone = ann.remember("Client: retries twice"), ann.remember("Client: logs every call")
    reviewer.merge(ann.sync().proposal, "merge")
    ann.sync()
    ann.remember("Client: `DEFAULT_TIMEOUT` in shop/client.py is 5", pin=True)
    ann.remember("Client: is probably thread safe", auto=True, confidence=0.9)
    ann.remember("Client: retries five times", replaces=old.id)
    ann.forget("Client", gone.id)
    who = "by `Test User` through `test-agent`"
    assert lines(ann) == [
        "- **Changed** `entities/Client.md`",
        f"- Changed fact: `retries five times`; in place of `retries twice`; said {who}",
        f"- New fact: `` `DEFAULT_TIMEOUT` in shop/client.py is 5 ``; said {who}; "
        "cites `shop/client.py#DEFAULT_TIMEOUT`; **pinned**",
        "- New fact: `is probably thread safe`; inferred by `test-agent` while working for `Test User`",
        f"- Removed fact: `logs every call`; removed {who}",
    ]


def test_a_page_that_was_renamed_and_rewritten_is_one_move(team):
    ann, _, reviewer = team
    ann.move("P", "Limits")
    ann.write("Limits", f"{TOPIC}Nothing of the old text is left.\n", "Rewrite", ann.read("Limits").rev, force=True)
    assert lines(ann)[:2] == [
        "- **Moved** `Limits.md` from `P.md`",
        "- Says: `Nothing of the old text is left.`; written by `Test User` through `test-agent`",
    ]
    reviewer.check_out(ann.sync().proposal)
    assert "R100\tP.md\tLimits.md" in git(reviewer, "log", "--name-status", "--follow", "Limits.md")


def test_five_commands_lead_to_a_proposal_with_the_memory_alone(bare, shop, home):
    invoke("init", home / "vault")
    invoke("clone", bare, home / "team", "--project", "example.com/acme/*")
    invoke("review", "on")
    invoke("remember", "Queue: retries five times")
    assert "New fact: `retries five times`" in invoke("review", "open").stdout
    branch = git(bare, "branch", "--list", "vaultmem/*").strip()
    assert git(bare, "diff", "--name-only", f"main...{branch}") == "entities/Queue.md"
