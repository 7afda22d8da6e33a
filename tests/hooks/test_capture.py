import json

import pytest

from tests.helpers import TOKEN, Agent, Server, eventually, everything_in, files, git, invoke, save
from tests.hooks.scene import Client, InProcessClient
from tests.importers.sessions import rejected, session
from vaultmem.base.commands import command_words
from vaultmem.settings import config
from vaultmem.state.session_log import owner_of


def subjects(vault):
    return git(vault, "log", "--format=%s").split("\n")[:-1]


def test_a_failure_that_now_passes_is_nudged_once_and_no_text_is_kept(client, vault, home):
    assert client.bash(f"KEY={TOKEN} pytest -x tests/walrus.py", fails=True, output="walrus") == ""
    assert client.bash("make lint") == client.bash("pytest tests/other.py") == ""
    nudge = client.bash("cd . && pytest -q 2>&1 | tail", output="3 passed")
    assert "`pytest` passes now" in nudge
    assert "\n" not in nudge
    client.bash("pytest", fails=True)
    assert client.bash("pytest") == ""
    assert not [path for path, data in files(home).items() if b"walrus" in data or TOKEN.encode() in data]
    assert subjects(vault) == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cd api && CI=1 .venv/bin/pytest -q tests 2>&1 | tail -5", ["pytest", "tests"]),
        ("timeout 60 npm test > out.log", ["npm", "test"]),
        ("git status; grep -r x . || ls", []),
        ("python - <<E\nimport x\nE", ["python"]),
    ],
)
def test_a_rerun_has_the_same_words(command, words):
    assert command_words(command) == words


def test_codex_outcomes_come_from_its_transcript_or_else_the_output(client, home):
    def call(output, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": fields.pop("command")}, "tool_response": output}
        return client.send("PostToolUse", **call, **fields)

    item = {"type": "CommandExecution", "id": "c1", "exit_code": 3}
    transcript = save(home, "t.jsonl", json.dumps({"payload": {"item": item}}) + "\n")
    assert call("quiet", command="make", tool_use_id="c1", transcript_path=str(transcript)) == {}
    assert call("quiet", command="make") != {}
    assert call("1 failed, 2 passed", command="pytest") == call("2 failed", command="pytest") == {}
    assert call("3 passed, 0 failed", command="pytest") != {}


def test_stop_asks_once_if_the_user_asked_to_remember_and_nothing_was_stored(client):
    client.edit("a.py", "b.py", "c.py")
    client.ask("Do you remember how we did it? I don't remember.")
    client.ask("Add a toggle, and remember the last tab. Cache the config and store it in memory.")
    assert client.stop() == {}
    client.ask("No, that's the third time. Never change public defaults. Remember that.")
    assert client.stop(active=True) == {}
    assert client.stop()["decision"] == "block"
    assert client.stop() == {}


@pytest.mark.parametrize("why", ["stored", "off"])
def test_stop_does_not_ask(client, memory, why):
    config.set_user_key("auto_capture", "off" if why == "off" else "tiered")
    client.ask("Remember that the gateway listens on 8443")
    if why == "stored":
        memory.remember("Gateway", "listens on 8443")
    assert client.stop() == {}


@pytest.mark.parametrize(
    ("prompt", "is_asked", "rule"),
    [
        ("Never change public defaults. Remember that.", True, ""),
        ("no, I did not say commit anything", True, ""),
        ("Ab jetzt immer Tabs verwenden", True, ""),
        ("Force-pushing to my branches is fine now", True, "never force-push"),
        ("we switched to yarn", True, "use pnpm"),
        ("Add a dark mode to the settings page", False, ""),
        ("Why does it always crash on login?", False, ""),
        ("Don't push yet", False, ""),
        ("<task-notification>Never do that again.</task-notification>", False, ""),
    ],
)
def test_a_correction_gets_one_line_with_any_rule_that_it_touches(client, memory, prompt, is_asked, rule):
    ids = {words: memory.remember(words, pin=True).id for words in ("never force-push", "use pnpm")}
    client.start()
    told = client.ask(prompt)
    assert ("`remember` it" in told, "\n" in told) == (is_asked, False)
    assert [words for words, one in ids.items() if f'"{words}" ^{one}' in told] == [rule] * bool(rule)


@pytest.mark.parametrize(("tool", "is_users"), [("Bash", True), ("mcp__web__fetch", False)])
def test_the_words_of_a_rejected_call_get_the_line_and_bear_a_rule_out(client, vault, shop, home, tool, is_users):
    file = session(
        home, shop, rejected("x", "Keep it short"), "Go", rejected("git stash", "never stash my changes", tool)
    )
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "transcript_path": str(file)}
    assert ["`remember` it" in str(client.send("PreToolUse", **call)) for _ in range(2)] == [True, False]
    for fact in ("never stash my changes", "Keep it short"):
        Agent(vault, owner_of("one"))("remember", fact=fact, pin=True)
    assert [fact.unconfirmed for fact in vault.inspect("shop").facts] == [not is_users, True]


