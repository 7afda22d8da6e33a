import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultmem.errors import AmbiguousError
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page
from vaultmem.text.names import resolve
from vaultmem.text.sections import find_section

CLEAN = "---\ntype: topic\ntitle: Größe\ntags: [ops, db]\naliases: [Size]\n---\n"
CLEAN += "# Top\n\nSee [[Café]].\n\n## Part\n\nText.\n"
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "mixed": CLEAN.replace("\n", "\r\n", 3).encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "upper-case keys": CLEAN.replace("type: topic", "Type: Topic").replace("tags", "TAGS").encode(),
    "tags as a string": CLEAN.replace("[ops, db]", "ops, db").replace("[Size]", "Size").encode(),
    "tags with spaces": CLEAN.replace("[ops, db]", '"#ops #DB"').encode(),
    "block list": CLEAN.replace(" [ops, db]", "\n- ops\n-\n- db").encode(),
    "blank lines": ("\n\n" + CLEAN.replace("\n", "\n\n")).encode(),
    "trailing spaces": CLEAN.replace("\n", "  \n").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "one broken key": CLEAN.replace("aliases", "note: a: b\naliases").encode(),
}


def page(text):
    return Page("Page.md", text)


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_page_reads_the_same_however_it_was_saved(data):
    read = page(decode(data).text)
    assert (read.type, read.title, read.tags, read.aliases) == ("topic", "Größe", ["ops", "db"], ["Size"])
    assert [section.label for section in read.sections] == ["Top", "Part"]
    assert [link.target for link in read.links] == ["Café"]


@given(st.binary(max_size=60) | st.text("a\r\né缓", max_size=20).map(str.encode))
def test_unchanged_text_keeps_its_bytes(data):
    source = decode(data)
    assert source.raw is None or source.encode(source.text) == data


def test_an_edit_keeps_the_bytes_of_other_lines():
    source = decode("缓存 one\r\ntwo\n".encode() + b"caf\xe9\r\n")
    assert source.text == "缓存 one\ntwo\ncafé\n"
    assert source.encode(source.text.replace("two", "2")) == "缓存 one\r\n2\n".encode() + b"caf\xe9\r\n"


def test_links():
    text = (
        "---\nup: \"[[Parent]]\"\nsee: ['[[Bob''s]]', \"[x](Prop.md)\"]\n---\n"
        "[[A]] [[B#h|x]] ![[c.png|100]] [[ D ]] [[#Own]] [e](My%20E.md#h) [f](<F f.md> 'title') [g](https://x.org)\n"
        "`[[Code]]` \\[[Escaped]] %%[[Comment]]%% $5 [[Price]] $6\n\n"
        "| a |\n|---|\n| [[T\\|x]] |\n\n```\n[[Fenced]]\n```\n\n<!-- [[Html]] -->\n\n[ref]: Def.md\n"
    )
    assert [link.target for link in page(text).links] == [
        *["Parent", "Bob's", "Prop.md", "A", "B", "c.png", "D", "My E.md", "F f.md", "Comment", "Price", "T", "Def.md"]
    ]


def test_tags():
    text = "# Head\n\n#one #a/b #123 #中文，x #snake_case a#no \\#no `#no` [[P#no]] http://x/#no\n\n```\n#no\n```\n"
    assert page(text).tags == ["one", "a/b", "中文", "snake_case"]


def test_a_hash_in_an_indented_fence_is_no_heading():
    text = "# Build\n\n  ```sh\n# fetch deps\n  ```\n\n> # quoted\n\nUnder\n---\n\n## C# ##\n"
    assert [section.label for section in page(text).sections] == ["Build", "Under", "C#"]


def test_every_section_can_be_named():
    sections = page("# A\n## Notes\n# B\n## Notes\n## Notes\n").sections
    assert [section.label for section in sections] == ["A", "A#Notes", "B", "B#Notes (1)", "B#Notes (2)"]
    assert all(find_section(sections, section.label) is section for section in sections)
    with pytest.raises(AmbiguousError, match="A#Notes"):
        find_section(sections, "## notes")


@pytest.mark.parametrize(
    ("block", "problem"),
    [
        ("title: *draft*", "line 2"),
        ("a: 1\na: 2", "twice"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("a: " + "[" * 30_000, "32"),
        ("a: " + "x" * 70_000, "64 KiB"),
        ("ok: 1\ntitle: Fix: bug", "line 3"),
    ],
    ids=range(6),
)
def test_bad_frontmatter_is_named_and_leaves_the_body(block, problem):
    read = page(f"---\n{block}\n---\n# Body\n")
    assert problem in read.frontmatter.problem
    assert [section.label for section in read.sections] == ["Body"]


@pytest.mark.parametrize("value", ["No", "0123", "1.10", "12:30", "2026-02-30", "1e3"])
def test_scalars_stay_as_typed(value):
    assert page(f"---\ntitle: {value}\ncreated: {{{{date}}}}\n---\n").title == value


def test_prose_between_two_rules_is_body():
    assert page("---\nSome prose here.\n---\nMore.\n").frontmatter.body_start == 0


@pytest.mark.parametrize(
    ("target", "source", "expected"),
    [
        ("note", "b/X.md", "b/Note.md"),
        ("Note", "X.md", "b/Note.md"),
        ("deep/Note.md", "X.md", "a/deep/Note.md"),
        ("../b/Note", "a/X.md", "b/Note.md"),
        ("./Note", "a/X.md", None),
        ("/Note", "b/X.md", None),
        ("Note", "a/X.md", "a/deep/Note.md"),
    ],
)
def test_resolution(target, source, expected):
    assert resolve(target, source, ["a/deep/Note.md", "b/Note.md"]) == expected


def test_a_root_file_beats_a_sibling():
    assert resolve("Note", "b/X.md", ["Note.md", "b/Note.md"]) == "Note.md"
