"""Among these, the Syncing rows of the pitfalls that users report in tools of this kind."""

import time
import unicodedata

import pytest

from tests.helpers import assert_clean, files, git, git_commit, save, settle, text
from vaultmem import AmbiguousError, InvalidInputError, SyncError, Vault
from vaultmem.git.transport import GitProgram

LIST = "".join(f"- the {word} line of the page\n" for word in ("first", "second", "third", "fourth"))


def pages(vault):
    return {path: data.decode() for path, data in files(vault).items() if path[0] != "." and path != "Home.md"}


def test_outside_edits_travel_and_a_second_sync_does_nothing(laptops):
    a, b = laptops({"Old.md": "x"})
    save(a, "New.md", "The walrus sleeps.")
    (a.path / "Old.md").unlink()
    assert (a.sync().pushed, b.sync().pulled) == (1, 1)
    assert pages(b) == {"New.md": "The walrus sleeps."}
    assert b.recall("walrus").passages[0].path == "New.md"
    assert (a.sync().pushed, b.sync().pulled) == (0, 0)


def test_a_conflict_keeps_both_values_and_stops_nothing(laptops):
    a, b = laptops({"P.md": "The timeout is 10 s.\n"})
    a.edit("P", "Lower", old="10", new="20")
    b.edit("P", "Raise", old="10", new="45")
    b.write("Other", "x", "Add")
    assert settle(a, b).conflicts == ["P.md"]
    assert "Other.md" in pages(a)
    [conflict] = a.conflicts().conflicts
    assert (conflict.text, conflict.text_by.summary) == ("The timeout is 20 s.", "Lower")
    assert (conflict.other, conflict.other_by.summary) == ("The timeout is 45 s.", "Raise")


@pytest.mark.parametrize(("keep", "result"), [("text", "- x 1\n"), ("callout", "- x 2\n"), ("both", "- x 1\n- x 2\n")])
def test_resolving_one_conflict_leaves_the_other_changes(laptops, keep, result):
    a, b = laptops({"P.md": "- x 0\n- y 0\n\nEnd.\n", "Z.md": "z 0"})
    save(a, "P.md", "- x 1\n- y 1\n\nEnd.\n")
    save(a, "Z.md", "z 1")
    b.edit("P", "x", old="x 0", new="x 2")
    settle(a, b)
    b.resolve("P", keep)
    assert settle(b, a).conflicts == []
    assert pages(a) == {"P.md": f"{result}- y 1\n\nEnd.\n", "Z.md": "z 1"}


def test_resolve_asks_which_and_never_guesses(laptops):
    a, b = laptops({"P.md": "---\nk: 0\n---\nIt is 0.\n"})
    save(a, "P.md", "---\nk: 1\n---\nIt is 1.\n")
    save(b, "P.md", "---\nk: 2\n---\nIt is 2.\n")
    settle(a, b)
    with pytest.raises(AmbiguousError, match="--number"):
        a.resolve("P", "callout")
    a.resolve("P", "callout", number=1)
    a.edit("P", "x", old="It is 1.", new="It is 3.")
    with pytest.raises(InvalidInputError, match="changed since"):
        a.resolve("P", "callout")
    a.resolve("P", "text")
    assert text(a, "P.md") == "---\nk: 2\n---\nIt is 3.\n"


def test_an_edit_beats_a_deletion_and_is_flagged(laptops):
    a, b = laptops({"P.md": LIST, "Q.md": "Q"})
    (a.path / "P.md").unlink()
    (a.path / "Q.md").unlink()
    b.edit("P", "x", append="- added")
    assert settle(a, b).conflicts == list(pages(a)) == ["P.md"]
    assert text(a, "P.md").endswith(f"{LIST}- added\n")
    a.resolve("P", "callout")
    assert pages(a) == {}


@pytest.mark.parametrize("also_edited", [False, True])
def test_an_edit_follows_a_rename(laptops, also_edited):
    a, b = laptops({"P.md": LIST})
    a.move("P", "dir/Q")
    if also_edited:
        a.edit("Q", "x", old="first", new="1st")
    b.edit("P", "x", append="- added")
    settle(a, b)
    assert pages(a) == {"dir/Q.md": LIST.replace("first", "1st" if also_edited else "first") + "- added\n"}


def test_an_edit_follows_a_rename_however_much_the_page_grew_afterwards(laptops):
    a, b = laptops({"P.md": "- one\n"})
    a.move("P", "Q")
    a.edit("Q", "x", append=LIST)
    a.move("Q", "R")
    b.edit("P", "x", old="one", new="one, corrected")
    settle(a, b)
    assert pages(a) == {"R.md": "- one, corrected\n" + LIST}


