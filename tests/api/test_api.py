"""One API behind every entry point, with the caller as a value."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from tests.helpers import git, save, store_of, text
from vaultmem import InvalidInputError, Vault
from vaultmem.api.full import Api
from vaultmem.cli import cli
from vaultmem.mcp.tools import TOOLS
from vaultmem.settings.caller import Caller


@pytest.mark.parametrize("name", ["recall", "search", "read", "write", "edit", "move", "remember", "forget", "episode"])
def test_python_takes_a_tools_arguments_under_the_same_names(name):
    assert inspect.getfullargspec(getattr(Vault, name)).args[1:] == list(TOOLS[name].model_fields)


def test_the_memory_operations_in_python(vault):
    started = vault.episode("start", participants="Ada Byron")
    stored = vault.remember("Gateway", "listens on 8443", confidence="high")
    waiting = vault.remember("Gateway", "may drop idle connections", confidence=0.3, auto=True)
    assert [item.id for item in vault.inbox().items] == [waiting.id]
    assert vault.inbox("accept", waiting.id).accepted == [waiting.id]
    assert vault.forget("Gateway", fact=stored.id).outcome == "removed"
    assert [fact.text for fact in vault.inspect("Gateway").facts] == ["may drop idle connections"]
    ended = vault.episode("end", todo="Raise the timeout")
    assert (ended.id, ended.memories) == (started.id, 2)
    assert "Ada Byron" in text(vault, ended.path)
    assert vault.inspect().open_items == ["Raise the timeout"]
    with pytest.raises(InvalidInputError, match="start, observe or end"):
        vault.episode("finish")


def test_python_attributes_a_scratchpad_item_as_the_other_entry_points_do(vault, monkeypatch):
    monkeypatch.setenv("VAULTMEM_PROJECT", "shop")
    save(vault, "Scratchpad.md", "- [ ] first\n")
    vault.edit("Scratchpad", "Add", append="- [ ] second\r\n- [ ] third")
    fields = "[project:: shop] [by:: Test User]"
    assert text(vault, "Scratchpad.md") == f"- [ ] first\n- [ ] second {fields}\n- [ ] third {fields}\n"


def test_one_process_serves_two_projects_at_once(vault, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_PROJECT", "the-process")
    save(tmp_path, "shop/.vaultmem.toml", "")
    save(tmp_path, "blog/.vaultmem.toml", "")
    shop = Api(vault._pool, Caller("ann", "session-a", str(tmp_path / "shop")))
    blog = shop.for_caller(Caller("bob", "session-b", str(tmp_path / "blog"), {"VAULTMEM_AUTO_CAPTURE": "off"}))

    def work(api):
        return [api.remember("Port", f"{api.caller.agent} uses {n}").commit for n in range(4)]

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, (shop, blog)))
    assert {(fact.project, fact.by.agent) for fact in vault.inspect("Port").facts} == {("shop", "ann"), ("blog", "bob")}
    assert {found.other_project for found in shop.recall("bob").passages if "bob" in found.text} == {"blog"}
    assert "ann uses" in shop.context()
    assert "ann uses" not in blog.context()
    assert [api.remember("Port", "is open", 1, auto=True).outcome for api in (blog, shop)] == ["off", "stored"]


@pytest.mark.parametrize(
    "summary", ["Delete stale jobs nightly: new policy", "Correct the retry count: five, not three", "Observe: a rule"]
)
def test_a_summary_is_never_taken_for_an_operation(vault, summary):
    vault.episode("start")
    vault.write("Policy", "Text.", summary)
    ended = vault.episode("end")
    assert ended.memories == 1
    assert text(vault, ended.path).endswith(f"## Summary\n\n{summary}\n")


def test_a_summary_cannot_pass_for_the_undo_of_an_episode(vault):
    episode = vault.episode("start").id
    vault.write("First", "Text.", "Add")
    vault.write("Second", "Text.", f"Undo episode {episode}")
    assert sorted(vault.undo(episode).paths) == ["First.md", "Second.md"]


def test_commits_of_an_earlier_release_read_as_they_did(vault):
    episode = vault.episode("start").id
    subjects = [
        "Remember Lost: gone",
        f"Undo episode {episode}",
        "Remember Redis: is fast",
        "Archive Old",
        "Add a page",
    ]
    for number, subject in enumerate(subjects):
        save(vault, f"P{number}.md", subject)
        git(vault, "add", "-A")
        git(vault, "commit", "-qm", f"{subject}\n\nAgent: cli" + ("" if number == 1 else f"\nEpisode: {episode}"))
    ended = vault.episode("end")
    assert ended.memories == 2
    assert text(vault, ended.path).endswith("## Summary\n\nAdd a page; Facts about Redis\n")


def test_the_help_lists_every_command_once_under_a_heading_with_the_everyday_ones_first():
    shown = CliRunner().invoke(cli, ["--help"]).output.partition("\nEveryday:\n")[2]
    listed = [line.split()[0] for line in shown.splitlines() if line.startswith("  ") and line[2] != " "]
    assert listed[0] == "recall"
    assert sorted(listed) == sorted(name for name in cli.list_commands(None) if not cli.commands[name].hidden)


def test_a_projects_broken_config_does_not_stop_recall(vault, home):
    save(home, ".vaultmem.toml", "project = [")
    result = vault.recall("shared memory")
    assert [found.path for found in result.passages] == ["Home.md"]
    assert ".vaultmem.toml" in result.notes[0]


def test_nor_does_it_stop_an_edit_of_the_scratchpad(vault, home):
    save(home, ".vaultmem.toml", "project = [")
    save(vault, "Scratchpad.md", "")
    vault.edit("Scratchpad", "Add", append="- [ ] first")
    assert text(vault, "Scratchpad.md") == "- [ ] first [by:: Test User]\n"


@pytest.mark.parametrize("session", ["", "session-one"], ids=["a command's", "an agent's"])
def test_a_programs_write_joins_no_other_episode_and_counts_for_no_session(vault, session):
    other = Api(vault._pool, Caller("agent", session))
    episode = other.episode("start").id
    vault.write("Report", "Made at night.", "Add")
    assert store_of(vault).state.counts.all("write") == {}
    other.remember("Gateway", "listens on 8443")
    assert other.undo(episode).paths == ["entities/Gateway.md"]


def test_a_relative_path_starts_at_the_callers_folder(vault, tmp_path):
    api = Api(vault._pool, Caller("agent", folder=str(tmp_path)))
    save(tmp_path, "wiki/Page.md", "Text.")
    assert api.import_from("wiki").files == ["Page.md"]
    api.export("out")
    assert (tmp_path / "out/Page.md").read_bytes() == b"Text."


def test_an_id_that_is_no_text_is_refused(vault):
    with pytest.raises(InvalidInputError, match="must be text"):
        vault.forget("Home", 5)
