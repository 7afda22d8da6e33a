"""Consolidation, import and export."""

import os
import re

import pytest

from tests.facts.scenes import commits, episode, known, meet
from tests.helpers import TOKEN, TOPIC, assert_clean, files, git_commit, save, text
from vaultmem import InvalidInputError

TWINS = "## Facts\n\n- Is fast\n- is fast. ^f0000001\n- IS FAST\n- Is new ^f0000003\n- is new ^f0000002\n"


def test_it_folds_and_promotes_in_one_commit_and_then_rests(memory):
    save(memory.vault, "Queue.md", TWINS)
    git_commit(memory.vault)
    sources = [
        episode(memory, said, f"Only {said}", f"Only {said}", f"once {n}").id
        for n, said in enumerate(["Stalls", "stalls."])
    ]
    before = commits(memory)
    preview = memory.consolidate(dry_run=True)
    assert (preview.commit, text(memory.vault, "Queue.md")) == (None, TWINS)
    done = memory.consolidate()
    assert (done.folded, done.promoted, commits(memory)) == (preview.folded, preview.promoted, before + 1)
    assert [fact.lower().rstrip(".") for fact in sorted(known(memory, "Queue"), key=str.lower)] == [
        "is fast",
        "is fast",
        "is new",
        "only stalls",
        "stalls",
    ]
    assert all(f"\n  - Seen in [[Episode {source}]]" in text(memory.vault, "Queue.md") for source in sources)
    assert memory.consolidate().commit is None
    assert_clean(memory.vault)


@pytest.mark.parametrize("how", ["fact", "by hand", "corrected", "archive", "hard"])
def test_what_was_forgotten_is_never_promoted_again(pair, how):
    a, b = pair
    for _ in range(2):
        episode(a, "Stalls at night")
    a.consolidate()
    [fact] = a.inspect("Queue").facts
    if how == "by hand":
        save(a.vault, fact.path, "---\ntype: entity\n---\n")
    elif how == "corrected":
        a.remember("Queue", "Never stalls", replaces=fact.id)
    else:
        a.forget("Queue", fact.id if how == "fact" else None, hard=how == "hard")
    assert a.consolidate().promoted == []
    meet(a, b)
    for _ in range(2):
        episode(b, "stalls at night")
    assert b.consolidate().promoted == []


def test_two_machines_that_both_run_it_converge(pair):
    a, b = pair
    save(a.vault, "Cache.md", TWINS)
    for _ in range(2):
        episode(a, "Stalls at night")
    meet(a, b)
    episode(b, "stalls at night.")
    assert all(memory.consolidate().commit for memory in pair)
    meet(a, b)
    assert (len(known(a, "Queue")), known(a, "Cache")) == (1, ["IS FAST", "Is fast", "is new"])
    assert text(a.vault, "entities/Queue.md").count("Seen in") == 3
    assert [memory.consolidate().commit for memory in pair] == [None, None]


def test_it_reports_what_needs_judgement(memory):
    vault, prose = memory.vault, " ".join(f"word{n}" for n in range(60))
    for fact in (
        "The timeout is 20 seconds",
        "The timeout is 45 seconds",
        "Is written in Go",
        "Is not written in Go",
        "Has a dashboard",
    ):
        memory.remember("Queue", fact)
    save(vault, "A.md", f"{TOPIC}[[Queue]] {prose}")
    save(vault, "B.md", f"{TOPIC}[[Queue]] {prose} more")
    save(vault, "Alone.md", "x")
    save(vault, "R.md", "---\ntype: runbook\ntrigger_phrases: [seed the database]\n---\nSeed it.")
    for name in ("Old.md", "Visited.md"):
        os.utime(save(vault, name, "[[Queue]]"), (10**9, 10**9))
    vault.read("Visited")
    for _ in range(5):
        vault.recall("seed the database")
    result = memory.consolidate()
    assert [(finding.kind, finding.path) for finding in result.findings] == [
        *[("contradiction", "entities/Queue.md")] * 2,
        ("near-duplicate", "A.md"),
        ("promotable", "R.md"),
        ("stale", "Old.md"),
        ("orphan", "Alone.md"),
    ]
    assert result.commit is None


