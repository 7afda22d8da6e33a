import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from vaultmem.errors import InvalidInputError
from vaultmem.text import edits, frontmatter, names
from vaultmem.text.model import Page
from vaultmem.text.properties import set_keys, typed_value


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ("due: 2027-02-03  # soft\n", {"due": "2027-03-01"}, "due: 2027-03-01  # soft\n"),
        ("Status: draft\nz: 1\n", {"status": "active"}, "Status: active\nz: 1\n"),
        ("a:\nz: 1\n", {"a": "no"}, 'a: "no"\nz: 1\n'),
        ("a: # why\n", {"a": 1}, "a: 1 # why\n"),
        ("tags: ['a']  # c\n", {"tags": ["a", "b"]}, "tags: ['a', b]  # c\n"),
        ("tags:\n  - a # c\n  - b\n# next\nz: 1\n", {"tags": "a, c"}, "tags:\n  - a # c\n  - c\n# next\nz: 1\n"),
        ("tags:\n- a\n-\nz: 1\n", {"tags": ["a", "b"]}, "tags:\n- a\n- b\nz: 1\n"),
        ("a: |\n  long\n  text\n\nz: 1\n", {"a": "x"}, "a: x\n\nz: 1\n"),
        ("a:\n  b: 1\n# about z\nz: 1\n", {"a": None}, "# about z\nz: 1\n"),
        ("名: 缓存 😀\nz: 1\n", {"名": "[[P]]", "id": "12e4567"}, '名: "[[P]]"\nz: 1\nid: "12e4567"\n'),
        ("  a: 1\n", {"b": True}, "  a: 1\n  b: true\n"),
        ('{"a": 1, "b": 2}\n', {"a": None, "c": "x"}, '{"b": 2, "c": "x"}\n'),
        ("title: Fix: bug\nz: 1\n", {"z": None}, None),
        ("", {"a": 0.5}, "a: 0.5\n"),
    ],
)
def test_set(before, values, after):
    if after is None:
        with pytest.raises(InvalidInputError, match="line 2"):
            set_keys(f"---\n{before}---\nBody\n", values)
    else:
        assert set_keys(f"---\n{before}---\nBody\n", values) == f"---\n{after}---\nBody\n"


@given(st.text(min_size=1).filter(lambda key: key.strip() and "\n" not in key), st.text() | st.lists(st.text()))
def test_any_text_stays_text(key, value):
    result = set_keys("Body\n", {f"k{key}": value})
    block = frontmatter.parse(result)
    assert result[block.body_start :] == "Body\n"
    assert yaml.safe_load(result[block.start : block.end]) == {f"k{key}": value}


@pytest.mark.parametrize(
    ("typed", "value"),
    [("1.10", "1.10"), ("0.5", 0.5), ("007", "007"), ("true", True), ("[a, 2]", ["a", 2]), ("[[P]]", "[[P]]")],
)
def test_typed_values(typed, value):
    assert typed_value(typed) == value


@pytest.mark.parametrize(
    ("before", "addition", "after"),
    [
        ("## A\n\n- x\n\n## B\n", "- y", "## A\n\n- x\n- y\n\n## B\n"),
        ("## A\n\nText.\n## B\n", "More.", "## A\n\nText.\n\nMore.\n\n## B\n"),
        ("## A\n\n- x", "Text.\n", "## A\n\n- x\n\nText.\n"),
        ("## A\n\n|h|\n|-|\n|1|\n", "|2|", "## A\n\n|h|\n|-|\n|1|\n|2|\n"),
        ("## A\n\n### Sub\n\nx\n", "- y", "## A\n\n- y\n\n### Sub\n\nx\n"),
        ("## A\n\n### Sub\n\nx\n", "### New", "## A\n\n### Sub\n\nx\n\n### New\n"),
    ],
)
def test_append(before, addition, after):
    assert edits.append(Page("P.md", before), addition, "A") == after


@given(st.text())
def test_a_portable_name_has_no_problem(name):
    made = names.portable(name)
    assert not names.portability_problem(f"{made}.md")
    assert names.is_page(f"{made}.md")
    assert "/" not in made
    assert len(made.encode()) < 200


GUIDE = "## Testing\n\nOld.\n\n## Release\n\nTag it.\n"


@pytest.mark.parametrize(
    "heading",
    ["## Testing", "# testing:", "\n#### **TESTING** ##\n", "Testing\n=======", "Testing\n---\n", "**Testing:**"],
)
def test_a_repeated_heading_is_left_out_of_appended_text(heading):
    appended = edits.append(Page("P.md", GUIDE), f"{heading}\nNew.", "Testing")
    assert appended == GUIDE.replace("Old.", "Old.\n\nNew.")


@pytest.mark.parametrize("start", ["### Testing tools", "#testing", "Testing", "**Testing** is slow", "- Testing"])
def test_other_openings_are_kept_in_appended_text(start):
    appended = edits.append(Page("P.md", GUIDE), f"{start}\nNew.", "Testing")
    assert appended == GUIDE.replace("Old.", f"Old.\n\n{start}\nNew.")


def test_so_are_the_headings_above_it():
    page = Page("P.md", "## Setup\n\n### Linux\n\nOld.\n")
    assert edits.append(page, "## Setup\n\n### Linux\n\nNew.", "Linux") == f"{page.text}\nNew.\n"
    assert edits.append(page, "**Setup**\nNew.", "Linux") == f"{page.text}\n**Setup**\nNew.\n"


def test_the_last_heading_is_not_repeated_at_the_end_of_the_page():
    assert edits.append(Page("P.md", GUIDE), "## Release\n\nPush it.", None) == f"{GUIDE}\nPush it.\n"
    with pytest.raises(InvalidInputError, match="only the heading"):
        edits.append(Page("P.md", GUIDE), "## Release\n", None)
    nested = "## Week 1\n\n### Notes\n\nOld.\n"
    assert edits.append(Page("P.md", nested), "## Notes\n\nNew.", None) == f"{nested}\n## Notes\n\nNew.\n"
