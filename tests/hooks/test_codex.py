"""What Codex passes to the server, and the one name under which its session commits."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from tests.helpers import ROOT, ProcessApi, save
from vaultmem.clients import codex_config, doctor, install, names
from vaultmem.clients.events import Payload
from vaultmem.mcp.callers import Callers

PAYLOADS = sorted(Path(__file__).with_name("payloads").glob("*.json"))


def test_doctor_notices_an_entry_that_lacks_variables_and_install_adds_them(vault, home, monkeypatch):
    def messages():
        return [problem.message for problem in doctor.doctor(vault.doctor).problems if "pass" in problem.message]

    monkeypatch.setenv("GH_TOKEN", "must-not-show")
    entry = 'command = "vaultmem"\nargs = ["mcp"]\nenv_vars = ["SSH_AUTH_SOCK", {name = "MINE", source = "local"}]\n'
    file = save(home, ".codex/config.toml", f"[mcp_servers.vaultmem]\n{entry}")
    (message,) = messages()
    assert "vaultmem install codex" in message
    install.apply("codex", vault.path, in_project=False, hooks_only=False, dry_run=False)
    text = file.read_text(encoding="utf-8")
    listed = tomllib.loads(text)["mcp_servers"]["vaultmem"]["env_vars"]
    assert listed[:2] == ["SSH_AUTH_SOCK", {"name": "MINE", "source": "local"}]
    for name in ("GH_TOKEN", "GITEA_TOKEN", "HTTPS_PROXY", "no_proxy", "GIT_SSL_CAINFO", "HF_HOME", "SSH_AUTH_SOCK"):
        assert listed.count(name) == 1
    assert "must-not-show" not in text + message
    assert messages() == []


def test_the_plugin_names_the_same_variables():
    entry = json.loads((ROOT / "plugin/.mcp.json").read_bytes())["mcpServers"]["vaultmem"]
    assert codex_config.missing_variables(entry) == []


def test_the_plugins_hook_tells_the_clients_apart():
    for file in PAYLOADS:
        assert names.sender_of(Payload.parse(file.read_bytes(), "", {}), None).name == file.name.partition("-")[0]


@pytest.mark.parametrize(
    ("variables", "client"), [(["CLAUDE_PLUGIN_ROOT"], "claude"), (["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"], "codex")]
)
def test_without_a_transcript_the_plugins_variables_tell(monkeypatch, variables, client):
    for name in variables:
        monkeypatch.setenv(name, "/plugins/vaultmem")
    payload = json.dumps({"hook_event_name": "Stop", "transcript_path": None}).encode()
    assert names.sender_of(Payload.parse(payload, "", os.environ), None).name == client


def test_codexs_tool_calls_commit_under_its_hooks_name(vault):
    api = ProcessApi(vault)
    api.for_caller(Callers(api).over_stdio({}, "codex-mcp-client", {})).remember(
        "Gateway", "listens on 8443", general=True
    )
    assert vault.history().commits[0].agent == "codex"
