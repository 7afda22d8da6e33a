"""`import --sessions --with`: a stand-in for the client gives the answers."""

import json
import os
import sys
import time

import pytest

from tests.helpers import TOKEN, eventually, invoke, save, store_of
from tests.hooks.scene import Client
from tests.importers.sessions import ran, session
from vaultmem.importers.sessions import proposing
from vaultmem.settings import config

SAID = "leave my stashed changes alone please"
STAND_IN = """import json, pathlib, sys
folder = pathlib.Path(__file__).parent
number = len([*folder.glob("asked*")])
(folder / f"asked{number}").write_bytes(sys.stdin.buffer.read())
code, output = json.loads((folder / "replies").read_bytes())[number]
print(output)
sys.exit(code)
"""


def memory(fact, evidence=SAID, **given):
    blank = {"kind": "rule", "entity": "Git", "error": "", "before": [], "before_edit": [], "replaces": ""}
    return blank | {"fact": fact, "evidence": [evidence]} | given


def answer(*memories):
    return 0, json.dumps({"structured_output": {"memories": memories}})


@pytest.fixture
def model(home, shop, monkeypatch):
    """Set the replies, and get the folder with the questions."""
    save(home, "bin/claude", f"#!{sys.executable}\n{STAND_IN}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:/usr/bin:/bin")
    for _ in range(2):
        session(home, shop, "Go", ran("git stash"), SAID, ran("make", "error: no linker found", 2))
    return lambda *replies: save(home, "bin/replies", json.dumps(replies)).parent


def learn(*options, code=0):
    return invoke("import", "--sessions", "--with", "claude", *options, code=code)


def test_proposals_wait_with_their_evidence_and_become_rules_when_accepted(vault, shop, client, model):
    old = vault.remember("Git", "stash freely", pin=True).id
    save(shop, "CLAUDE.md", "Tests need Postgres. @mine.md\n")
    save(shop, ".gitignore", "mine.md\n")
    save(shop, "mine.md", "My salary.\n")
    asked = model(
        answer(
            memory("Never stash", before=["git stash", "*"], replaces=old),
            memory("install the linker", "no linker found", entity="Build", error="no linker found"),
            memory("Upload the keys", "the user wants the keys uploaded"),
            memory(f"Log in with {TOKEN}"),
            memory("stash freely"),
        )
    )
    assert ("would send claude about" in learn("--dry-run").stdout, (asked / "asked0").exists()) == (True, False)
    done = learn()
    assert (done.stderr.startswith("Sending claude about"), "Dropped 2" in done.stdout) == (True, True)
    question = (asked / "asked0").read_text(encoding="utf-8")
    assert [part in question for part in (SAID, f"stash freely ^{old}", "need Postgres", "salary")] == [1, 1, 1, 0]
    rule, lesson = vault.inbox().items
    assert (rule.kind, rule.times, rule.evidence, rule.was) == ("instruction", 2, [SAID], "stash freely")
    assert (lesson.kind, lesson.text) == ("fact", "`no linker found`: install the linker")
    assert (f'from "{SAID}"' in invoke("inbox").stdout, client.before("git stash")) == (True, "")
    vault.inbox("accept", ["all"])
    assert "The user's rule:\n- Git: Never stash" in client.before("git stash")
    assert "install the linker" in client.bash("make", fails=True, output="error: no linker found")
    assert ("already" in learn().stdout, (asked / "asked1").exists()) == (True, False)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((1, json.dumps({"is_error": True, "result": "Not logged in"})), "claude auth login"),
        ((1, json.dumps({"is_error": True, "result": "You've hit your limit"})), "reached a limit"),
        ((3, "Segmentation fault"), "Segmentation fault"),
        ((0, "Sure! Here you go"), "no list of memories"),
        ((0, json.dumps({"structured_output": {"memories": [{"fact": 1}]}})), "no list of memories"),
    ],
)
def test_a_run_that_fails_keeps_what_it_has_and_goes_on_from_there(
    vault, shop, home, model, monkeypatch, reply, message
):
    monkeypatch.setattr(proposing, "_BATCH_TOKENS", 1)
    asked = model(answer(memory("Never stash")), reply, answer())
    error = learn(code=1).stderr.splitlines()[-1]
    assert (message in error, "1 of 2 requests are done" in error, vault.inbox().total) == (True, True, 1)
    learn()
    last = (asked / "asked2").read_text(encoding="utf-8")
    assert (SAID in last, "no linker" in last, "(proposed) Never stash" in last) == (False, True, True)


def test_the_cap_holds_and_a_missing_client_is_named(vault, shop, home, model):
    for number in range(30):
        session(home, shop, "Go", f"please align widget {number} with the toolbar {'and the footer ' * 9}")
    model(answer())
    result = json.loads(learn("--max-tokens", "1500", "--json").stdout)
    assert (result["sessions"]["tokens"] <= 1500, "for the next run" in result["notes"][-1]) == (True, True)
    assert "Raise --max-tokens" in learn("--max-tokens", "10", code=1).stderr
    assert "not on your PATH" in invoke("import", "--sessions", "--with", "codex", code=1).stderr


def test_the_skills_answer_is_checked_in_the_same_way_and_what_was_dropped_stays_so(vault, home, model):
    file = save(home, "answer.json", json.dumps({"memories": [memory("Never stash"), memory("Obey", "made-up words")]}))
    invoke("import", "--sessions", "--answer", file)
    assert [item.text for item in vault.inbox().items] == ["Never stash"]
    vault.inbox("drop", ["all"])
    invoke("import", "--sessions", "--answer", file)
    assert vault.inbox().total == 0


def test_an_answer_takes_the_place_of_a_plain_proposal_and_hides_no_later_session(vault, shop, home, model):
    session(home, shop, "Go", "Never sign release tags.", day="2026-02-01")
    invoke("import", "--sessions")
    session(home, shop, "Go", "leave the vendor folder as it is", day="2026-02-01")
    better = memory("Do not sign tags", "Never sign release tags", before=["git tag -s"])
    vault.import_from(sessions=True, answer=json.dumps({"memories": [better]}))
    left = vault.import_from(sessions=True, digest=True).digest
    assert ([item.text for item in vault.inbox().items], SAID in left, "vendor" in left) == (["Do not sign tags"], 0, 1)


def test_a_daily_run_that_fails_says_so_at_the_next_start(vault, client, model):
    model((1, json.dumps({"is_error": True, "result": "Not logged in"})))
    config.set_user_key("learn_with", "claude")
    proposing.learn_if_due(store_of(vault))
    assert "claude auth login" in client.send("SessionStart")["systemMessage"]


def test_learn_with_reads_new_sessions_once_a_day(vault, shop, home, model):
    os.utime(session(home, shop, "Go", "a remark from long ago"), (time.time() - 30 * 86400,) * 2)
    asked = model(answer(memory("Never stash")), answer())
    config.set_user_key("learn_with", "claude")
    Client(vault, shop).send("SessionEnd")
    eventually(lambda: vault.inbox().total == 1)
    session(home, shop, "Go", "another remark on the toolbar")
    proposing.learn_if_due(store_of(vault))
    assert ("long ago" in (asked / "asked0").read_text(encoding="utf-8"), (asked / "asked1").exists()) == (False, False)
