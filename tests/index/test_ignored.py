"""Git-ignored pages stay out of everything but `read`."""

import pytest

from tests.helpers import ProcessApi, eventually, git, save, store_of
from tests.hooks.scene import CARD, Client
from vaultmem import NotFoundError
from vaultmem.recall import policy
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import Request
from vaultmem.settings import config
from vaultmem.settings.caller import Caller
from vaultmem.store.sources import StoreSource
from vaultmem.web.api import WebApi

DIARY = "---\ntype: entity\n---\nThe salary talk with my manager went badly. See [[Home]] and the Job Queue.\n"
PROMPT = "how did the salary talk with my manager go?"


def found(vault):
    return [hit.path for hit in vault.search("salary").results]


def look(vault):
    """The vault as a hook sees it that cannot wait for the index."""
    store = store_of(vault)
    store.is_behind = True
    return StoreSource(store, is_quick=True)


def test_a_page_that_becomes_ignored_is_in_no_reply_but_can_be_read(vault):
    save(vault, "private/Diary.md", f"{DIARY}\n## Facts\n\n- The salary is low\n")
    save(vault, "private/Routine.md", CARD)
    save(vault, "private/2024-01-02.md", "---\ntype: journal\n---\nA salary day.\n")
    assert "private/Diary.md" in found(vault)
    assert "private/Diary.md" in vault.read("private/Diary.md").path
    save(vault, ".gitignore", "private/\n")
    memory = ProcessApi(vault)
    web = WebApi(memory, memory.caller, "")
    with pytest.raises(NotFoundError) as missing:
        vault.read("Diarry")
    replies = [
        vault.write("Job Queue", "Not in the diary.", "Add").hints,
        vault.recall("salary talk"),
        vault.recall("deploy to staging"),
        vault.search(),
        vault.read("Home"),
        vault.map(),
        vault.status(),
        vault.lint(),
        missing.value,
        memory.context("full"),
        memory.inspect(),
        memory.routine_stats(),
        memory.consolidate(dry_run=True),
        web.dashboard(None),
        web.graph(None),
        web.journal(),
        web.similar_pairs(0),
    ]
    assert [reply for reply in map(repr, replies) if any(w in reply for w in ("private/", "Diary", "is low"))] == []
    assert "went badly" in vault.read("private/Diary.md").content
    with pytest.raises(NotFoundError):
        vault.read("Diary")


@pytest.mark.parametrize("rules", [".gitignore", "private/.gitignore", ".git/info/exclude", "~/.config/git/ignore"])
def test_search_the_map_and_the_hook_follow_each_kind_of_ignore_file(vault, home, rules):
    save(vault, "private/Diary.md", DIARY)
    assert found(vault) == ["private/Diary.md"]
    assert retrieve([look(vault)], Request(PROMPT), policy.PROMPT).kept
    file = save(home, rules[2:], "Diary.md\n") if rules.startswith("~") else save(vault, rules, "Diary.md\n")
    assert not retrieve([look(vault)], Request(PROMPT), policy.PROMPT).kept
    assert "Diary" not in ProcessApi(vault).known_map().recent
    assert found(vault) == []
    file.unlink()
    assert found(vault) == ["private/Diary.md"]


def test_a_tracked_page_is_not_ignored_until_it_is_untracked(vault):
    vault.write("private/Diary", DIARY, "Add")
    save(vault, ".gitignore", "private/\n")
    assert found(vault) == ["private/Diary.md"]
    git(vault, "rm", "--cached", "private/Diary.md")
    assert not retrieve([look(vault)], Request(PROMPT), policy.PROMPT).kept
    assert found(vault) == []
    git(vault, "add", "-f", "private/Diary.md")
    assert found(vault) == ["private/Diary.md"]


def test_only_the_users_config_lets_ignored_pages_in(vault, home):
    save(vault, ".gitignore", "private/\n")
    save(vault, "private/Diary.md", DIARY)
    save(vault, ".vaultmem/config.toml", "[recall]\ninclude_ignored = true\n")
    save(home, ".vaultmem.toml", "[recall]\ninclude_ignored = true\n")
    assert found(vault) == []
    config.set_user_key("recall.include_ignored", True)
    assert found(vault) == ["private/Diary.md"]
    config.set_user_key("recall.include_ignored", False)
    assert not retrieve([look(vault)], Request(PROMPT), policy.PROMPT).kept
    assert found(vault) == []


@pytest.mark.e2e
def test_an_index_built_without_regard_to_the_rules_is_corrected(vault, home):
    save(vault, "private/Diary.md", DIARY)
    client = Client(vault, home)
    vault.index()
    save(vault, ".gitignore", "private/\n")
    store_of(vault).index._database.rows("DELETE FROM meta WHERE name = 'ignore files'")
    assert client.ask(PROMPT) == ""
    assert found(vault) == []


def test_a_server_that_trusts_its_watcher_follows_the_rules(vault):
    save(vault, "private/Diary.md", DIARY)
    index = store_of(vault).index
    vault._pool.start(Caller("test"))
    eventually(lambda: index.watcher.live)
    assert found(vault) == ["private/Diary.md"]
    file = save(vault, ".git/info/exclude", "private/\n")
    assert found(vault) == []
    file.unlink()
    assert found(vault) == ["private/Diary.md"]
    save(vault, "private/.gitignore", "*\n")
    eventually(lambda: found(vault) == [])
