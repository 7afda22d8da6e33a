import json
import time

import pytest

from tests.facts.scenes import commits, episode, known, meet, recalled
from tests.helpers import ProcessApi, call_tool, files, git, run, save, text
from vaultmem import InvalidInputError, NotFoundError
from vaultmem.mcp.callers import Callers

JOURNAL = time.strftime("journal/Journal %Y-%m-%d.md")


def test_an_episode_through_the_tools(memory, work_in):
    work_in("shop")
    server, other = (memory.for_caller(Callers(memory).over_stdio({}, name, {})) for name in ("one", "another"))
    call_tool(server, "episode", action="start", participants=["Ada", "no"])
    call_tool(server, "remember", entity="Queue", fact="Runs on Postgres")
    call_tool(server, "episode", action="observe", content="Stalls after a failover", about="queue", source="Ada")
    call_tool(other, "write", page="Unrelated", content="x", summary="Add")
    call_tool(server, "write", page="Failover", content="x", summary="Add")
    reply = call_tool(
        server, "episode", action="end", outcome="success", summary="Found the stall", todo=["Add an alert"]
    )
    assert "made 3 memories" in reply
    call_tool(server, "edit", page="Scratchpad", summary="More", append="- [ ] Tell Bob")
    assert "Stalls after a failover (shop, from Ada, " in call_tool(server, "vault", action="inspect", target="Queue")
    history = memory.vault.history().commits
    name = history[1].episode
    assert [commit.episode for commit in history] == ["", name, name, "", name, name, ""]
    # A random id is quoted when YAML could take it for a number.
    assert text(memory.vault, f"episodes/Episode {name}.md").replace(f'"{name}"', name) == (
        f'---\ntype: episode\nid: {name}\nproject: shop\nparticipants: [Ada, "no"]\noutcome: success\n---\n'
        "## Observations\n\n- Stalls after a failover [about:: [[Queue]]] [from:: Ada]\n\n"
        "## Summary\n\nFound the stall\n"
    )
    fields = "[project:: shop] [by:: Test User]\n"
    assert text(memory.vault, JOURNAL).endswith(f" Found the stall (success, [[Episode {name}]]) {fields}")
    assert text(memory.vault, "Scratchpad.md").endswith(f"- [ ] Add an alert {fields}- [ ] Tell Bob {fields}")
    assert memory.vault.lint().problems == []


@pytest.mark.e2e
def test_an_episode_over_commands(memory):
    def command(*arguments):
        return json.loads(run("--vault", memory.vault.path, *arguments, "--json").stdout)

    started = command("episode", "start")
    assert command("remember", "Queue: is fast")["path"] == "entities/Queue.md"
    command("episode", "observe", "Seen", "--about", "Nobody")
    assert command("episode", "end", "--outcome", "done")["memories"] == 2
    assert "Facts about Queue; 1 observation" in text(memory.vault, JOURNAL)
    assert command("undo", "--episode")["undone"] == started["id"]
    assert git(memory.vault, "diff", "HEAD~4", "HEAD") == ""


def test_an_episode_that_recorded_nothing_leaves_nothing(memory):
    before = files(memory.vault)
    result = episode(memory, outcome="success")
    assert (result.memories, result.path, commits(memory), files(memory.vault)) == (0, None, 1, before)
    with pytest.raises(NotFoundError, match="No episode is open"):
        memory.episode("end")
    with pytest.raises(InvalidInputError, match="would be lost"):
        memory.episode("start", summary="x")


def test_both_write_the_days_journal_and_see_only_their_own(pair, work_in):
    a, b = pair
    git(b.vault, "config", "user.name", "Bob")
    work_in("shop")
    episode(a, "One", summary="Fixed the walrus", todo=["Feed it"])
    episode(b, "Two", summary="Fixed the beluga", todo=["Feed it"])
    work_in("blog")
    episode(a, summary="Wrote a post", todo=["Publish"])
    meet(a, b)
    assert text(b.vault, JOURNAL).count("\n- ") == text(b.vault, "Scratchpad.md").count("\n- ") == 3
    work_in("shop")
    own = a.inspect()
    assert own.open_items == ["Feed it"]
    assert len(own.journal) == 1
    assert "walrus" in own.journal[0]


def test_undoing_an_episode_keeps_what_others_added(pair):
    a, b = pair
    a.episode("start")
    a.remember("Queue", "A wrong walrus")
    a.write("Wrong", "A walrus.", "Add")
    ended = a.episode("end", summary="All about the walrus", todo=["walrus"])
    meet(a, b)
    b.remember("Queue", "A right beluga")
    episode(b, summary="Beluga work", todo=["beluga"])
    save(b.vault, "Typed.md", "x")
    before = commits(b)
    b.vault.undo(ended.id)
    assert (commits(b), recalled(b, "walrus"), known(b, "Queue")) == (before + 1, "", ["A right beluga"])
    assert text(b.vault, JOURNAL).startswith("---\ntype: journal\n---\n- ")
    assert (b.inspect().open_items, b.vault.conflicts().conflicts) == (["beluga"], [])


def test_a_server_does_not_end_anothers_episode(vault):
    one, other = ProcessApi(vault, "one"), ProcessApi(vault, "other")
    mine = one.episode("observe", "Seen").id
    assert other.episode("end", summary="Mine").id != mine
    assert one.episode("end").id == mine


def test_an_episode_that_was_undone_while_open_ends_empty(memory):
    memory.episode("start")
    memory.remember("Queue", "Wrong")
    memory.vault.undo(episode=True)
    with pytest.raises(InvalidInputError, match="nothing to undo"):
        memory.vault.undo(episode=True)
    assert memory.episode("end").commit is None