def test_a_new_page_from_a_template_is_not_taken_for_a_move(laptops):
    template = "## Done today\n\n## Still open\n"
    a, b = laptops({"Monday.md": template})
    save(a, "Monday.md", template + LIST)
    save(a, "Tuesday.md", template)
    b.edit("Monday", "x", section="Done today", append="- shipped")
    settle(a, b)
    assert "- shipped" in text(a, "Monday.md")
    assert text(a, "Tuesday.md") == template


def test_an_edit_stays_at_a_name_that_was_used_again_and_nothing_is_lost(laptops):
    a, b = laptops({"P.md": LIST})
    a.move("P", "Archive")
    a.write("P", "A fresh start.\n", "Add")
    b.edit("P", "x", old="first", new="1st")
    settle(a, b)
    assert pages(a)["Archive.md"] == LIST
    assert [(one.text, one.other) for one in a.conflicts().conflicts] == [
        ("- the 1st line of the page", "A fresh start.")
    ]


def test_two_renames_give_one_page_and_working_links(laptops):
    a, b = laptops({"P.md": LIST, "Index.md": "See [[P]].\n"})
    a.move("P", "Left")
    b.move("P", "Right")
    b.edit("Right", "x", append="- added")
    assert settle(a, b).conflicts == []
    [name] = {"Left", "Right"} & {path[:-3] for path in pages(a)}
    assert pages(a) == {f"{name}.md": f"{LIST}- added\n", "Index.md": f"See [[{name}]].\n"}


def test_a_rename_does_not_bring_a_deleted_page_back(laptops):
    a, b = laptops({"P.md": LIST})
    a.move("P", "Q")
    (b.path / "P.md").unlink()
    settle(a, b)
    assert pages(a) == {}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("N.md", "N.md"),
        ("Note.md", "note.md"),
        ("Café.md", unicodedata.normalize("NFD", "Café.md")),
        ("A/n.md", "a/N.md"),
    ],
)
def test_the_same_new_name_gives_one_page(laptops, one, other):
    a, b = laptops()
    save(a, one, "- from a\n")
    save(b, other, "- from b\n")
    settle(a, b)
    assert list(pages(a).values()) == ["- from a\n- from b\n"]


def test_folders_that_differ_in_case_become_one(laptops):
    a, b = laptops()
    save(a, "Notes/A.md", "a")
    save(b, "notes/B.md", "b")
    settle(a, b)
    assert sorted(pages(a)) == ["Notes/A.md", "Notes/B.md"]


def test_a_page_added_to_a_folder_that_the_other_side_emptied(laptops):
    a, b = laptops({"dir/Old.md": "old"})
    (a.path / "dir/Old.md").unlink()
    save(b, "dir/New.md", "new")
    settle(a, b)
    assert pages(a) == {"dir/New.md": "new"}


def test_a_file_and_a_folder_of_one_name(laptops):
    a, b = laptops()
    save(a, "x", "file")
    save(b, "x/P.md", "page")
    settle(a, b)
    assert sorted(pages(a).values()) == ["file", "page"]


def test_an_attachment_changed_twice_gets_a_copy(laptops):
    a, b = laptops({"pic.png": "\0base\nx\ny\n"})
    save(a, "pic.png", "\0a\nx\ny\n")
    save(b, "pic.png", "\0base\nx\nb\n")
    [copy] = settle(a, b).conflicts
    assert copy.startswith("pic (Conflicted copy ")
    assert pages(a) == {"pic.png": "\0a\nx\ny\n", copy: "\0base\nx\nb\n"}
    a.resolve("pic.png", "callout")
    assert pages(a) == {"pic.png": "\0base\nx\nb\n"}


@pytest.mark.parametrize("skew", [0, -86400])
def test_a_criss_cross_neither_loses_nor_multiplies(laptops, bare, monkeypatch, skew):
    a, b = laptops({"P.md": f"Port 0.\n\n{LIST}", "Gone.md": "x"})
    now = time.time()
    for number, vault in enumerate((a, b), 1):
        monkeypatch.setattr(time, "time", lambda number=number: now + skew * number)
        vault.edit("P", "x", old="Port 0", new=f"Port {number}")
    (a.path / "Gone.md").unlink()
    git_commit(a)
    git(a, "fetch", b.path, "main:refs/other")
    git(b, "fetch", a.path, "main:refs/other")
    for vault in (a, b):
        git(vault, "merge", "--no-edit", "refs/other")  # through our merge driver
    assert text(a, "P.md") == text(b, "P.md")
    a.edit("P", "x", old="first", new="1st")
    b.edit("P", "x", old="fourth", new="4th")
    save(b, "Gone.md", "x")
    settle(a, b)
    merged = text(a, "P.md")
    assert [merged.count(part) for part in ("[!conflict]", "Port 1", "Port 2", "1st", "4th")] == [1] * 5
    assert "Gone.md" in pages(a)


