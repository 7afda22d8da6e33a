from pathlib import Path

import pytest

from tests.facts.scenes import commits, known
from tests.helpers import Server, git, git_commit, run, save
from vaultmem import ConfigError, NotFoundError
from vaultmem.mcp.instructions import of_vault
from vaultmem.settings import config, project
from vaultmem.settings.caller import Caller


def detect(folder):
    return project.detect(
        Caller.of_this_process("test")._replace(folder=str(folder)), folder.parent / "vault", config.load_user_config()
    )


def repository(folder, url=None):
    save(folder, "src/x", "x")
    git(folder, "init", "-q")
    git_commit(folder)
    if url:
        git(folder, "remote", "add", "fork", "git@example.com:me/other.git")
        git(folder, "remote", "add", "origin", url)
    return folder


def test_one_repository_is_one_project_however_it_was_cloned(tmp_path, monkeypatch):
    ssh = repository(tmp_path / "a/shop", "git@GitHub.com:Acme/shop.git")
    https = repository(tmp_path / "b/Shop", "https://ada:pw@github.com:443/acme/shop/")
    git(ssh, "worktree", "add", tmp_path / "elsewhere")
    assert {detect(folder).key for folder in (ssh, https, tmp_path / "elsewhere", ssh / "src")} == {
        "github.com/acme/shop"
    }
    assert detect(repository(tmp_path / "c/My_Shop 2") / "src").key == "my-shop-2"
    assert detect(save(tmp_path, "Plain Folder/x", "").parent).key == "plain-folder"
    save(ssh, ".vaultmem.toml", '\ufeffProject = "The Shop"\r\n')
    assert detect(ssh / "src").key == "the-shop"
    monkeypatch.setenv("VAULTMEM_PROJECT", "other")
    assert detect(ssh).key == "other"


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_an_empty_dot_git_is_no_repository(tmp_path, make):
    shop = repository(tmp_path / "shop")
    plain = save(tmp_path, "notes/x", "").parent
    make(tmp_path / ".git")
    make(shop / "src/.git")
    assert [detect(folder).key for folder in (shop / "src", plain)] == ["shop", "notes"]


def test_the_home_folder_and_the_vault_are_no_project(vault, home):
    assert [detect(folder).key for folder in (home, vault.path)] == ["", ""]


def test_a_project_may_capture_less_and_never_more(tmp_path, monkeypatch):
    file = save(tmp_path, "p/.vaultmem.toml", 'auto_capture = "full"\nmax_auto_memories_per_session = 99\nvault = "/x"')
    found = detect(file.parent)
    assert (found.settings.auto_capture, found.settings.max_auto_memories_per_session, len(found.warnings)) == (
        "tiered",
        10,
        1,
    )
    file.write_bytes(b'auto_capture = "confirm-all"\nmax_auto_memories_per_session = 2')
    assert (detect(file.parent).settings.auto_capture, detect(file.parent).settings.max_auto_memories_per_session) == (
        "confirm-all",
        2,
    )
    monkeypatch.setenv("VAULTMEM_AUTO_CAPTURE", "full")
    assert detect(file.parent).settings.auto_capture == "full"
    monkeypatch.setenv("VAULTMEM_AUTO_CAPTURE", "always")
    with pytest.raises(ConfigError, match="VAULTMEM_AUTO_CAPTURE"):
        detect(file.parent)


@pytest.mark.parametrize(
    ("mode", "outcomes"),
    [
        ("off", ["off"] * 3),
        ("confirm-all", ["inbox"] * 3),
        ("tiered", ["stored", "inbox", "inbox"]),
        ("full", ["stored"] * 3),
    ],
)
def test_the_mode_governs_only_an_agents_own_initiative(memory, monkeypatch, mode, outcomes):
    monkeypatch.setenv("VAULTMEM_AUTO_CAPTURE", mode)
    levels = [0.9, 0.4, None]
    assert [memory.remember("E", f"Fact {level}", level, auto=True).outcome for level in levels] == outcomes
    assert [
        memory.episode("observe", f"Seen {level}", confidence=level, auto=True).outcome for level in levels
    ] == outcomes
    assert commits(memory) == 1 + 2 * outcomes.count("stored")
    assert git(memory.vault, "status", "--porcelain") == ""
    assert memory.remember("E", "Asked for", 0.1).outcome == "stored"
    instructions = of_vault(memory)
    assert ("no page unasked" in instructions) == (mode in ("off", "confirm-all"))


@pytest.mark.e2e
def test_the_limit_is_for_each_session_and_the_inbox_is_settled_over_mcp(memory):
    config.set_user_key("max_auto_memories_per_session", 2)
    for session in "ab":
        with Server(memory.vault) as server:
            said = [
                server.call("remember", entity="E", fact=f"{session}{n}", confidence=1, auto=True) for n in (0, 0, 1, 2)
            ]
        assert [reply.split()[0] for reply in said] == ["Stored", "Already", "Stored", "Not"]
    first, second = memory.inbox().items
    with Server(memory.vault) as server:
        assert f"{first.id} fact about E: a2" in server.call("vault", action="inbox")
        assert second.id in server.call("vault", action="inbox", target="accept", items=[first.id])
    assert run("--vault", memory.vault.path, "inbox", "drop", "all").stdout == "Dropped 1.\nThe inbox is empty.\n"
    assert known(memory, "E") == ["a0", "a1", "a2", "b0", "b1"]
    with pytest.raises(NotFoundError):
        memory.inbox("accept", [second.id])
