"""Our trees, index and ancestry, checked against the git program."""

import os
import random
import sys
import time

import pytest

from tests.helpers import assert_clean, files, git, git_commit, run, save, store_of, text
from vaultmem import StorageError
from vaultmem.base import locks
from vaultmem.git import ancestry, objects, packing
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.trees import FILE, TreeEntry


def test_spliced_trees_are_the_trees_that_git_makes(vault):
    repository, chance = store_of(vault).repository, random.Random(1)
    tree, model = None, {}
    paths = ["a.md", "a-b.md", "a/x.md", "a/b/c.md", "a0.md", "a b/é.md", "ab/x.md", "z"]
    for step in range(25):
        changes = {
            path: chance.choice([None, TreeEntry(FILE, repository.objects.add(BLOB, b"%d" % step))])
            for path in chance.sample(paths, 3)
        }
        new = repository.trees.splice(tree, changes)
        after = {path: entry for path, entry in (model | changes).items() if entry}
        assert repository.trees.files(new) == after
        assert set(repository.trees.diff(tree, new)) == {path for path in paths if model.get(path) != after.get(path)}
        listing = "".join(f"100644 {entry.id}\t{path}\n" for path, entry in after.items())
        index = {"GIT_INDEX_FILE": str(vault.path / f".git/index{step}")}
        git(vault, "update-index", "--index-info", input=listing, env=index)
        assert git(vault, "write-tree", "--missing-ok", env=index) == new
        tree, model = new, after


@pytest.mark.parametrize(
    "clock", [lambda chance: 0, lambda chance: chance.randrange(9999)], ids=["one second", "skewed"]
)
def test_merge_bases_are_gits_whatever_the_clocks_say(vault, monkeypatch, clock):
    repository, chance = store_of(vault).repository, random.Random(2)
    tree, commits, above = repository.tree_of(repository.head()), [], {}
    for number in range(40):
        parents = chance.sample(commits[-5:], min(len(commits), chance.choice([0, 1, 1, 1, 1, 2, 2, 2])))
        with monkeypatch.context() as patch:
            moment = 1_700_000_000 + clock(chance)
            patch.setattr(time, "time", lambda moment=moment: moment)
            commits.append(commit := repository.new_commit(tree, parents, Note(str(number))))
        above[commit] = {commit}.union(*(above[parent] for parent in parents))
    for _ in range(200):
        one, other = chance.sample(commits, 2)
        common = above[one] & above[other]
        best = sorted(commit for commit in common if not any(commit in above[later] for later in common - {commit}))
        assert ancestry.Ancestry(repository, [one, other]).merge_bases([one], other) == best
        assert ancestry.only_in(repository, one, other) == above[one] - above[other]


@pytest.mark.parametrize("option", ["--index-version=2", "--index-version=4", "--untracked-cache"])
def test_a_later_git_commit_keeps_our_write(vault, option):
    save(vault, f"{'long' * 40}/P.md", "x")
    save(vault, "short/P.md", "old")
    git_commit(vault)
    git(vault, "update-index", option)
    save(vault, "Intended.md", "x")
    git(vault, "add", "-N", "Intended.md")
    vault.edit("short/P", "x", old="old", new="new")
    git(vault, "add", "Intended.md")
    git(vault, "commit", "-m", "By hand")
    assert git(vault, "show", "HEAD:short/P.md") == "new"
    assert_clean(vault)


def test_a_same_size_edit_in_the_second_of_the_index_stays_visible_to_git(vault):
    git(vault, "config", "core.trustctime", "false")
    past = (time.time() - 100,) * 2
    os.utime(file := save(vault, "P.md", "one"), past)
    git_commit(vault)
    file.write_bytes(b"two")
    os.utime(file, past)
    os.utime(vault.path / ".git/index", past)
    vault.write("Other", "x", "Add")
    assert git(vault, "status", "--porcelain") == " M P.md"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["update-index", "--split-index"], "no-split-index"),
        (["checkout", "--detach"], "git switch"),
        (["update-ref", "MERGE_HEAD", "HEAD"], "merge is in progress"),
    ],
)
def test_a_repository_that_git_is_busy_with_is_refused_but_readable(vault, command, message):
    git(vault, *command)
    before = files(vault)
    with pytest.raises(StorageError, match=message):
        vault.write("P", "x", "Add")
    assert files(vault) == before
    assert vault.read("Home").content
    assert message in vault.doctor().problems[0].message


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_someone_elses_lock_is_named_and_left(vault, monkeypatch, lock):
    monkeypatch.setattr(locks, "GIT_LOCK_SECONDS", 0.1)
    os.utime(file := save(vault, f".git/{lock}", ""), (time.time() - 5,) * 2)
    before = files(vault)
    with pytest.raises(StorageError, match=lock):
        vault.write("P", "x", "Add")
    assert files(vault) == before
    file.unlink()
    assert vault.write("P", "x", "Add").commit
    assert_clean(vault)