def test_importing_a_wiki(memory, tmp_path):
    wiki, vault = tmp_path / "wiki", memory.vault
    good = {
        "topics/Queue.md": "Größe\r\n![[chart.png]]".encode("utf-16"),
        "chart.png": b"\0png",
        "topics/index.md": b"Real.",
    }
    for path, data in (
        good | {"index.md": "x", "log.md": "x", "home.md": "x", "Key.md": TOKEN, "a: b?.md": "x", ".git/config": "x"}
    ).items():
        save(wiki, path, data)
    (wiki / "link.md").symlink_to(wiki / "index.md")
    result = memory.import_from(str(wiki))
    assert (sorted(result.files), commits(memory)) == (sorted([*good, "a - b.md"]), 2)
    assert good.items() <= files(vault).items()
    assert {problem.path for problem in result.skipped} == {"index.md", "log.md", "home.md", "Key.md", "link.md"}
    assert TOKEN not in repr(result)
    vault.move("Queue", "Jobs")
    save(wiki, "topics/index.md", "Changed.")
    again = memory.import_from(str(wiki))
    assert (again.commit, text(vault, "topics/index.md")) == (None, "Real.")
    assert_clean(vault)


def test_importing_claude_codes_auto_memory(memory, tmp_path, home, monkeypatch):
    monkeypatch.chdir(project := save(tmp_path, "my.shop/x", "").parent)
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"
    save(folder, "MEMORY.md", "# Memory\n\n- [Style](style.md) — tabs\n")
    save(
        folder,
        "style.md",
        "---\nname: code-style\ndescription: Tabs\nmetadata:\n  type: feedback\n---\nUse tabs. [[me]]\n",
    )
    save(folder, "me.md", "---\nname: me\ntype: user\n---\nAda.\n")
    result = memory.import_from()
    assert (result.files, [problem.path for problem in result.skipped]) == (
        ["entities/me.md", "decisions/style.md"],
        ["MEMORY.md"],
    )
    page = memory.vault.read("code-style")
    assert (page.type, page.links) == ("decision", ["entities/me.md"])
    assert "project: my-shop\n" in page.content
    assert memory.import_from(str(folder)).files == []


def test_export(memory, tmp_path):
    save(memory.vault, "a/P.md", b"\xe9\r\n")
    save(tmp_path, "out/Home.md", "Mine.")
    result = memory.export(str(tmp_path / "out"))
    assert files(tmp_path / "out") == {"a/P.md": b"\xe9\r\n", "Home.md": b"Mine."}
    assert [problem.path for problem in result.skipped] == ["Home.md"]
    with pytest.raises(InvalidInputError, match="overlaps"):
        memory.export(str(memory.vault.path / "out"))


def test_an_undone_import_can_be_made_again(memory, tmp_path):
    wiki = save(tmp_path, "wiki/P.md", "x").parent
    memory.vault.undo(memory.import_from(str(wiki)).commit)
    assert memory.import_from(str(wiki)).files == ["P.md"]


def test_two_projects_memories_of_one_name_are_both_imported(memory, tmp_path, home, monkeypatch):
    for name, path in (("shop", "topics/notes.md"), ("blog", "topics/notes (blog).md")):
        monkeypatch.chdir(project := save(tmp_path, f"{name}/x", "").parent)
        save(home, f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(project))}/memory/notes.md", name)
        assert [memory.import_from().files for _ in range(2)] == [[path], []]


def test_a_fact_that_differs_only_in_a_link_or_a_sign_is_promoted(memory):
    for old in ("depends on [[Redis]]", "is written in C"):
        memory.remember("Queue", old)
    for _ in range(2):
        episode(memory, "depends on [[Postgres]]", "is written in C++")
    assert len(memory.consolidate().promoted) == 2


def test_what_was_forgotten_on_a_page_is_not_promoted_to_the_one_that_it_was_merged_into(memory):
    memory.remember("Queue", "is fast"), memory.remember("Cache", "is small")
    memory.forget("Cache", memory.remember("Cache", "stalls at night").id)
    memory.merge("Cache", "Queue")
    for _ in range(2):
        episode(memory, "stalls at night")
    assert memory.consolidate().promoted == []
