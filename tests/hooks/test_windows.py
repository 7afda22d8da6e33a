"""What Windows needs of the hooks, as far as another system can show it."""

import json
import shlex
import sys
from types import SimpleNamespace

import pytest

from tests.helpers import save
from vaultmem.base.timeouts import call_with_timeout
from vaultmem.clients import codex_config, config_entries, doctor, names, shell
from vaultmem.server.launcher import start_job

PROGRAM, VAULT = "C:/Users/Ann O'Neil/bin/vaultmem.exe", "C:/Users/Ann O'Neil/Ann’s $vault"


@pytest.fixture
def windows(monkeypatch):
    for module in (shell, codex_config):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(config_entries, "_program", lambda: [PROGRAM])


def words(client):
    return [PROGRAM, "--vault", VAULT, "hook", "--client", client]


@pytest.mark.parametrize(
    ("client", "fields"),
    [
        ("claude", {"command": PROGRAM, "args": words("claude")[1:]}),
        (
            "codex",
            {
                "command": "& 'C:/Users/Ann O''Neil/bin/vaultmem.exe' --vault 'C:/Users/Ann O''Neil/Ann’’s $vault' "
                "hook --client codex"
            },
        ),
    ],
)
def test_a_hook_with_posix_quotes_is_replaced_by_one_that_runs(windows, client, fields):
    document = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": shlex.join(words(client))}]}]}}
    assert config_entries.our_words(document["hooks"]["Stop"][0]["hooks"][0]) == words(client)
    config_entries.add_hooks(document, names.named(client).hooks(words(client)).items())
    assert document["hooks"]["Stop"] == [{"hooks": [{"type": "command", "timeout": 5, **fields}]}]
    assert config_entries.our_words(fields) == words(client)
    config_entries.drop_hooks(document)
    assert not any(document["hooks"].values())


def test_plain_words_get_no_quotes(windows):
    assert shell.handler_fields(["C:/bin/vaultmem.exe", "hook"]) == {"command": "C:/bin/vaultmem.exe hook"}


def test_backslashes_in_a_hook_added_by_hand_stay(windows):
    handler = {"command": r'"C:\Program Files\vaultmem.exe" --vault D:\notes hook'}
    assert config_entries.our_words(handler) == [r"C:\Program Files\vaultmem.exe", "--vault", r"D:\notes", "hook"]
    assert config_entries.our_words({"command": r"& 'C:\log.exe' C:\bin\vaultmem.exe hook"}) == []


def test_doctor_names_a_codex_hook_that_powershell_would_not_run(windows, vault, home):
    hooks = {"Stop": [{"hooks": [{"command": shlex.join(words("codex"))}]}]}
    save(home, ".codex/hooks.json", json.dumps({"hooks": hooks}))
    assert any("PowerShell" in problem.message for problem in doctor.doctor(vault.doctor).problems)


def test_a_jobs_answer_arrives_while_a_launcher_holds_the_pipe(vault, home, monkeypatch):
    script = (
        f'#!/bin/sh\n"{sys.executable}" "$@"\nwhile [ ! -e "{home}/done" ]; do sleep 0.1; done\ntouch "{home}/ended"\n'
    )
    (program := save(home, "launcher", script)).chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    try:
        call_with_timeout(60, lambda: start_job("end-session", vault.path, timeout=600))
        assert not (home / "ended").exists()
    finally:
        save(home, "done", "")
