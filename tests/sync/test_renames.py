"""An edit, a new link or a new page follows a rename, but only one that is sure."""

import pytest

from tests.helpers import files, git, git_commit, save, settle, text
from vaultmem.git.repository import Repository
from vaultmem.sync.treemerge import join

FORM = "## Habits\n\n- [ ] stretch for ten minutes\n- [ ] review the inbox\n- [ ] plan tomorrow\n\n## Notes\n\n"
ANN, BOB = f"{FORM}Ann wants a raise.\n", f"{FORM}Bob is moving to Oslo.\n"


@pytest.fixture
def merge(tmp_path):
    """Merge three states of a vault, each a dict of its files. Returns the merged files and the merge's report."""
    git(tmp_path, "init", "-q")

    def commit(state, *parents):
        stream = "".join(f"M 644 inline {path}\ndata {len(data.encode())}\n{data}\n" for path, data in state.items())
        head = "commit refs/heads/x\ncommitter A <a@example.com> 1 +0000\ndata 0\n"
        origin = "".join(f"from {parent}\n" for parent in parents)
        git(tmp_path, "fast-import", "--force", "--quiet", input=f"{head}{origin}deleteall\n{stream}")
        return git(tmp_path, "rev-parse", "x")

    def run(base, a, b):
        root = commit(base)
        tips, repository = (commit(a, root), commit(b, root)), Repository(tmp_path, "test")
        merged = join(repository, *tips, "")[1]
        assert join(repository, *tips[::-1], "")[1].tree == merged.tree
        entries = repository.trees.files(merged.tree).items()
        return {path: repository.objects.read(entry.id).decode() for path, entry in entries}, merged

    return run


@pytest.mark.parametrize(
    ("old", "new", "others"),
    [
        (ANN, BOB, {}),
        (ANN, ANN.replace("Ann", "Bob"), {}),
        (ANN, FORM, {}),
        (f"Date: 4 May\n\n{FORM}", f"Date: 5 May\n\n{FORM}", {}),
        (FORM, BOB, {"Templates/Meeting.md": FORM}),
        (FORM, FORM, {"Templates/Meeting.md": FORM}),
    ],
)
def test_a_page_from_the_same_template_is_no_rename(merge, old, new, others):
    edited = f"{old}\nAgreed to 5%.\n"
    result, report = merge(
        *({name: data} | others for name, data in [("Ann.md", old), ("Bob.md", new), ("Ann.md", edited)])
    )
    assert result["Bob.md"] == new
    assert result["Ann.md"].endswith(edited)
    assert list(report.conflicts) == ["Ann.md"]


def test_a_renamed_page_from_a_template_takes_the_edit_along(merge):
    rest = {"Templates/Meeting.md": FORM}
    result, report = merge({"A.md": ANN} | rest, {"B.md": f"# B\n\n{ANN}"} | rest, {"A.md": f"{ANN}\nAgreed.\n"} | rest)
    assert result == {"B.md": f"# B\n\n{ANN}\nAgreed.\n"} | rest
    assert not report.conflicts


@pytest.mark.parametrize("edit", ["", "Noted.\n\n"])
def test_an_edit_follows_a_swap_of_two_names(merge, edit):
    result, _ = merge(
        {"A.md": ANN, "B.md": BOB}, {"A.md": edit + BOB, "B.md": ANN}, {"A.md": f"{ANN}\nYes.\n", "B.md": BOB}
    )
    assert result == {"A.md": edit + BOB, "B.md": f"{ANN}\nYes.\n"}


def test_an_edit_does_not_follow_a_backup_copy(merge):
    result, _ = merge({"A.md": ANN}, {"A.md": f"# Ann\n\n{ANN}", "Old.md": ANN}, {"A.md": f"{ANN}\nYes.\n"})
    assert result == {"A.md": f"# Ann\n\n{ANN}\nYes.\n", "Old.md": ANN}


def test_a_new_page_follows_its_folder_and_its_links_still_work(merge):
    base = {"work/a/P.md": ANN, "Top.md": "Top.\n"}
    added = {"work/a/New.md": "See [top](../../Top.md).\n", "Top.md": "See [[work/a/New]].\n"}
    result, report = merge(base, {"job/P.md": ANN, "Top.md": "Top.\n"}, base | added)
    assert result == {"job/P.md": ANN, "job/New.md": "See [top](../Top.md).\n", "Top.md": "See [[job/New]].\n"}
    assert report.notes == ["work/a/New.md is now job/New.md, since another machine renamed its folder."]


@pytest.mark.parametrize(
    "tidied",
    [
        {"done/P.md": ANN, "done/Q.md": BOB, "done/R.md": "r"},
        {"ann/P.md": ANN, "bob/Q.md": BOB, "done/R.md": "r"},
        {"new/P.md": ANN, "inbox/Q.md": BOB, "done/R.md": "r"},
    ],
)
def test_a_new_page_stays_in_a_folder_that_was_only_emptied(merge, tidied):
    base = {"inbox/P.md": ANN, "inbox/Q.md": BOB, "done/R.md": "r"}
    assert merge(base, tidied, base | {"inbox/New.md": "new"})[0] == tidied | {"inbox/New.md": "new"}


def test_only_links_that_are_new_follow_a_rename(merge):
    base = {"Old.md": ANN, "Kept.md": "[[Old]]\n"}
    result, _ = merge(
        base,
        {"New.md": ANN, "Kept.md": "[[Old]]\n"},
        base | {"Kept.md": "[[Old]]\n\nMore.\n", "N.md": "![[Old#Notes|x]]"},
    )
    assert result == {"New.md": ANN, "Kept.md": "[[Old]]\n\nMore.\n", "N.md": "![[New#Notes|x]]"}


def test_two_laptops_end_equal_after_a_folder_is_renamed_and_a_page_moved(laptops):
    a, b = laptops({"work/P.md": ANN, "Old.md": BOB})
    (a.path / "work").rename(a.path / "job")
    git_commit(a)
    a.move("Old", "New")
    save(b, "work/Q.md", "See [[Old]].\n")
    assert settle(a, b).conflicts == []
    assert text(a, "job/Q.md") == "See [[New]].\n"
    assert files(a) == files(b)


def test_two_pages_renamed_to_one_name_stay_two_pages(merge):
    base = {"A.md": ANN, "B.md": BOB, "x.md": "Ask [[A]].\n", "y.md": "Ask [[B]].\n"}
    result, report = merge(
        base,
        {"C.md": f"{ANN}\nYes.\n", "B.md": BOB, "x.md": "Ask [[C]].\n", "y.md": base["y.md"]},
        {"A.md": ANN, "C.md": f"{BOB}\nIn May.\n", "x.md": base["x.md"], "y.md": "Ask [[C]].\n"},
    )
    linked = [result[result[name][6] + ".md"] for name in ("x.md", "y.md")]
    assert linked == [f"{ANN}\nYes.\n", f"{BOB}\nIn May.\n"]
    assert len(result) == 4
    assert "another file was also renamed to C.md" in " ".join(report.notes)
