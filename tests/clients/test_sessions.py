"""The real Claude Code and Codex, wired by `vaultmem install` alone."""

import json

import pytest

from tests.clients.laptop import Laptop, say, shell, tool
from tests.helpers import PROGRAM, ROOT, eventually, git, save
from tests.hooks.scene import CARD
from vaultmem.mcp.tools import Recall

pytestmark = pytest.mark.e2e
BOTH = pytest.mark.parametrize("client", ["claude", "codex"])


def test_what_claude_code_stores_reaches_codex_on_another_laptop(laptop, bare, tmp_path):
    laptop.vaultmem("remote", bare)
    laptop.vaultmem("sync")
    other = Laptop(tmp_path / "two")
    other.vaultmem("clone", bare, other.vault)
    laptop.vaultmem("install", "claude")
    other.vaultmem("install", "codex")
    laptop.session(
        "claude",
        "Look into the stalls",
        tool("remember", entity="Job Queue", fact="retries eleven times"),
        tool("episode", action="observe", content="stalls follow a failover", about="Job Queue"),
    )
    eventually(lambda: "End episode: Facts about Job Queue; 1 observation" in git(bare, "log", "--format=%s", "--all"))
    other.vaultmem("sync")
    first = other.session("codex", "Carry on")[0]
    assert "retries eleven times" in first
    assert "stalls follow a failover" in first


@BOTH
def test_the_first_request_has_the_tools_the_skills_and_a_routine(laptop, client):
    laptop.vaultmem("add", save(laptop.home, "card.md", CARD))
    laptop.vaultmem("install", client)
    first = laptop.session(client, "Please deploy the storefront to staging")[0]
    assert Recall.description[:40] in json.dumps(json.loads(first)["tools"])
    assert "debug-with-memory" in first
    assert "Run the smoke test" in first
    assert "whole body" not in first
    assert json.loads(laptop.vaultmem("stats", "--json"))["use_count"] == 1


@BOTH
def test_a_fix_is_noticed_and_a_headless_run_is_not_sent_back(laptop, client):
    laptop.vaultmem("install", client)
    save(laptop.project, "one.sh", "test -e fixed")
    save(laptop.project, "two.sh", "test -e fixed")
    checks = [shell(client, f"sh {name}.sh") for name in ("one", "two")]
    ending = tool("episode", action="end", summary="Both checks pass", todo=["Tell Bob"])
    requests = laptop.session(client, "Fix it", *checks, shell(client, "touch fixed"), *checks, ending, say())
    assert ["passes now" in request for request in requests] == [False] * 4 + [True] * 3
    (laptop.project / "fixed").unlink()
    assert len(laptop.session(client, "Fix it", *checks, shell(client, "touch fixed"), *checks, say(), say())) == 6
    assert "Tell Bob" in laptop.session(client, "Hello again")[0]
    assert "failed on" not in laptop.vaultmem("doctor")


def test_an_episode_outlasts_compaction_but_not_clear(laptop):
    laptop.vaultmem("install", "claude")
    laptop.vaultmem("remember", "Gateway", "listens on 8443")
    store = [tool("remember", entity="Cache", fact=f"holds {count} keys") for count in range(3)]
    turns = ["One", "/compact", "Two", "/clear", "Three"]
    _, requests = laptop.conversation(
        turns, store[0], say(), say("<summary>Work so far.</summary>"), store[1], say(), store[2], say()
    )
    assert all("listens on 8443" in request for request in requests)
    log = git(laptop.vault, "log", "--reverse", "--grep=Remember Cache", "--format=%(trailers:key=Episode)").split()
    assert log[1] == log[3] != log[5]


@BOTH
def test_the_plugin(laptop, client):
    laptop.env["PATH"] += f":{PROGRAM.parent}"
    laptop.vaultmem("remember", "Gateway", "listens on 8443")
    laptop.client(client, "plugin", "marketplace", "add", ROOT)
    laptop.client(client, "plugin", "install" if client == "claude" else "add", "vaultmem@vaultmem")
    first = laptop.session(client, "Hello")[0]
    assert "listens on 8443" in first
    assert "debug-with-memory" in first
    assert "both present" not in laptop.vaultmem("doctor")
    laptop.vaultmem("install", client)
    assert "both present" in laptop.vaultmem("doctor")


@pytest.mark.parametrize("as_plugin", [True, False])
def test_a_codex_session_commits_under_one_name_and_with_the_users_variables(laptop, as_plugin):
    laptop.env |= {"PATH": f"{laptop.env['PATH']}:{PROGRAM.parent}", "GIT_AUTHOR_NAME": "From The Shell"}
    if as_plugin:
        settings = laptop.home / ".codex/config.toml"
        settings.write_bytes(b"mcp_optional_startup_grace_ms = 30000\n" + settings.read_bytes())
        laptop.client("codex", "plugin", "marketplace", "add", ROOT)
        laptop.client("codex", "plugin", "add", "vaultmem@vaultmem")
    else:
        laptop.vaultmem("install", "codex")
    start = git(laptop.vault, "rev-parse", "HEAD")
    laptop.session("codex", "Look into the stalls", tool("remember", entity="Job Queue", fact="retries eleven times"))
    eventually(lambda: "End episode" in git(laptop.vault, "log", "--format=%s"))
    log = git(laptop.vault, "log", "--format=%an, %(trailers:key=Agent,separator=)", f"{start}..")
    assert set(log.splitlines()) == {"From The Shell, Agent: codex"}


@pytest.mark.parametrize("folder", [ROOT, ROOT / "plugin"], ids=["marketplace", "plugin"])
def test_the_plugin_is_valid(laptop, folder):
    assert "passed" in laptop.client("claude", "plugin", "validate", "--strict", folder)[0]


def test_installed_commands_and_agents_load(laptop):
    laptop.vaultmem("install", "claude")
    first = laptop.session("claude", "/vaultmem:recall the gateway's port")[0]
    assert "`recall` tool for: the gateway's port" in first
    assert "memory-researcher" in first


@BOTH
def test_a_client_reaches_the_vault_by_url(laptop, client):
    laptop.env["VAULTMEM_TOKEN"] = "a-token-for-the-tests"
    laptop.beside = [PROGRAM, "serve"]
    laptop.vaultmem("install", client, "--url", "http://127.0.0.1:7878")
    steps = tool("remember", entity="Gateway", fact="listens on 8443"), tool("recall", query="gateway port")
    assert "Stored notes" in laptop.session(client, "Hello", *steps)[-1]
    assert json.loads(laptop.vaultmem("history", "Gateway", "--json"))["commits"][0]["agent"].startswith(client)
