"""read, move, history, diff and undo."""

import pytest

from tests.helpers import TOPIC, assert_clean, files, git, git_commit, save, text
from vaultmem import AmbiguousError, ConflictError, InvalidInputError, NotFoundError

QUEUE = "---\ntype: topic\nid: q-1\naliases: [Jobs]\n---\n# Queue\n\nSee [[Home]].\n\n## Retries\n\nThree.\n"


@pytest.mark.parametrize("name", ["Queue", "queue", "topics/Queue.md", "topics/queue", "[[Queue|x]]", "jobs", "q-1"])
def test_read_by_any_name(vault, name):
    save(vault, "topics/Queue.md", QUEUE)
    save(vault, "Worker.md", "[q](topics/Queue.md)")
    page = vault.read(name)
    assert (page.path, page.type, page.content) == ("topics/Queue.md", "topic", QUEUE)
    assert (page.sections, page.links, page.backlinks) == (["Queue", "Retries"], ["Home.md"], ["Worker.md"])


def test_read_a_section_or_an_older_rev(vault):
    first = vault.write("Queue", QUEUE, "Add")
    vault.edit("Queue", "More", old="Three", new="Five")
    assert vault.read("[[Queue#Retries]]").content == "## Retries\n\nFive.\n"
    assert vault.read("Queue", "retries", first.rev).content == "## Retries\n\nThree.\n"
    (vault.path / first.path).unlink()
    assert vault.read("Queue", rev=first.commit).rev == first.rev


def test_an_ambiguous_name_lists_the_candidates(vault):
    save(vault, "a/Note.md", "A")
    save(vault, "b/Note.md", "B")
    with pytest.raises(AmbiguousError) as refusal:
        vault.edit("Note", "x", append="x")
    assert refusal.value.candidates == ["a/Note.md", "b/Note.md"]


def test_reading_writes_nothing_in_the_vault(vault):
    save(vault, "Draft.md", "Uncommitted words.")

    def everything():
        return {path: path.stat().st_mtime_ns for path in vault.path.rglob("*")}

    before = everything()
    for operation in (vault.history, vault.diff, vault.status, vault.lint, vault.doctor, vault.search, vault.map):
        operation()
    assert vault.read("Draft").rev == vault.recall("words").passages[0].rev
    assert everything() == before


def test_move_updates_links_in_one_commit_and_leaves_code(vault):
    links = '---\nup: "[[Queue]]"\n---\n[[Queue#Retries\\|retry]] ![[Queue]] [q](Queue.md)\n\n```\n[[Queue]]\n```\n'
    save(vault, "Queue.md", "# Queue\n\n[[Queue#Queue]]\n")
    save(vault, "Other.md", links.replace("\n", "\r\n"))
    git_commit(vault)
    result = vault.move("Queue", "Job Queue")
    assert (result.path, result.mended) == ("Job Queue.md", ["Other.md"])
    updated = links.replace("[[Queue", "[[Job Queue", 3).replace("(Queue", "(Job%20Queue")
    assert text(vault, "Other.md") == updated.replace("\n", "\r\n")
    assert text(vault, "Job Queue.md") == "# Queue\n\n[[Job Queue#Queue]]\n"
    assert git(vault, "log", "-1", "--format=%s", "HEAD~") == "By hand"
    assert_clean(vault)


def test_move_to_another_folder_keeps_every_link_meaning_the_same(vault):
    save(vault, "a/Queue.md", "[pic](pic.png) [[./Sibling]] [[Sibling]]")
    save(vault, "a/pic.png", "png")
    save(vault, "a/Sibling.md", "[[Queue]] [q](Queue.md) [[a/Queue|x]]")
    save(vault, "far/away/Jobs.md", "The other one.")
    save(vault, "b/User.md", "[[Jobs]]")
    vault.move("Queue", "b/Jobs")
    assert text(vault, "b/Jobs.md") == "[pic](../a/pic.png) [[../a/Sibling]] [[Sibling]]"
    assert text(vault, "a/Sibling.md") == "[[b/Jobs]] [q](../b/Jobs.md) [[b/Jobs|x]]"
    assert text(vault, "b/User.md") == "[[far/away/Jobs]]"


