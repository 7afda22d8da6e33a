"""`vaults`, `clone --project`, and which commands mean one vault alone."""

import json
import shlex

import pytest

from tests.helpers import Server, git, invoke, run, save
from vaultmem import ConfigError, InvalidInputError, NotFoundError, Vault
from vaultmem.settings import config


def listed():
    return {one["name"]: one for one in json.loads(invoke("vaults", "list", "--json").stdout)["vaults"]}


def test_add_list_and_remove_keep_the_rest_of_the_config(vault, fresh, shop):
    file = config.user_config_path()
    file.write_text(before := f"# mine\n{file.read_text()}")
    said = invoke("vaults", "add", "Team", fresh.path, "--project", "https://Example.com/acme/*.git").stdout
    assert "recall searches default, team, and the project's facts and pages go to team" in said
    assert [(name, one["path"], one["projects"]) for name, one in listed().items()] == [
        ("default", str(vault.path), []),
        ("team", str(fresh.path), ["example.com/acme/*"]),
    ]
    invoke("vaults", "add", "team", fresh.path, "--read-only")
    assert (listed()["team"]["projects"], listed()["team"]["read_only"]) == ([], True)
    invoke("vaults", "remove", "team")
    assert (list(listed()), (fresh.path / "Home.md").exists()) == (["default"], True)
    assert file.read_text().startswith(before)


def test_what_cannot_be_added(vault, team, fresh, bare, tmp_path):
    Vault.init(inner := vault.path / "inner").close()
    git(fresh, "remote", "add", "origin", f"file://{bare}/")
    for name, path, message in [
        ("repo", fresh.path, "reserved"),
        ("a b", fresh.path, "letters, digits"),
        ("team", fresh.path, "is taken"),
        ("mine", vault.path, "vaults add default"),
        ("again", team.path, "your vault team already"),
        ("default", team.path, "your vault team already"),
        ("inner", inner, "inside one another"),
        ("twin", fresh.path, "same remote"),
        ("nothing", tmp_path / "nothing", "no vault at"),
    ]:
        with pytest.raises((InvalidInputError, NotFoundError), match=message):
            vault.vaults("add", name, path)
    with pytest.raises(InvalidInputError, match="same remote"):
        vault.remote(bare)
    assert list(listed()) == ["default", "team"]


@pytest.mark.parametrize("text", ["[vaults.team]\nprojects = []", "[vaults]\nteam = 1", "[docs]\nshop = 'docs'"])
def test_a_mistake_in_the_config_is_named(text):
    save(config.user_config_path().parent, "config.toml", text)
    with pytest.raises(ConfigError, match=r"vaults\.team|docs\.shop"):
        config.load_user_config()


def test_a_cloned_team_vault_never_becomes_the_default(bare, home, shop):
    said = invoke("clone", bare, home / "team", "--project", "example.com/acme/shop").stdout
    assert "no vault of your own yet" in said
    invoke("init", home / "team")
    invoke("init", home / "mine")
    assert [one["path"] for one in listed().values()] == [str(home / "mine"), str(home / "team")]


def test_a_team_vault_that_was_the_default_is_put_beside_a_new_one(vault, fresh, shop, keep_open):
    running = keep_open(Vault())
    invoke("vaults", "add", "default", fresh.path)
    invoke("vaults", "add", "team", vault.path, "--project", "*")
    assert keep_open(Vault()).remember("Queue: retries", general=True).vault == "default"
    assert (fresh.path / "entities/Queue.md").exists()
    assert not running.recall("retries").passages


def test_vault_means_that_one_alone(memory, team, vault, monkeypatch, keep_open):
    memory.remember("Queue: retries five times")
    memory.remember("Editor: retries are shown in red", general=True)

    def found(*arguments):
        return {
            one["vault"] for one in json.loads(invoke(*arguments, "recall", "retries", "--json").stdout)["passages"]
        }

    assert found() == {"default", "team"}
    assert found("--vault", vault.path) == found("--vault", "default") == {"default"}
    assert found("--vault", team.path) == found("--vault", "team") == {"team"}
    assert vault.remember("Cache: is warm").address == "entities/Cache.md"
    assert (
        "No vault 'team' is in use here"
        in invoke("--vault", vault.path, "remember", "A: b", "--to", "team", code=1).stderr
    )
    monkeypatch.setenv("VAULTMEM_VAULT", str(vault.path))
    assert found() == {"default", "team"}
    monkeypatch.setenv("VAULTMEM_VAULT", str(team.path))
    assert found() == {"team"}


def test_one_install_and_one_server_serve_a_vault_that_is_added_later(vault, add_vault, shop, home):
    invoke("install", "claude", "--no-model")
    entry = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["vaultmem"]
    hook = json.loads((home / ".claude/settings.json").read_bytes())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    with Server(None, command=[entry["command"], *entry["args"]]) as server:
        add_vault("team", "example.com/acme/shop")
        assert "Stored in team:entities/Queue.md" in server.call("remember", entity="Queue", fact="retries five times")
        assert "default:entities/Me.md" in server.call("remember", entity="Me", fact="retries annoy me", to="default")
        assert server.call("recall", query="retries").count(":entities/") == 2
        assert "default:" not in server.call("recall", query="retries", vault="team")
        assert "team:entities/Me.md" in server.call("move", page="Me", to="team:")
    with Server(None, command=[entry["command"], *entry["args"]]) as server:
        assert "go to team, which colleagues read" in server.hello["instructions"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(shop)}).encode()
    assert "retries five times" in run(*shlex.split(hook)[1:], "--explain", input=event).stdout
