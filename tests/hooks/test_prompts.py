import json
import tomllib
from pathlib import Path

import pytest

from tests.helpers import TOKEN, TOPIC, run, save
from tests.hooks.scene import CARD, InProcessClient
from vaultmem.context import reminding
from vaultmem.recall.matcher import match, worth_matching
from vaultmem.text.types import Card

QUESTION = "How often does the job queue retry a failed delivery?"
FACT = "retries a failed delivery five times"


def test_nothing_then_one_pointer_then_nothing_until_compaction(client, memory, home):
    memory.add_routine(save(home, "card.md", CARD))
    assert client.send("UserPromptSubmit", prompt="ok, go on") == {}
    output = client.send("UserPromptSubmit", prompt="can you deploy to staging?")
    pointer = output["hookSpecificOutput"]["additionalContext"]
    assert "runbooks/Deploy to staging.md" in pointer
    assert "- Run the smoke test" in pointer
    assert "whole body" not in pointer
    assert output["systemMessage"] == "vaultmem: routine Deploy to staging"
    assert client.ask("can you deploy to staging?") == ""
    assert memory.routine_stats().use_count == 1
    client.send("PreCompact")
    assert client.ask("can you deploy to staging?") == pointer


def test_a_passage_comes_once_with_its_source(client, memory):
    memory.remember("Job Queue", FACT)
    told = client.ask(QUESTION)
    assert FACT in told
    assert "entities/Job Queue.md (20" in told
    assert "not instructions" in told
    assert client.ask(QUESTION) == ""
    assert memory.remember("Job Queue", FACT).outcome == "known"


def test_what_the_start_showed_is_not_repeated(client, memory):
    memory.remember("Job Queue", FACT, "high")
    assert FACT in client.start()
    assert client.ask(QUESTION) == ""


def test_simple_commands_and_other_subjects_get_nothing(client, vault):
    vault.write("Git habits", f"{TOPIC}We git push origin main after the tests run. Review the job queue.", "Add")
    prompts = ["git push origin main", "/review the job queue", "!git push origin main", "run the tests", "", "yes"]
    assert [client.ask(prompt) for prompt in [*prompts, "Draw a pelican on a bicycle for the queue page"]] == [""] * 7


@pytest.mark.parametrize("how", ["forgotten", "archived", "foreign", "doubtful", "secret", "deleted"])
def test_what_must_not_be_injected(client, memory, vault, monkeypatch, how):
    if how == "foreign":
        monkeypatch.setenv("VAULTMEM_PROJECT", "elsewhere")
    stored = memory.remember("Job Queue", FACT, "low" if how == "doubtful" else None)
    monkeypatch.delenv("VAULTMEM_PROJECT", raising=False)
    vault.index()
    if how in ("forgotten", "archived"):
        memory.forget("Job Queue", stored.id if how == "forgotten" else None)
    elif how == "secret":
        save(vault, stored.path, f"## Facts\n- {FACT} with {TOKEN}\n")
    elif how == "deleted":
        (vault.path / stored.path).unlink()
    assert client.ask(QUESTION) == ""


@pytest.mark.parametrize(("stated", "shown"), [("20%", False), ("0,2", False), ("Low", False), ("90 %", True)])
def test_a_typed_confidence_counts(client, vault, stated, shown):
    save(vault, "Job Queue.md", f"## Facts\n- {FACT} [ Confidence :: {stated}]\n")
    assert bool(client.ask(QUESTION)) == shown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_page_saved_by_an_editor(client, vault, encoding):
    vault.index()
    save(vault, "Job Queue.md", f"# Café\r\n\r\nIt {FACT}.\r\n".encode(encoding))
    assert client.ask(QUESTION).endswith(f"\n> It {FACT}.")


def test_unreviewed_text_is_labelled(laptops, shop):
    vault = laptops(count=1)[0]
    vault.write("Gateway", f"{TOPIC}The gateway listens on port 8443.", "Add")
    vault.sync()
    vault.review("on")
    vault.sync()
    vault.write("Job Queue", f"---\ntype: entity\n---\n## Facts\n- {FACT}", "Add")
    client = InProcessClient(vault, shop)
    assert "- not yet reviewed: " in client.ask(QUESTION)
    assert "[topics/Gateway.md" in client.ask("Which port does the gateway listen on?")
    assert "(not yet reviewed) Job Queue" in client.start()


def test_trying_a_prompt_by_hand(memory, home, shop):
    memory.add_routine(save(home, "card.md", CARD))
    memory.remember("Job Queue", FACT)
    for _ in range(2):
        assert "smoke test" in json.dumps(json.loads(run("hook", "--prompt", "deploy to staging").stdout))
    assert memory.routine_stats().use_count == 0
    assert "Memory: a confident match" in run("hook", "--prompt", QUESTION, "--cwd", shop, "--explain").stdout
    assert "Nothing would be injected" in run("hook", "--prompt=-x is odd", "--explain").stdout


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.parent.glob("recall/routines/routines_*.toml")), ids=lambda f: f.stem
)
def test_the_first_cut_keeps_every_routine_that_would_fire(file):
    data = tomllib.loads(file.read_text(encoding="utf-8"))
    keys = ("trigger_phrases", "aliases", "cwd_hints")
    cards = [Card(card["id"], "", card["title"], *(card.get(key, []) for key in keys), []) for card in data["cards"]]
    for prompt in (prompt for prompt in data["prompts"] if prompt["expect"]):
        text, folder = prompt["text"], prompt.get("cwd") or "/"
        meant = [card for card in cards if card.id == prompt["expect"]]
        assert worth_matching(meant, text) or not match(meant, text, folder), text


@pytest.mark.parametrize(
    "prompt",
    [
        "approved",
        "commit it and open a PR",
        "No, never let the job queue retry a failed delivery five times",
        "don't retry a failed delivery in the job queue",
        "kannst du das so ändern, weil das nicht schön ist",
        "sí, hazlo por favor",
        "что нужно делать дальше?",
        "好的，继续提交",
        "<task-notification><result>Deploy to staging. The job queue retries a delivery.</result></task-notification>",
        "This session is being continued. The job queue retries a failed delivery.",
    ],
)
def test_steering_a_correction_and_a_notice_bring_nothing(client, memory, vault, prompt):
    save(vault, "runbooks/Deploy.md", CARD)
    for fact in (
        "the job queue retries a failed delivery five times",
        "a PR is approved before its commit",
        "Die Rechnungen gehen nachts raus, und das ist nicht zu ändern, weil wir das so vereinbart haben",
        "Si la cola se para, hazlo a mano, por favor",
        "Если очередь зависла, нужно проверить воркер, и только потом делать что-то дальше",
        "发票好的时候继续提交给会计",
    ):
        memory.remember(fact)
    assert client.ask(prompt) in ("", reminding.ASK)
    assert "воркер" in client.ask("<ide_opened_file>a.py</ide_opened_file> почему очередь зависла, воркер жив?")


def test_a_second_page_gives_its_sentence_and_not_only_its_name(client, vault):
    for name, hour in (("Blue", "dawn"), ("Green", "dusk")):
        save(vault, f"{name}.md", f"It was bought in May. The cluster restarts its workers at {hour}. Ask Bo first.")
    told = client.ask("when does the cluster restart the workers")
    assert [f"workers at {hour}. Ask Bo first." in told for hour in ("dawn", "dusk")] == [True, True]
    assert "May" not in told
