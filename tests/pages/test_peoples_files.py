"""Files that people and other tools leave in a vault."""

import base64
import os

import pytest

from tests.helpers import git, save, text
from vaultmem.errors import InvalidInputError
from vaultmem.text import names
from vaultmem.text.model import Page

OPEN, BASE, MIDDLE, CLOSE = "<" * 7 + " HEAD\n", "|" * 7 + " base\n", "=" * 7 + "\n", ">" * 7 + " origin/main\n"
MARKED = f"{OPEN}The timeout is 20 s.\n{MIDDLE}The timeout is 45 s.\n{CLOSE}"


def messages(result):
    return {problem.path: problem.message for problem in result.problems}


def test_doctor_names_what_is_skipped_or_not_utf8(vault, tmp_path):
    outside = save(tmp_path, "outside/Note.md", "text")
    (vault.path / "linked").symlink_to(outside.parent)
    (vault.path / "Link.md").symlink_to(outside)
    (vault.path / "ignored").symlink_to(outside.parent)
    save(vault, ".gitignore", "ignored\n")
    save(vault, "Old.markdown", "text")
    save(vault, "Russian.md", "Перед обновлением сохраните журнал\n".encode("cp1251"))
    save(vault, "Stray.md", "Größe ".encode() + b"caf\xe9\n")
    save(vault, "Shell.md", b"The heron waits.\n" * 9 + "walrus\r\n".encode("utf-16-le"))
    save(vault, "Wide.md", "plain English\n".encode("utf-16-le"))
    save(vault, "Marked.md", "Größe\n".encode("utf-16"))
    save(vault, "Added.md", "Größe\n".encode("utf-16") + b"added\n")
    for name in "AB":
        save(vault, f"{name}.md", "---\nstatus: someday\n---\n")
    causes = {
        "linked": "symlink to a folder",
        "Link.md": "symlink",
        "Old.markdown": ".md",
        "Russian.md": "cp1251",
        "Stray.md": "not UTF-8",
        "Shell.md": "NUL",
        "Wide.md": "utf-16-le",
        "Added.md": "damaged UTF-16",
        "A.md": "Likewise B.md",
    }
    found = messages(vault.doctor())
    assert found.keys() == causes.keys()
    for path, cause in causes.items():
        assert cause in found[path]
    assert list(messages(vault.lint())) == ["Shell.md"]


def test_doctor_names_a_folder_that_cannot_be_read(vault, monkeypatch):
    save(vault, "locked/Note.md", "text")
    listdir = os.listdir

    def refusing(path):  # root may read any folder, so permissions alone would not do
        if os.fsdecode(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", refusing)
    assert "Permission denied" in messages(vault.doctor())["locked"]


def test_move_rewrites_unquoted_links_in_frontmatter(vault):
    page = "---\nup: [[Home]]\nsee:\n  - [[Home#Top|x]]\nall: [[[Home]], '[[Home]]']\ngrid: [[1, 2]]\n---\n"
    save(vault, "P.md", page)
    save(vault, "Broken.md", "---\nsee: [[P]], [[Home]]\n---\n")
    vault.move("Home", "Start")
    assert text(vault, "P.md") == page.replace("Home", "Start")
    assert text(vault, "Broken.md") == "---\nsee: [[P]], [[Start]]\n---\n"
    assert vault.read("P").links == ["Start.md"]


def test_an_inline_image_is_in_no_passage_or_snippet(vault):
    data = base64.b64encode(bytes(range(256)) * 20).decode()
    save(vault, "P.md", f"The heron nests here. ![map](data:image/png;base64,{data}) The heron fishes there.\n")
    shown = " ".join(passage.text for passage in vault.recall("heron").passages)
    assert " ".join(shown.split()) == "The heron nests here. ![map] The heron fishes there."
    assert vault.search("heron").results[0].snippet == "The heron nests here. ![map] The heron fishes there."


@pytest.mark.parametrize(
    ("page", "count"),
    [
        (MARKED * 2, 2),
        (MARKED.replace(MIDDLE, f"{BASE}30 s\n{MIDDLE}").rstrip(), 1),
        (f"---\n{OPEN}a: 1\n{MIDDLE}a: 2\n{CLOSE}---\n", 1),
        (f"{OPEN}half removed\n", 1),
        (f"half removed\n{CLOSE}", 1),
        (f"```\n{MARKED}```\n", 0),
        (f"Heading\n{MIDDLE}\n>>>>>>> a deep quote\n\n<<<<<<<<<<<<\n", 0),
    ],
)
def test_conflict_markers_are_found_unless_quoted(page, count):
    assert len(Page("P.md", page).markers) == count


def test_conflict_markers_show_everywhere(laptops):
    vault, _ = laptops({"P.md": "Intro\n"})
    base = git(vault, "rev-parse", "HEAD")
    save(vault, "P.md", f"Intro\n\n{MARKED}")
    assert vault.sync().conflicts == vault.status().conflicts == ["P.md"]
    for result in (vault.lint(), vault.lint(base=base)):
        assert [(problem.path, problem.line, problem.kind) for problem in result.problems] == [("P.md", 3, "conflict")]
    [conflict] = vault.conflicts().conflicts
    assert conflict.text == "The timeout is 20 s."
    assert conflict.other == "The timeout is 45 s."
    [passage] = vault.recall("timeout 45").passages
    assert passage.conflict
    assert MARKED.rstrip() in passage.text
    assert vault.read("P").sections == []


def test_resolve_settles_markers_or_says_how(vault):
    for keep, kept in {"text": [20], "callout": [45], "both": [20, 45]}.items():
        save(vault, "P.md", f"Intro\n{MARKED}End\n".replace(MIDDLE, f"{BASE}30 s\n{MIDDLE}"))
        vault.resolve("P", keep)
        assert text(vault, "P.md") == "Intro\n" + "".join(f"The timeout is {n} s.\n" for n in kept) + "End\n"
    save(vault, "P.md", f"{OPEN}Heading\n{MIDDLE}one\n{MIDDLE}two\n{CLOSE}")
    with pytest.raises(InvalidInputError, match="Edit the page"):
        vault.resolve("P")
    save(vault, "P.md", f"---\n{OPEN}a: 1\n{MIDDLE}a: 2\n{CLOSE}---\n")
    with pytest.raises(InvalidInputError, match="same frontmatter key"):
        vault.resolve("P", "both")
    vault.resolve("P", "callout")
    assert text(vault, "P.md") == "---\na: 2\n---\n"


@pytest.mark.parametrize(
    "tag",
    [
        " (Pat's conflicted copy 2026-05-01)",
        " (Pat-PC's conflicted copy 2026-05-01 (1))",
        " (conflicted copy 2026-05-01 101500)",
        " (Conflicted copy phone 202605011015)",
        ".sync-conflict-20260501-101500-ABCDEF7",
    ],
)
def test_other_tools_copies_are_known_by_name(tag):
    copy = f"a/Plan (v2){tag}.md"
    assert names.original_of(copy) == "a/Plan (v2).md"
    assert names.is_from_another_tool(copy)
    assert names.original_of(names.settled_name(copy)) is None


def test_another_tools_copy_is_named_and_settled(vault):
    copy = "Home.sync-conflict-20260501-101500-ABCDEF7.md"
    save(vault, copy, "The heron's version.\n")
    assert vault.status().conflicts == [copy]
    assert "copy of Home.md" in messages(vault.lint())[copy]
    assert vault.recall("heron").passages[0].conflict
    vault.resolve("Home")
    assert vault.conflicts().conflicts == []
    assert git(vault, "show", f"HEAD~1:{copy}") == "The heron's version."
