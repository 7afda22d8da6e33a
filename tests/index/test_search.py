"""Among these, the Reading and searching rows of the pitfalls that users report in tools of this kind."""

import os
import shutil
import time

import pytest

from tests.helpers import TOPIC, git_commit, save
from vaultmem import InvalidInputError, Vault
from vaultmem.base import tokens
from vaultmem.index import fulltext, manager, scan
from vaultmem.replies import recall as recall_replies
from vaultmem.settings import config


def found(vault, query="", **filters):
    return [hit.path for hit in vault.search(query, **filters).results]


def recalled(vault, query, **options):
    return list(dict.fromkeys(passage.path for passage in vault.recall(query, **options).passages))


def test_no_bad_page_hides_itself_or_another(vault):
    pages = {f"P{n}.md": f"Word{n}x here." for n in range(46)} | {
        "Alias.md": "---\ntitle: *draft*\n---\nwalrus",
        "Open.md": "---\ntitle: x\n\nnarwhal",
        "Wide.md": "# Größe\r\n\r\nbeluga".encode("utf-16"),
        "Empty.md": "",
        "Huge.md": "orca " * 500_000,
    }
    for path, data in pages.items():
        save(vault, path, data)
    for query, path in [
        ("walrus", "Alias"),
        ("narwhal", "Open"),
        ("beluga", "Wide"),
        ("empty", "Empty"),
        ("Word7x", "P7"),
    ]:
        assert found(vault, query)[0] == recalled(vault, query)[0] == f"{path}.md"
    assert found(vault, "orca") == []
    assert [problem.path for problem in vault.doctor().problems] == ["Alias.md", "Huge.md", "Open.md"]


def test_results_match_the_disk_at_once(vault):
    save(vault, "Gone.md", "walrus")
    file = save(vault, "Changed.md", "walrus")
    assert len(found(vault, "walrus")) == 2
    (vault.path / "Gone.md").unlink()
    before = file.stat()
    file.write_bytes(b"beluga")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found(vault, "walrus"), recalled(vault, "walrus"), found(vault, "beluga")) == ([], [], ["Changed.md"])


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"?" * len(data), None]
)
def test_any_damaged_index_file_is_rebuilt(vault, damage):
    save(vault, "P.md", "The walrus sleeps.")
    vault.index(rebuild=True)
    vault.close()
    cache = config.cache_folder(vault.path)
    for pattern in (
        "catalog.sqlite*",
        "catalog.generation",
        "generation",
        "meta.json",
        ".managed.json",
        "*.idx",
        "*.term",
        "*.store",
        "*.fast",
    ):
        with Vault(vault.path) as opened:
            opened.index()
        victims = list(cache.rglob(pattern))
        assert victims
        for file in victims:
            data = file.read_bytes()
            file.unlink()  # a thread of Tantivy's may still have it mapped
            if damage:
                file.write_bytes(damage(data))
        with Vault(vault.path) as opened:
            assert recalled(opened, "walrus") == found(opened, "walrus") == ["P.md"], pattern


def test_the_index_can_be_deleted_or_cut_short_while_in_use(vault):
    save(vault, "P.md", "walrus")
    assert found(vault, "walrus") == ["P.md"]
    shutil.rmtree(config.cache_folder(vault.path))
    assert vault.edit("P", "x", append="beluga").commit
    assert found(vault, "beluga") == ["P.md"]
    time.sleep(1)  # a new Tantivy index reads its files once more in a thread, and a cut under that is SIGBUS
    for file in config.cache_folder(vault.path).rglob("*.idx"):
        file.write_bytes(b"")
    assert found(vault, "walrus") == ["P.md"]