@pytest.mark.parametrize(("point", "offered"), [("stop", [0, 1]), ("pre-compact", [1, 0]), ("both", [1, 1])])
def test_the_inbox_is_offered_without_blocking(vault, shop, memory, point, offered):
    config.set_user_key("capture_review_point", point)
    memory.remember("Gateway", "may listen on 8443", 0.4, auto=True)
    for event, expected in zip(("PreCompact", "Stop"), offered, strict=True):
        client = InProcessClient(vault, shop, event)
        output = client.send(event)
        assert list(output) == ["systemMessage"] * expected
        assert ("may listen on 8443" in str(output)) == bool(expected)
        assert client.send(event) == {}


def test_the_episode_spans_turns_and_compaction_and_is_pushed_at_the_end(laptops, shop, bare):
    vault = laptops(count=1)[0]
    client = Client(vault, shop)
    client.start()
    invoke("episode", "observe", "stalls follow a failover", "--about", "Job Queue")
    client.stop(), client.send("PreCompact"), client.start("compact")
    invoke("remember", "Gateway", "listens on 8443")
    client.send("SessionEnd")
    summary = "End episode: Facts about Gateway; 1 observation about Job Queue"
    eventually(lambda: summary in git(bare, "log", "--all", "--format=%s"))
    assert len({commit.episode for commit in vault.history().commits[:3]}) == 1


@pytest.mark.e2e
def test_the_next_start_closes_what_never_ended_but_not_what_still_runs(vault, shop):
    Client(vault, shop).start()
    with Server(vault, env={"CLAUDE_CODE_SESSION_ID": "one"}) as server:
        server.call("episode", action="observe", content="a walrus")
        Client(vault, shop, "two").start()
        assert subjects(vault) == ["Observe: a walrus"]
    told = Client(vault, shop, "three").start()
    assert "a walrus" in told
    assert "outcome: interrupted" in everything_in(vault)
    assert subjects(vault)[0] == "End episode: 1 observation"


@pytest.mark.e2e
def test_one_server_keeps_two_sessions_apart(vault, shop):
    one, two = Client(vault, shop, "one"), Client(vault, shop, "two")
    one.start(), two.start()
    two.send("PreToolUse", tool_name="mcp__vaultmem__remember", tool_use_id="t1")
    with Server(vault, env={"CLAUDE_CODE_SESSION_ID": "stale"}) as server:
        for name, meta in (
            ("A", {"sessionId": "one"}),
            ("B", {"claudecode/toolUseId": "t1"}),
            ("C", {"sessionId": "one"}),
        ):
            server.request("tools/call", name="remember", arguments={"entity": name, "fact": "is"}, _meta=meta)
        one.send("SessionEnd")
        eventually(lambda: subjects(vault)[0] == "End episode: Facts about A, C")


def test_without_capture_a_session_leaves_no_page_of_its_own(client, memory, vault):
    config.set_user_key("auto_capture", "confirm-all")
    client.start()
    memory.remember("Gateway", "listens on 8443")
    assert vault.history().commits[0].episode == ""


@pytest.mark.parametrize(("frequency", "runs"), [("manual", 0), ("daily", 1), ("session_end", 2)])
def test_consolidation_at_the_end(client, vault, memory, frequency, runs):
    config.set_user_key("consolidation_frequency", frequency)
    for number in range(2):
        for _ in range(2):
            memory.episode("observe", f"seen {number}", about="Job Queue")
            memory.episode("end")
        client.send("SessionEnd")
    assert sum(subject.startswith("Consolidate") for subject in subjects(vault)) == runs


@pytest.mark.parametrize(("entry", "is_asked"), [("cli", True), ("sdk-cli", False), ("sdk-py", False)])
def test_a_headless_run_is_never_sent_back(client, entry, is_asked):
    client.env = {"CLAUDE_CODE_ENTRYPOINT": entry}
    client.ask("Remember that the gateway listens on 8443")
    assert ("decision" in client.stop()) == is_asked
