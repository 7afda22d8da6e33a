"""The dates of facts, facts that expire, retired decisions, and closing open items."""

import time
from datetime import date, timedelta

import pytest

from tests.facts.scenes import commits, recalled
from tests.helpers import call_tool, git_commit, invoke, save, settle, text
from tests.hooks.scene import InProcessClient
from vaultmem import NotFoundError

TODAY = time.strftime("%Y-%m-%d")


def test_a_fact_has_its_own_date_everywhere_also_after_a_move(memory, shop):
    save(memory, "entities/Billing.md", "## Facts\n\n- runs in the Lisbon data centre\n- is written in Kotlin\n")
    git_commit(memory, env={"GIT_AUTHOR_DATE": "2023-01-10T12:00:00"})
    memory.remember("Billing", "sends invoices monthly")
    memory.edit("Billing", "Correct", "Kotlin", "Go")
    memory.move("Billing", "Invoicing")
    assert "Invoicing (2023-01-10): runs in" in memory.context()
    assert f"Invoicing ({TODAY}): is written in Go" in memory.context()
    dates = {passage.text.split()[1]: passage.date for passage in memory.recall("invoicing").passages}
    assert dates == {"runs": "2023-01-10", "is": TODAY}
    assert f"[…, {TODAY}]\n- is written" in call_tool(memory, "recall", query="invoicing")
    assert "2023-01-10" in InProcessClient(memory.vault, shop).ask("does invoicing run in the Lisbon data centre?")


def test_a_conflict_marks_only_its_own_fact(pair):
    a, b = pair
    fact = a.remember("Client", "the timeout is 5 s")
    a.remember("Client", "is written in Go")
    settle(a.vault, b.vault)
    a.remember("Client", "the timeout is 10 s", replaces=fact.id)
    b.remember("Client", "the timeout is 30 s", replaces=fact.id)
    assert settle(a.vault, b.vault).conflicts
    assert ["timeout" in line for line in a.context().split("\n") if "OPEN CONFLICT" in line] == [True]
    assert [passage.conflict for passage in a.recall("written in Go").passages if "Go" in passage.text] == [False]


@pytest.mark.parametrize("pin", [False, True])
def test_a_fact_holds_through_its_last_day_and_then_leaves_recall_briefings_and_hooks(memory, shop, pin):
    stored = memory.remember("Releases", "are frozen for the tax audit", until="today", pin=pin)
    assert f"\n  - until {TODAY}\n" in text(memory, stored.path)
    assert f"until {TODAY}): are frozen" in memory.context()
    assert f"until {TODAY}" in recalled(memory, "tax audit")
    yesterday = date.today() - timedelta(1)
    assert "has passed" in memory.remember("Releases", "are frozen for the tax audit", until=yesterday).hints[0]
    assert (recalled(memory, "tax audit"), memory.context()) == ("", "Nothing is stored for this project yet.")
    assert InProcessClient(memory.vault, shop).ask("are releases frozen for the tax audit?") == ""
    assert [fact.until for fact in memory.inspect("Releases").facts] == [str(yesterday)]
    assert memory.remember("Releases", "are frozen for the tax audit", auto=True, confidence=1).outcome == "inbox"
    assert "holds again" in memory.remember("Releases", "are frozen for the tax audit").hints[0]
    assert "until" not in text(memory, stored.path)


@pytest.mark.parametrize(
    "arguments",
    [("remember", "A", "b", "--until"), ("recall", "home", "--as-of"), ("read", "Home", "--as-of")],
)
@pytest.mark.parametrize("day", ["soon", "2026-02-30", "31/12/2026", "2026-01-01T25:00"])
def test_a_bad_date_gets_one_message_and_changes_nothing(memory, arguments, day):
    before = commits(memory)
    assert "takes a date such as 2026-03-31" in invoke(*arguments, day, code=1).output
    assert commits(memory) == before


