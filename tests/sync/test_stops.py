"""When sync stops, it names the true cause, and the way out works."""

import re
import shlex

import pytest

from tests.helpers import assert_clean, files, git, git_commit, save, slow, text
from vaultmem import InvalidInputError, StorageError, SyncError, Vault

PAGES = {f"P{n}.md": f"Page {n} of many." for n in range(6)}
BLANKS = ["", " \n\t\r\n", "\0" * 20, "\ufeff", "\n"]


def empty_most(vault):
    for path, blank in zip(PAGES, BLANKS, strict=False):
        save(vault, path, blank)


def run_advice(vault, message, start, **values):
    command = re.search(rf"`git ({start}[^`]*)`", message)[1]
    git(vault, *(values.get(word, word) for word in shlex.split(command)))


@pytest.mark.parametrize("committed", [False, slow(True)])
def test_emptied_pages_need_confirming_at_both_ends(laptops, committed):
    a, b = laptops(PAGES)
    empty_most(a)
    if committed:
        git_commit(a)
    for vault in (a, b):
        with pytest.raises(SyncError, match=r"5 files.*emptied.*--allow-deletions"):
            vault.sync()
        assert text(b, "P0.md") == PAGES["P0.md"]
        vault.sync(allow_deletions=True)
    assert text(b, "P0.md") == ""


def test_emptied_and_deleted_pages_add_up_and_a_few_pass(laptops):
    [a] = laptops(PAGES, count=1)
    empty_most(a)
    for path in ("P0.md", "P1.md"):
        (a.path / path).unlink()
    with pytest.raises(SyncError, match="5 files"):
        a.sync()
    save(a, "P4.md", "New text.")
    assert a.sync().pushed == 1


def test_emptied_pages_are_not_proposed_unasked_and_are_confirmed_once(laptops):
    [a] = laptops(PAGES, count=1)
    a.review("on")
    a.sync()
    empty_most(a)
    git_commit(a)
    with pytest.raises(SyncError, match="emptied"):
        a.sync()
    assert a.sync(allow_deletions=True).proposal
    a.write("More", "x", "Add")
    assert a.sync().pushed == 1


def test_a_rewrite_names_what_it_drops_and_how_to_get_it_back(laptops):
    a, b = laptops({"Edited.md": "old\n", "Theirs.md": "old\n"})
    save(a, "Mine.md", "My pushed work.\n")
    save(a, "Edited.md", "new\n")
    a.sync()
    save(a, "Unpushed.md", "x")
    save(b, "Theirs.md", "new\n")
    git_commit(b)
    git(b, "push", "--force")
    with pytest.raises(SyncError) as stop:
        a.sync()
    [note] = a.sync(accept_rewrite=True).notes
    for message in (str(stop.value), note):
        assert "drops Mine.md, and reverts Edited.md. " in message
    run_advice(a, note, "restore", PATH="Mine.md")
    a.sync()
    b.sync()
    assert text(b, "Mine.md") == "My pushed work.\n"


@pytest.mark.parametrize("lacking", ["blob:none", slow("tree:0")])
def test_a_partial_clone_fetches_what_it_lacks(laptops, bare, tmp_path, keep_open, lacking):
    [a] = laptops({"P.md": "- old\n"}, count=1)
    old = a.read("P").rev
    a.edit("P", "x", old="old", new="one")
    a.sync()
    git(bare, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", f"--filter={lacking}", bare.as_uri(), "partial")
    partial = keep_open(Vault(tmp_path / "partial"))
    for vault, line in ((a, "- from a"), (partial, "- from partial")):
        vault.edit("P", "x", append=line)
        vault.sync()
    assert text(partial, "P.md") == "- one\n- from a\n- from partial\n"
    change = a.history("P").commits[-2].commit
    bare.rename(tmp_path / "away")
    with pytest.raises(StorageError, match="partial clone") as stop:
        partial.diff(commit=change)
    (tmp_path / "away").rename(bare)
    run_advice(partial, str(stop.value), "fetch")
    bare.rename(tmp_path / "away")
    assert partial.read("P", rev=old).content == "- old\n"


def test_a_sparse_checkout_syncs_and_stays_sparse(laptops):
    a, b = laptops({"in/P.md": "x", "out/Q.md": "x", "out/R.md": "x"})
    git(a, "sparse-checkout", "set", "in")
    save(b, "out/Q.md", "changed")
    (b.path / "out/R.md").unlink()
    b.sync()
    a.edit("P", "x", append="more")
    assert a.sync().held == []
    assert [path for path in files(a) if path.startswith("out")] == []
    with pytest.raises(InvalidInputError, match="outside the sparse checkout"):
        a.write("out/Q", "x", "Add")
    assert_clean(a)
    b.sync()
    assert text(b, "out/Q.md") == "changed"


@pytest.mark.parametrize("damage", [b"", slow(bytes(41)), slow(b"12ab\n"), slow(b"1" * 40 + b"\n"), None])
def test_a_damaged_branch_is_named_with_a_repair_that_works(laptops, damage):
    [a] = laptops(count=1)
    git(a, "pack-refs", "--all")
    commit = a.write("P", "x", "Add").commit
    ref = a.path / ".git/refs/heads/main"
    if damage is None:
        (a.path / ".git/packed-refs").unlink()
        ref.unlink()
    else:
        ref.write_bytes(damage)
    for attempt in (a.sync, lambda: a.write("Q", "x", "Add")):
        with pytest.raises(StorageError, match="refs/heads/main is damaged") as stop:
            attempt()
    assert a.doctor().problems[0].message == str(stop.value)
    assert str(stop.value) in a.status().notes
    ref.unlink(missing_ok=True)
    run_advice(a, str(stop.value), "update-ref")
    assert git(a, "rev-parse", "HEAD") == commit
    assert a.sync().pushed == 1


def test_an_emptied_head_is_named(vault):
    save(vault, ".git/HEAD", "")
    with pytest.raises(StorageError, match=r"HEAD is damaged.*`ref: refs/heads/main`"), Vault(vault.path) as reopened:
        reopened.sync()


def test_damaged_packed_refs_are_named(vault):
    save(vault, ".git/packed-refs", bytes(100))
    with pytest.raises(StorageError, match="packed-refs is damaged"), Vault(vault.path) as reopened:
        reopened.write("P", "x", "Add")
    (vault.path / ".git/packed-refs").unlink()
    assert vault.write("P", "x", "Add").commit


def test_damaged_refs_that_mirror_the_remote_are_repaired(laptops):
    a, b = laptops()
    b.write("P", "x", "Add")
    b.sync()
    for ref in ("remotes/origin/main", "vaultmem/synced/main"):
        save(a, f".git/refs/{ref}", "")
    assert a.status().ahead == 0
    assert a.sync().pulled == 1
    save(a, ".git/refs/remotes/origin/main", "1" * 40 + "\n")
    assert a.sync().pushed == 0
    assert_clean(a)