def test_move_never_overwrites_but_may_change_case(vault):
    vault.write("queue", "Mine.", "Add")
    with pytest.raises(InvalidInputError, match=r"Home\.md"):
        vault.move("queue", "home")
    assert vault.move("queue", "Queue").path == "Queue.md"
    assert vault.move("Queue", "old/").path == "old/Queue.md"
    assert_clean(vault)


def test_history_follows_renames_made_either_way(vault):
    vault.write("Queue", QUEUE + "".join(f"- line number {n}\n" for n in range(9)), "Add")
    vault.write("Unrelated", "x", "Other")
    vault.move("Queue", "Tasks", "Rename")
    vault.write("Queue", "A new page with the old name.", "Reuse")
    (vault.path / "topics/Tasks.md").rename(vault.path / "Work.md")
    save(vault, "Work.md", text(vault, "Work.md") + "- one more\n")
    git_commit(vault)
    commits = vault.history("Work").commits
    assert [(commit.summary, commit.agent) for commit in commits] == [
        ("By hand", ""),
        ("Rename", "test-agent"),
        ("Add", "test-agent"),
    ]
    assert commits[1].paths == ["topics/Tasks.md", "topics/Queue.md"]
    with pytest.raises(NotFoundError, match=r"moved to Work\.md"):
        vault.read("Tasks")


def test_history_follows_a_reset(vault):
    vault.write("P", "x", "Dropped")
    assert vault.history().commits[0].summary == "Dropped"
    git(vault, "reset", "--hard", "HEAD~")
    assert [commit.summary for commit in vault.history().commits] == ["Set up the vault"]


def test_diff(vault):
    first = vault.write("P", "one\n", "Add")
    second = vault.edit("P", "Change", old="one", new="two")
    assert vault.diff().diff.endswith("-one\n+two\n")
    save(vault, "P.md", "three\n")
    assert vault.diff().diff.endswith("-two\n+three\n")
    assert vault.diff("P", rev=first.rev).diff.endswith("-one\n+three\n")
    assert vault.diff(second.commit[:8]).diff.endswith("-one\n+two\n")
    vault.move("P", "Q")
    assert vault.diff().diff == "rename from P.md\nrename to Q.md\n"


def test_undo_merges_with_what_came_later_even_uncommitted_or_moved(vault):
    vault.write("P", f"{TOPIC}- one\n- two\n", "Add")
    wrong = vault.edit("P", "Wrong", old="one", new="one, wrongly").commit
    vault.move("P", "Q")
    save(vault, "topics/Q.md", text(vault, "topics/Q.md") + "- three\n")
    assert vault.undo(wrong[:8]).paths == ["topics/Q.md"]
    assert text(vault, "topics/Q.md") == f"{TOPIC}- one\n- two\n- three\n"
    assert_clean(vault)


def test_undo_without_a_commit_takes_back_the_latest(vault):
    before = files(vault)
    vault.write("P", TOPIC, "Add")
    vault.undo()
    assert files(vault) == before
    assert [commit.summary for commit in vault.history(limit=2).commits] == ["Undo: Add", "Add"]


def test_undo_that_would_lose_later_text_is_refused(vault):
    added = vault.write("P", "The limit is 1.\n", "Add").commit
    changed = vault.edit("P", "Two", old="1", new="2").commit
    vault.edit("P", "Three", old="2", new="3")
    for commit in (added, changed):
        with pytest.raises(ConflictError, match=r"P\.md"):
            vault.undo(commit)
    with pytest.raises(InvalidInputError, match="set up the vault"):
        vault.undo("HEAD~3")
    assert text(vault, "P.md") == "The limit is 3.\n"