def test_an_interrupted_rebuild_is_finished_by_the_next_search(vault, monkeypatch):
    for number in range(6):
        save(vault, f"P{number}.md", "walrus")
    monkeypatch.setattr(manager, "BATCH", 2)
    monkeypatch.setattr(scan, "BATCH", 2)
    replace, calls = fulltext._TantivyIndex.replace, iter(range(99))

    def interrupted(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        replace(*arguments)

    monkeypatch.setattr(fulltext._TantivyIndex, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        vault.index()
    assert len(found(vault, "walrus")) == len(vault.recall("walrus").passages) == 6


def test_an_older_schema_is_replaced(vault, monkeypatch):
    vault.index()
    monkeypatch.setattr(manager, "SCHEMA", manager.SCHEMA + 1)
    monkeypatch.setattr(manager, "FOLDER", f"index-{manager.SCHEMA}")
    with Vault(vault.path) as newer:
        assert found(newer, "home") == ["Home.md"]
    assert [folder.name for folder in config.cache_folder(vault.path).iterdir()] == [f"index-{manager.SCHEMA}"]


@pytest.mark.parametrize(
    "query", ['"', "'", "(", "a AND", "title:x", "*", "\\", "\ud800x", "http://x.org/?a=[1]", "x " * 9000]
)
def test_no_query_is_a_parse_error(vault, query):
    assert set(found(vault, query)) | set(recalled(vault, query)) <= {"Home.md"}


def test_bad_arguments_name_the_way_out(vault):
    for attempt, message in [
        (lambda: vault.recall("x" * 20_001), "20,000"),
        (lambda: vault.search("x" * 20_001), "20,000"),
        (lambda: vault.recall(" "), "empty"),
        (lambda: vault.recall("x", budget=0), "at least 1"),
        (lambda: vault.search("x", limit=-1), "at least 1"),
        (lambda: vault.search("x", type="topik"), "topic"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            attempt()


def test_a_passage_has_its_page_section_date_and_rev(vault):
    written = vault.write("Queue", f"{TOPIC}# Queue\n\nIntro.\n\n## Retries\n\nBackoff doubles.\n", "Add")
    [passage] = vault.recall("how does the backoff grow?").passages
    assert (passage.path, passage.section, passage.text) == ("topics/Queue.md", "Retries", "Backoff doubles.")
    assert (passage.rev, passage.date) == (written.rev, time.strftime("%Y-%m-%d"))


def test_the_date_comes_from_git(vault):
    save(vault, "P.md", "walrus")
    git_commit(vault, env={"GIT_AUTHOR_DATE": "2020-06-15T12:00:00"})
    assert vault.recall("walrus").passages[0].date == "2020-06-15"


@pytest.mark.parametrize("budget", [1, 20, 60, 300, 2000])
def test_the_reply_keeps_to_its_budget_and_names_what_did_not_fit(vault, budget):
    for number in range(40):
        save(vault, f"P{number}.md", f"The walrus 海象 number {number} sleeps all day. " * 12)
    result = vault.recall("walrus", budget=budget)
    assert result.tokens <= budget
    if budget >= 60:
        assert tokens.count(recall_replies.recall(result)) == result.tokens > budget / 2
    if budget >= 300:
        assert result.related
        assert not set(result.related) & {passage.path for passage in result.passages}


def test_keywords_widen_the_query(vault):
    save(vault, "P.md", "We use Valkey.")
    assert (recalled(vault, "cache"), recalled(vault, "cache", keywords=["valkey"])) == ([], ["P.md"])


def test_journals(vault):
    save(vault, "Old.md", "---\ntype: journal\n---\nwalrus")
    git_commit(vault, env={"GIT_AUTHOR_DATE": f"{int(time.time()) - 8 * 86400} +0000"})
    save(vault, "New.md", "---\ntype: journal\n---\nwalrus")
    assert recalled(vault, "walrus") == ["New.md"]
    assert sorted(recalled(vault, "walrus", type="journal")) == ["New.md", "Old.md"]
    assert (found(vault, "walrus"), found(vault)) == ([], ["Home.md"])
    assert found(vault, type="journal") == ["New.md", "Old.md"]


@pytest.mark.parametrize("status", ["rejected", "Superseded", "[archived]"])
def test_a_retired_page_stays_out_but_can_be_read(vault, status):
    save(vault, "P.md", f"---\nstatus: {status}\n---\nwalrus")
    assert (found(vault, "walrus"), recalled(vault, "walrus"), found(vault)) == ([], [], ["Home.md"])
    assert "walrus" in vault.read("P").content


def test_filters_and_recent_pages(vault):
    vault.write("A", f"{TOPIC}walrus #zoo/arctic", "Add")
    vault.write("B", "---\ntags: zoology\n---\nwalrus", "Add")
    assert found(vault) == ["B.md", "topics/A.md", "Home.md"]
    for query in ("", "walrus"):
        assert found(vault, query, tag="#Zoo") == found(vault, query, type="Topic") == ["topics/A.md"]


def test_ignored_globs_follow_the_config(vault):
    save(vault, "Templates/T.md", "walrus")
    assert found(vault, "walrus") == ["Templates/T.md"]
    for pattern in ("Templates/", "Templates/**", "T.md"):
        save(vault, ".vaultmem/config.toml", f'ignore = ["{pattern}"]')
        assert found(vault, "walrus") == []


def test_the_snippet_shows_the_match(vault):
    save(vault, "P.md", "Filler words. " * 80 + "The walruses sleep. " + "More filler. " * 80)
    assert "The walruses sleep." in vault.search("walrus").results[0].snippet


def test_both_versions_of_a_conflict_are_recalled_together(laptops):
    items = "".join(f"- filler item number {n} with several more words\n" for n in range(60))
    a, b = laptops({"P.md": f"- the walrus weighs 900\n{items}"})
    a.edit("P", "x", old="900", new="901 kilos")
    b.edit("P", "x", old="900", new="902 stone")
    a.sync()
    b.sync()
    for query in ("kilos", "stone"):
        passage = b.recall(query, budget=400).passages[0]
        assert passage.conflict
        assert "901 kilos" in passage.text
        assert "902 stone" in passage.text


def test_one_page_with_many_good_passages_leaves_room_for_the_next_best_page(vault):
    parts = (f"## Part {number}\n\nThe walrus colony count {number} rose, as such counts do.\n" for number in range(30))
    save(vault, "Census.md", "\n".join(parts))
    save(vault, "Tagging.md", "We tag them in spring, when a boat can get there after the walrus colony count.")
    assert {one.path for one in vault.recall("walrus colony count", budget=200).passages} == {"Census.md", "Tagging.md"}