@pytest.mark.parametrize(
    "under", ["  until 2020-01-01", "  - until 2020-01-01\n    - says Dana", "  - inferred\n    - by Bo"]
)
def test_a_persons_own_lines_under_a_fact_are_not_taken_for_marks(memory, under):
    save(memory, "Bob.md", page := f"## Facts\n- was on call\n{under}\n")
    (fact,) = memory.inspect("Bob").facts
    memory.remember("Bob", fact.text)
    assert (text(memory, "Bob.md"), "on call" in recalled(memory, "on call")) == (page, True)


BODY = "\nOrders are stored in Riak.\n"


@pytest.mark.parametrize(
    ("path", "head", "is_retired"),
    [
        ("Riak.md", "---\nstatus: Superseded by ADR-0007\n---", True),
        ("0005-riak.md", "---\nstatus: deprecated\n---", True),
        ("Riak.md", "---\ntype: decision\nstatus: Deprecated\n---", True),
        ("adr/riak.md", "# Riak\n\n## Status\n\nSuperceded by [7](0007-postgres.md)\n\n## Context", True),
        ("adr/riak.md", "# Riak\n\n## Status\n\nAccepted\n\nSuperseded by [7](0007-postgres.md)\n\n## Context", True),
        ("ADR 5 Riak.md", "# Riak\n\n* Status: superseded by [ADR-0007](0007-postgres.md)\n", True),
        ("Riak.md", "# Riak\n\n**Status:** Deprecated\n\n## Decision", True),
        ("adr/riak.md", "# Riak\n\n## Status\n\nAccepted\n\nSupersedes [3](0003-mongo.md)\n\n## Context", False),
        ("adr/riak.md", "# Riak\n\n## Status\n\nPartially superseded by ADR-7\n\n## Context", False),
        ("adr/riak.md", "---\nstatus: superseded in part by ADR-7\n---", False),
        ("adr/riak.md", '---\nstatus: accepted\nsuperseded_by: "[[0007]]"\n---', True),
        ("adr/riak.md", "## Status\n\n~~Accepted~~ Deprecated\n\n## Context", True),
        ("Riak.md", "---\ntype: entity\nstatus: deprecated\n---", False),
        ("2024-01-05 Riak.md", "# The Riak API\n\n## Status\n\nDeprecated, but in use\n\n## Notes", False),
    ],
)
def test_a_decision_is_retired_in_the_usual_ways_and_another_page_is_not(memory, path, head, is_retired):
    save(memory, path, head + BODY)
    assert ("Riak" not in recalled(memory, "where are orders stored")) == is_retired
    assert memory.read(path).content.endswith(BODY)


@pytest.mark.parametrize("successor", ["ADR-0007", "[7. Use Postgres](0007-use-postgres.md)", "[[0007-use-postgres]]"])
def test_a_question_about_a_superseded_decision_is_pointed_to_its_successor(memory, successor):
    save(memory, "adr/0005-use-riak.md", f"# Use Riak\n\n## Status\n\nSuperseded by {successor}\n{BODY}")
    save(memory, "adr/0007-use-postgres.md", "We keep the orders in Postgres.\n")
    note = "adr/0005-use-riak.md is left out: it is superseded by adr/0007-use-postgres.md."
    assert note in call_tool(memory, "recall", query="why did we choose Riak?")
    assert memory.recall("how do we use the orders?").notes == []


def test_an_episode_closes_open_items_by_their_words_or_changes_nothing(memory):
    memory.episode("end", todo=["add an alert for stalls", "add a dashboard", "raise the limit"])
    before = commits(memory)
    for item, message in (("add a", "Several open items"), ("paint it", "No open item .* raise the limit")):
        with pytest.raises(NotFoundError, match=message):
            memory.episode("end", summary="Lost?", done=["raise the limit", item] if item == "add a" else item)
    assert commits(memory) == before
    reply = call_tool(memory, "episode", action="end", done=["Raise the limit.", "alert"], todo=["tell Dana"])
    assert "Closed: add an alert for stalls" in reply
    assert (memory.inspect().open_items, commits(memory)) == (["add a dashboard", "tell Dana"], before + 1)
    assert "- [x] raise the limit" in text(memory, "Scratchpad.md")
