"""Nothing is shown twice, a context has a budget, and both can be looked into."""

import json

import pytest

from tests.helpers import ProcessApi, call_tool, git, invoke, run, save
from vaultmem.base import tokens
from vaultmem.settings import config
from vaultmem.state.session_log import context_of

QUESTION = "How often does the job queue retry a failed delivery?"
FACT = "retries a failed delivery five times, in jobs/queue.py"
ERROR = "KeyError: 'region' in the tenant's settings"


@pytest.mark.parametrize(
    ("tool", "given"), [("recall", {"query": "job queue retries"}), ("read", {"page": "Job Queue"})]
)
def test_what_the_agent_fetched_itself_is_not_shown(client, memory, tool, given):
    memory.remember("Job Queue", FACT)
    assert FACT in call_tool(memory.for_caller(memory.caller._replace(context=context_of("one", ""))), tool, **given)
    assert client.ask(QUESTION) == ""
    client.session = "two"
    assert FACT in client.ask(QUESTION)


def test_a_file_does_not_repeat_what_a_prompt_brought(client, memory):
    memory.remember("Job Queue", FACT)
    assert FACT in client.ask(QUESTION)
    assert client.read("jobs/queue.py") == ""


def test_one_answer_is_small_however_much_matches(client, vault):
    for number in range(30):
        save(vault, f"{'Long title ' * 9}{number}.md", f"jobs/queue.py 重试 {'and a delivery fails again. ' * 200}")
    assert 100 < tokens.count(client.read("jobs/queue.py")) <= 400


def test_files_get_half_of_the_budget_and_the_user_is_told_once_when_all_is_spent(client, vault):
    config.set_user_key("max_unasked_tokens", 400)
    words = ["alpaca", "bison", "camel", "dingo", "eland", "ferret", "gecko", "heron"]
    lines = [f"- {word}.py is generated\n- `KeyError: '{word}' in the tenant's settings` is fine\n" for word in words]
    save(vault, "Zoo.md", f"## Facts\n{''.join(lines)}")
    by_files = [client.read(f"{word}.py") for word in words]
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    outputs = [client.send("PostToolUseFailure", error=ERROR.replace("region", word), **call) for word in words]
    by_errors = [output.get("hookSpecificOutput", {}).get("additionalContext", "") for output in outputs]
    assert 0 < sum(map(tokens.count, by_files)) <= 200 < sum(map(tokens.count, by_files + by_errors)) <= 400
    assert sum("budget" in output.get("systemMessage", "") for output in outputs) == 1
    client.send("PreCompact")
    assert client.read("heron.py")


def test_prompt_enrichment_turns_off_every_moment(client, memory):
    memory.remember("Job Queue", f"{FACT}, and `{ERROR}` stops it")
    config.set_user_key("prompt_enrichment", False)
    assert client.ask(QUESTION) == client.read("jobs/queue.py") == client.bash("make", True, ERROR) == ""


def test_status_counts_what_was_shown_and_then_read(client, vault):
    for name in ("queue", "price"):
        save(vault, f"About {name}.md", f"Take care in src/{name}.py.")
        assert client.read(f"src/{name}.py")
    for page in ("About queue", "Home"):
        call_tool(ProcessApi(vault), "read", page=page)
    status = json.loads(invoke("status", "--json").stdout)
    assert (status["shown"], status["shown_then_read"]) == (2, 1)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--error", ERROR], "it quotes the line"),
        (["--file", "jobs/queue.py"], "it names queue.py"),
        (["--event", "SessionStart"], "Pinned rules: 1 shown"),
        (["--event", "SubagentStart"], "Pinned rules: 1 shown"),
    ],
)
def test_each_moment_is_explained_and_changes_nothing(memory, vault, options, reason):
    memory.remember("Job Queue", f"{FACT}, and `{ERROR}` stops it", pin=True)
    head, told = git(vault, "rev-parse", "HEAD"), run("hook", *options, "--explain").stdout
    assert reason in told
    assert FACT in told
    assert (git(vault, "rev-parse", "HEAD"), vault.status().shown) == (head, 0)