def test_three_values_give_two_callouts_side_by_side(laptops):
    machines = laptops({"P.md": "Port 0.\n"}, count=3)
    for number, vault in enumerate(machines, 1):
        vault.edit("P", "x", old="0", new=str(number))
    settle(*machines)
    merged = text(machines[0], "P.md")
    assert [merged.count(part) for part in ("[!conflict]", "> > ", "Port 1", "Port 2", "Port 3")] == [2, 0, 1, 1, 1]


def test_two_vaults_made_separately_on_master_and_main(vault, bare, tmp_path, keep_open):
    save(tmp_path, "notes/Mine.md", "mine")
    save(tmp_path, "notes/.gitignore", "*.log\n")
    git(tmp_path / "notes", "init", "-q", "-b", "master")
    other = keep_open(Vault.init(tmp_path / "notes"))
    vault.write("Yours", "yours", "Add")
    for each in (vault, other):
        each.remote(bare)
    assert settle(vault, other).conflicts == []
    assert pages(vault) == {"Mine.md": "mine", "Yours.md": "yours"}
    assert git(bare, "branch", "--format=%(refname:short)") == "main"


def test_clone_finds_the_branch_when_the_remotes_head_names_none(laptops, bare, tmp_path, keep_open):
    laptops({"P.md": "x"})
    git(bare, "branch", "-m", "main", "notes")
    git(bare, "symbolic-ref", "HEAD", "refs/heads/master")
    clone = keep_open(Vault.clone(bare, tmp_path / "clone"))
    assert (pages(clone), clone.status().branch, clone.sync().pushed) == ({"P.md": "x"}, "notes", 0)


def test_a_shallow_clone(laptops, bare, tmp_path, keep_open):
    a, b = laptops({"P.md": LIST})
    b.edit("P", "x", old="second", new="2nd")
    for word in ("first", "third"):
        a.edit("P", "x", old=word, new=word.upper())
    a.sync()
    git(tmp_path, "clone", "-q", "--depth=1", bare.as_uri(), "shallow")
    c = keep_open(Vault(tmp_path / "shallow"))
    c.edit("P", "x", old="fourth", new="4th")
    assert settle(b, c, a).conflicts == []
    assert all(word in text(c, "P.md") for word in ("FIRST", "2nd", "THIRD", "4th"))
    assert c.history("P").commits


def test_a_lost_race_is_retried(laptops, monkeypatch):
    a, b = laptops()
    a.write("A", "a", "Add")
    b.write("B", "b", "Add")
    push, rivals = GitProgram.push, [b]
    monkeypatch.setattr(GitProgram, "push", lambda *arguments: (rivals and rivals.pop().sync(), push(*arguments)))
    assert a.sync().pulled == 1
    b.sync()
    assert pages(b) == {"A.md": "a", "B.md": "b"}


def test_writes_go_on_while_sync_waits_for_the_network(laptops, monkeypatch):
    a, _ = laptops()
    a.write("First", "x", "Add")
    for step in ("fetch", "push"):
        real = getattr(GitProgram, step)
        monkeypatch.setattr(
            GitProgram, step, lambda *args, real=real, step=step: (a.write(step, "x", "Add"), real(*args))
        )
    a.sync()
    assert (sorted(pages(a)), a.status().ahead) == (["First.md", "fetch.md", "push.md"], 1)


@pytest.mark.parametrize("tracked", [False, True])
def test_obsidians_workspace_never_blocks_or_litters(laptops, tracked):
    a, b = laptops()
    path = ".obsidian/workspace.json"
    for vault in (a, b) * tracked:
        save(vault, path, f"committed in {vault.path.name}")
        git(vault, "add", "-f", path)
        git_commit(vault)
    for vault in (a, b, a):
        save(vault, path, vault.path.name)
        assert vault.sync().conflicts == []
    for vault in (a, b):
        assert {name: data for name, data in files(vault).items() if "obsidian" in name} == {
            path: vault.path.name.encode()
        }


def test_a_plain_git_pull_uses_our_merge(laptops):
    a, b = laptops({"P.md": "- one\n"})
    a.edit("P", "x", append="- a")
    b.edit("P", "x", append="- b")
    a.sync()
    save(b, "click.py", "raise SystemExit('a file in the vault was run')")
    git(b, "pull", "--no-edit")
    assert text(b, "P.md") == "- one\n- a\n- b\n"