def test_writes_work_without_hard_links(vault, monkeypatch):
    def unsupported(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", unsupported)
    assert vault.write("P", "x", "Add").commit
    assert_clean(vault)
    assert not (vault.path / ".git/index.lock").exists()


def test_an_open_vault_goes_on_after_git_gc(vault):
    for number in range(3):
        vault.write(f"P{number}", "x", "Add")
        git(vault, "gc", "-q")
    assert len(vault.history().commits) == 4


@pytest.mark.parametrize("setting", ["autocrlf", "attributes"])
def test_line_end_conversion_does_not_make_pages_look_changed(laptops, setting):
    a, b = laptops(
        {"P.md": "- one\n"} | ({".gitattributes": "*.md text eol=crlf\n"} if setting == "attributes" else {})
    )
    git(b, "config", "core.autocrlf", str(setting == "autocrlf"))
    (b.path / "P.md").unlink()
    git(b, "checkout", "P.md")
    assert text(b, "P.md") == "- one\r\n"
    os.utime(b.path / "P.md")
    assert (b.sync().pushed, b.read("P").rev) == (0, a.read("P").rev)
    b.edit("P", "x", append="- two")
    a.write("New", "x\n", "Add")
    a.sync()
    b.sync()
    assert (text(b, "P.md"), text(b, "New.md")) == ("- one\r\n- two\r\n", "x\r\n")
    assert git(b, "cat-file", "-s", "HEAD:P.md") == "12"
    assert_clean(b)


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.e2e
def test_packing_keeps_every_object(vault, monkeypatch, with_git):
    monkeypatch.setattr(packing, "has_git", lambda: with_git)
    for number in range(2000):
        save(vault, f"Page number {number}.md", "x")
    git_commit(vault)
    save(vault, "Staged.md", "only in the index")
    git(vault, "add", "Staged.md")
    for number in range(8):
        vault.edit(f"Page number {number * 200}", "x", append="y")
    vault.close()
    monkeypatch.setattr(packing, "is_due", lambda _: True)
    packing.pack(store_of(vault).repository)
    counts = dict(line.split(": ") for line in git(vault, "count-objects", "-v").split("\n"))
    assert counts["count"] == "0"
    assert int(counts["size-pack"]) < 30  # KiB; the nine trees alone are 800 without deltas
    git(vault, "fsck", "--full")
    assert git(vault, "show", ":Staged.md") == "only in the index"


def test_the_packs_that_fetches_leave_are_joined(laptops, monkeypatch):
    a, b = laptops()
    repository = store_of(b).repository
    a.write("P", "x", "Add")
    a.sync()
    b.sync()
    assert not packing.is_due(repository)
    monkeypatch.setattr(packing, "_MAX_FETCHED_PACKS", 1)
    monkeypatch.setattr(packing, "_MAX_PACKS", 1)
    assert "packs: 2" in git(b, "count-objects", "-v")
    packing.pack(repository)
    assert "packs: 1" in git(b, "count-objects", "-v")
    assert b.read("P", rev=a.read("P").rev).content == "x"


def test_a_write_survives_git_removing_an_emptied_object_folder(vault, monkeypatch):
    create_file, removed = objects.create_file, []

    def after_packing(path, *rest):
        if not removed and not any(path.parent.iterdir()):
            removed.append(path.parent.rmdir())
        return create_file(path, *rest)

    monkeypatch.setattr(objects, "create_file", after_packing)
    vault.write("P", "x", "Add")
    assert removed
    assert_clean(vault)


def test_a_vault_that_is_left_open_ends_quietly(vault):
    git(vault, "gc", "-q")
    script = "import sys, vaultmem; v = vaultmem.Vault(sys.argv[1]); v.history(); sys.kept = v"
    assert run("-c", script, vault.path, program=sys.executable).stderr == ""
