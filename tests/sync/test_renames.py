"""An edit, a new link or a new page follows a rename, but only one that is sure."""

import random

import pytest
from hypothesis import settings

from tests.helpers import files, git, git_commit, save, settle, text
from vaultmem.git.repository import Repository
from vaultmem.sync.treemerge import join

FORM = "## Habits\n\n- [ ] stretch for ten minutes\n- [ ] review the inbox\n- [ ] plan tomorrow\n\n## Notes\n\n"
ANN, BOB = f"{FORM}Ann wants a raise.\n", f"{FORM}Bob is moving to Oslo.\n"
PARTS = ["queue", "cache", "disk", "certificate", "backup", "router", "mailer", "scheduler"]
COLOURS = ["the blue cluster", "the green cluster"]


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
        commit_id, merged = join(repository, *tips, "")
        run.tips, merged.tree = tips, repository.tree_of(commit_id)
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
def test_an_edit_follows_a_swap_of_two_names_that_ids_show(merge, edit):
    ann, bob = "---\nid: ann\n---\n" + ANN, "---\nid: bob\n---\n"
    result, _ = merge(
        {"A.md": ann, "B.md": bob + BOB},
        {"A.md": bob + edit + BOB, "B.md": ann},
        {"A.md": f"{ann}\nYes.\n", "B.md": bob + BOB},
    )
    assert result == {"A.md": bob + edit + BOB, "B.md": f"{ann}\nYes.\n"}


def test_an_edit_stays_on_a_page_that_is_still_there_whatever_the_commits_between_did(laptops):
    blue, green = (f"It runs on the {colour} cluster.\n\n{FORM}" for colour in ("blue", "green"))
    a, b = laptops({"Staging.md": blue, "Production.md": green})
    for old, new in (("Staging", "Spare"), ("Production", "Staging"), ("Spare", "Production")):
        a.move(old, new)
    save(b, "Staging.md", f"{blue}It may be wiped.\n")
    assert settle(a, b).conflicts == []
    assert (text(a, "Staging.md"), text(a, "Production.md")) == (f"{green}It may be wiped.\n", blue)


def similar_pages(chance):
    """Pages that share most of their lines, and a JSON file in a layout of its own."""
    steps = [f"- Check the {part} and write its reading in the log." for part in PARTS]
    pages = {
        f"{chance.choice(['', 'ops/'])}{name}.md": [f"It runs on {chance.choice(COLOURS)}, rack {name}.", "", *steps]
        for name in "abcdef"[: chance.randint(2, 6)]
    }
    return pages | {"sizes.json": ["{", *(f'   "{part}" : 1,' for part in PARTS), '"last":1}']}


def changed(chance, pages, side):
    result = {}
    for path, lines in pages.items():
        lines, at, action = list(lines), chance.randrange(2, len(PARTS)), chance.random()
        if path.endswith(".json"):
            lines[at] = lines[at].replace(" : 1", f":{chance.randint(2, 9)}")
        elif action < 0.3:  # it comes to resemble another page more than its old self
            lines[0] = chance.choice([other for name, other in pages.items() if name.endswith(".md")])[0]
        elif action < 0.5:
            lines.insert(at, f"- A note of {side} on {path}.")
        elif action < 0.6:
            lines[at] = f"- Skip this step, says {side}."
        elif action < 0.67:
            path = path.replace(".md", f" by {side}.md")
        elif action < 0.72:
            continue
        result[path] = lines
    return result


def test_where_git_merges_similar_pages_cleanly_the_tree_is_gits(merge, tmp_path):
    compared = 0
    for seed in range(settings().max_examples):
        chance = random.Random(seed)
        base = similar_pages(chance)
        states = (base, changed(chance, base, "ann"), changed(chance, base, "bob"))
        _, report = merge(*({path: "\n".join([*lines, ""]) for path, lines in one.items()} for one in states))
        theirs = git(tmp_path, "merge-tree", "--write-tree", *merge.tips, check=False)
        if "CONFLICT" not in theirs:
            compared += 1
            assert report.tree == theirs, f"seed {seed}"
    assert compared >= settings().max_examples / 4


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