def test_without_a_remote_or_offline_edits_are_committed_and_wait(vault, bare):
    save(vault, "P.md", "x")
    with pytest.raises(SyncError, match="vaultmem remote"):
        vault.sync()
    assert_clean(vault)
    vault.remote(bare)
    vault.sync()
    bare.rename(bare.with_name("away"))
    save(vault, "P.md", "y")
    with pytest.raises(SyncError, match="Local work is safe"):
        vault.sync()
    assert (vault.status().ahead, vault.status().notes[0][:20]) == (1, "The last sync failed")


def purge(vault, replacements):
    """Rewrite the whole history, as a person would to get rid of something, and force-push it."""
    git(vault, "checkout", "-q", "--orphan", "purged")
    for path, data in replacements.items():
        save(vault, path, data) if data else (vault.path / path).unlink()
    git_commit(vault, "Purged")
    git(vault, "branch", "-M", "main")
    git(vault, "push", "-f", "origin", "main")


@pytest.mark.parametrize("by_hand", ["", "fetch", "merge"])
def test_a_rewritten_remote_stops_sync_and_only_unpushed_work_is_replayed(laptops, bare, by_hand):
    a, b = laptops({"P.md": f"{LIST}- the code is swordfish\n", "Leak.md": "- swordfish again\n"})
    purge(a, {"P.md": LIST, "Leak.md": None})
    b.edit("P", "Unpushed", old="first", new="1st")
    b.edit("Leak", "Also unpushed", append="- harmless")
    if by_hand:
        git(b, "fetch")
    if by_hand == "merge":
        git(b, "merge", "--allow-unrelated-histories", "-s", "ours", "--no-edit", "origin/main")
    for _ in range(2):
        with pytest.raises(SyncError, match="--accept-rewrite"):
            b.sync()
    assert "refs/vaultmem/before-rewrite/" in b.sync(accept_rewrite=True).notes[0]
    settle(a, b)
    assert pages(a) == {"P.md": LIST.replace("first", "1st"), "Leak.md": "- harmless\n"}
    assert "swordfish" not in git(bare, "log", "--all", "-p")
    assert "Unpushed" in git(bare, "log")


def test_a_remote_that_was_emptied_is_not_refilled_unasked(laptops, bare):
    a, _ = laptops({"P.md": "swordfish"})
    a.edit("P", "x", old="swordfish", new="clean")
    git(bare, "update-ref", "-d", "refs/heads/main")
    with pytest.raises(SyncError, match="rewritten"):
        a.sync()
    assert a.sync(accept_rewrite=True).pushed == 1
    assert "swordfish" not in git(bare, "log", "--all", "-p")


@pytest.mark.parametrize("template", ["## Contact details\n\n## Meeting notes\n\n", LIST])
def test_pages_from_one_template_are_not_taken_for_each_other(laptops, template):
    a, b = laptops({f"{name}.md": f"{template}- {name} of {name}ton\n" for name in ("Ann", "Cy", "Di")})
    (a.path / "Ann.md").unlink()
    save(a, "Bob.md", f"{template}- Bob, Initech\n")
    b.edit("Ann", "x", append="- owes us 500")
    assert settle(a, b).conflicts == ["Ann.md"]
    assert "owes" not in text(a, "Bob.md")


@pytest.mark.parametrize(
    ("kept", "removed", "added"),
    [
        ("- Prod\n  - back up\n", "- Staging\n  - resets\n", "  - wipe it\n"),
        ("## Prod\n\nBack up.\n", "\n## Staging\n\nResets.\n", "\nWipe it.\n"),
    ],
)
def test_accepting_a_removal_leaves_nothing_under_another_parent(laptops, kept, removed, added):
    a, b = laptops({"P.md": kept + removed})
    save(a, "P.md", kept)
    save(b, "P.md", kept + removed + added)
    settle(a, b)
    assert added.strip() in text(a, "P.md")
    a.resolve("P", "callout")
    assert text(a, "P.md") == kept


def test_a_bare_undo_spares_what_a_person_saved(laptops):
    a, _ = laptops({"P.md": "x\n"})
    save(a, "Mine.md", "Typed.")
    a.edit("P", "A bad edit", append="y")
    a.sync()
    assert a.undo().paths == ["P.md"]


def test_a_nested_repository_is_named(vault):
    save(vault, "project/N.md", "x")
    git(vault.path / "project", "init", "-q")
    assert "project is a git repository of its own" in vault.status().notes[0]
    assert [problem.path for problem in vault.doctor().problems] == ["project"]
