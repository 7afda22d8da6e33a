import json
import plistlib
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.helpers import run, save
from vaultmem import InvalidInputError, Vault
from vaultmem.clients import install
from vaultmem.web import service_files
from vaultmem.web.address import Address

URL = "https://memory.example.com/mcp"


def wire(client, vault=None, **options):
    return install.apply(client, vault, **{"in_project": False, "hooks_only": False, "dry_run": False} | options)


def test_the_services_keep_an_odd_path_whole_and_hold_no_token(tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_TOKEN", "a-token-that-must-not-show")
    root = tmp_path / 'my "$100%" <vault>'
    Vault.init(root).close()
    unit = run("--vault", root, "serve", "--print-service", "systemd").stdout
    assert f'--vault "{tmp_path}/my \\"$$100%%\\" <vault>" serve --listen 127.0.0.1:7878\n' in unit
    job = service_files.definition("launchd", root, Address.parse("[::1]:80"))
    assert plistlib.loads(job.encode())["ProgramArguments"][-4:] == [str(root), "serve", "--listen", "[::1]:80"]
    assert "must-not-show" not in unit + job


@pytest.mark.parametrize(
    ("proxy", "kept"),
    [
        ("http://proxy.test:3128", "http://proxy.test:3128"),
        ("http://ann:must-not@sh/ow@proxy.test:3128", "http://ann@proxy.test:3128"),
        ("ann:must-not-show@proxy.test:3128", "ann@proxy.test:3128"),
        ("socks5://must-not-show@proxy.test", "socks5://proxy.test"),
    ],
)
def test_the_services_get_the_network_settings_but_no_credential(tmp_path, monkeypatch, proxy, kept):
    plain = {"SSH_AUTH_SOCK": "/run/agent", "GIT_SSL_CAINFO": "/ca.pem", "NO_PROXY": "a.test", "HF_HOME": "/models"}
    hidden = {"HTTPS_PROXY": proxy, "GH_TOKEN": "must-not-show", "GIT_SSH_COMMAND": "sshpass -p must-not-show ssh"}
    for name, value in (plain | hidden).items():
        monkeypatch.setenv(name, value)
    address = Address.parse("127.0.0.1:7878")
    unit, job, task = (
        service_files.definition(manager, tmp_path, address) for manager in ("systemd", "launchd", "windows")
    )
    for name, value in (plain | {"HTTPS_PROXY": kept}).items():
        assert f"{name}={value}" in unit
        assert plistlib.loads(job.encode())["EnvironmentVariables"][name] == value
    for definition in (unit, job, task):
        assert "must-not" not in definition
        assert "GH_TOKEN" in definition


def test_the_windows_task_keeps_an_odd_path_whole():
    task = service_files.definition("windows", Path("C:/Zoë & <Ann>/my vault"), Address.parse("127.0.0.1:7878"))
    assert task.isascii()
    arguments = ElementTree.fromstring(task).findtext(".//{*}Arguments")
    assert arguments.endswith('--vault "C:/Zoë & <Ann>/my vault" serve --listen 127.0.0.1:7878')


def test_a_url_needs_no_vault(home):
    assert run("install", "claude", "--url", "https://memory.example.com/").returncode == 0
    assert json.loads((home / ".claude.json").read_bytes())["mcpServers"]["vaultmem"] == {
        "type": "http",
        "alwaysLoad": True,
        "url": URL,
        "headers": {"X-Vaultmem-Agent": "claude-code", "Authorization": "Bearer ${VAULTMEM_TOKEN}"},
    }
    hooks = json.loads((home / ".claude/settings.json").read_bytes())["hooks"]
    assert {handler["type"] for (group,) in hooks.values() for handler in group["hooks"]} == {"mcp_tool"}
    assert "tool_response" not in str(hooks)  # which holds the text of each file that is read


@pytest.mark.parametrize(
    ("client", "name"), [("claude", ".claude.json"), ("codex", ".codex/config.toml"), ("pi", ".pi/agent/mcp.json")]
)
def test_from_a_vault_to_a_url_and_back(vault, home, client, name):
    def entry():
        text = file.read_bytes().decode()
        return (tomllib.loads(text)["mcp_servers"] if client == "codex" else json.loads(text)["mcpServers"])["vaultmem"]

    own = "# mine\nmodel = 'x'\n" if client == "codex" else '{\n  "mine": 1\n}\n'
    file = save(home, name, own)
    wire(client, vault.path)
    local = entry()
    wire(client, url=URL)
    assert (entry()["url"], {"command", "args", "env_vars"} & entry().keys()) == (URL, set())
    assert wire(client, url=URL).changes == []
    wire(client, vault.path)
    assert entry() == local
    wire(client, url=URL)
    wire(client)
    assert file.read_bytes().decode() == own


@pytest.mark.parametrize(
    "url", ["memory.example.com", "ftp://x", "https://ada:secret@x", "https://x/?token=1", "https://${X}"]
)
def test_a_bad_url(url):
    with pytest.raises(InvalidInputError, match="such as"):
        wire("claude", url=url)
