"""The entry point: whatever comes in, valid JSON goes out and the exit code is 0."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import platformdirs
import pytest

from tests.helpers import C_LOCALE, PROGRAM, invoke, run, save, store_of
from tests.hooks.scene import Client, InProcessClient
from vaultmem.base import appdata
from vaultmem.base.locks import exclusive
from vaultmem.settings import config

PAYLOADS = sorted(Path(__file__).with_name("payloads").glob("*.json"))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_every_captured_payload(vault, memory, shop, name):
    """The first of each kind of event goes through the real program."""
    memory.remember("Gateway", "listens on 8443", general=True)
    kinds = set()
    for file in (file for file in PAYLOADS if file.name.startswith(name)):
        payload = json.loads(file.read_bytes()) | {"session_id": file.name}
        client = InProcessClient if payload["hook_event_name"] in kinds else Client
        kinds.add(payload["hook_event_name"])
        output = client(vault, shop).deliver(payload, "--client", name)
        if payload["hook_event_name"] == "SessionStart":
            assert output.keys() == {"hookSpecificOutput", "systemMessage"}
            assert output["hookSpecificOutput"]["hookEventName"] == "SessionStart"
            assert "listens on 8443" in output["hookSpecificOutput"]["additionalContext"]
        elif payload["hook_event_name"] == "SubagentStart":
            assert "`recall`" in output["hookSpecificOutput"]["additionalContext"]
        else:
            assert output == {}, file.name
    assert [commit.summary for commit in vault.history().commits][1:] == ["Set up the vault"]


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\xfe\x00", b'{"hook_event_name": 7}', b"[" * 10**5], ids=len)
def test_malformed_input_is_shown_by_doctor(vault, data):
    done = run("hook", input=data)
    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert "not a JSON object" in invoke("doctor").stdout


@pytest.mark.parametrize(
    "line",
    ["hook --nope", "--nope hook", "hook --client", "hook --client vim", "--vault hook --client codex", "hook x"],
)
def test_wrong_flags(vault, line):
    done = run(*line.split(), input=b'{"hook_event_name": "Stop"}')
    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert done.stderr.startswith("vaultmem hook: ")


def test_other_commands_may_speak_of_a_hook(vault):
    assert run("search", "hook").stdout == run("--vault", vault.path, "search", "hook").stdout == "Nothing found.\n"
    assert "Usage" in run("hook", "--help").stdout


def test_fields_of_any_shape(client):
    for event in ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreToolUse", "Stop"):
        for junk in (None, [1], "../\0x"):
            fields = dict.fromkeys(("prompt", "tool_input", "tool_response", "session_id", "tool_use_id"), junk)
            assert client.send(event, tool_name="Bash", **fields) == {}


def test_a_missing_vault_is_shown_by_doctor_until_it_is_back(client, vault, tmp_path):
    client.ask("a first prompt")
    shutil.move(vault.path, tmp_path / "aside")
    done = run("hook", input=json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "a b"}).encode())
    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert "UserPromptSubmit failed" in invoke("doctor", code=1).stderr
    shutil.move(tmp_path / "aside", vault.path)
    client.ask("and again")
    assert invoke("doctor").stdout == "No problems found.\n"


def test_held_locks_stop_no_hook(memory, vault, shop):
    client = Client(vault, shop)
    client.start()
    memory.remember("Gateway", "listens on 8443")
    index = store_of(vault).index.folder
    with exclusive(vault.path / ".git/vaultmem/write.lock", ""), exclusive(index / "index.lock", ""):
        assert "8443" in Client(vault, client.folder, "two").start()
        assert (client.ask("what else is there to do?"), client.stop(), client.send("SessionEnd")) == ("", {}, {})
    with exclusive(vault.path / ".git/vaultmem/write.lock", ""):
        assert "holds the write lock" in invoke("doctor").stdout


def test_input_that_never_ends_meets_the_deadline(vault):
    with subprocess.Popen([PROGRAM, "hook"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert (process.stdout.read(), process.wait()) == (b"{}\n", 0)


def test_any_locale(vault, memory, shop):
    memory.remember("Größe", "缓存 holds the zebra tables ✓")
    (shop / "größe").mkdir()
    assert "holds the zebra tables ✓" in Client(vault, shop / "größe", "é", C_LOCALE).start()
    assert "缓存 holds the zebra tables ✓" in Client(vault, shop, "b", C_LOCALE).ask("Größe 缓存 zebra tables")


def test_with_no_server_an_event_with_nothing_to_say_opens_no_vault(vault):
    payload = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "make"}}
    done = run("hook", input=json.dumps(payload).encode(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.M))
    assert "vaultmem.hooks.answering" in imported
    assert sorted(imported & {"mcp", "pydantic", "dulwich", "yaml", "click", "tantivy"}) == []


def test_a_changed_setting_counts_at_once(client, memory, shop):
    memory.remember("Job Queue", "retries five times with backoff")
    question = "does the job queue retry with backoff?"
    assert client.ask("nothing of note") == ""
    save(shop, ".vaultmem.toml", "prompt_enrichment = false")
    assert client.ask(question) == ""
    config.set_user_key("prompt_enrichment", "off")
    save(shop, ".vaultmem.toml", "prompt_enrichment = true")
    assert client.ask(question) == ""
    client.env = {"VAULTMEM_PROMPT_ENRICHMENT": "1"}
    assert "five times" in client.ask(question)


@pytest.mark.parametrize("kind", ["config", "cache", "state"])
def test_the_folders_are_the_platforms(kind, monkeypatch):
    monkeypatch.delenv("VAULTMEM_HOME")
    assert appdata.app_folder(kind) == getattr(platformdirs, f"user_{kind}_dir")("vaultmem", appauthor=False)


@pytest.mark.e2e
@pytest.mark.parametrize(("megabytes", "is_skipped"), [(7, False), (400, True)])
def test_a_large_event_fits_in_300_megabytes(vault, megabytes, is_skipped):
    # glibc reserves 64 MB of addresses for each thread, which the limit would count.
    command = ["sh", "-c", 'ulimit -v 300000 && MALLOC_ARENA_MAX=1 exec "$0" hook', PROGRAM]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write('{"hook_event_name": "UserPromptSubmit", "prompt": "🙂'.encode())
        for _ in range(megabytes):
            process.stdin.write(b"word " * (2**20 // 5))
        output, errors = process.communicate(b'"}')
    assert (process.returncode, output) == (0, b"{}\n")
    assert errors == (b"vaultmem hook: The event is over 8 MiB, and was skipped.\n" if is_skipped else b"")
