"""Pages that repeat the same few lines under different headings, as task lists and notes from a template do."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.merge.oracle import git_merge
from vaultmem.merge.lines import merge_lines
from vaultmem.merge.pages import merge_bytes, merge_text

VALUES = ("todo", "doing", "done", "blocked")
SHAPES = (
    [f"Status: {value}\n\n" for value in VALUES],
    [f"- {label}: {value}\n" for label in ("status", "review") for value in VALUES],
    [f"- [{mark}] {task}\n" for mark in " x" for task in ("pay rent", "read", "cook", "call Ann")],
    [f"- {value}\n" for value in VALUES],
    [f"{value}\n" for value in VALUES],
)
# git stops at these, so whatever follows is merged by vaultmem's own rules.
STAMPS = [f"# Log\n\nChecked on day {day}.\n\n" for day in (1, 2, 3)]
chances = st.integers(0, 10**9).map(random.Random)


def history(chance):
    """A base and two sides, each a dict from a heading to its lines. Only the right side writes unique words."""
    lines = chance.choice(SHAPES)
    base = {f"## {name}\n": chance.choices(lines, k=chance.randint(1, 3)) for name in ("Alpha", "Beta", "Gamma")}
    left, right = ({heading: list(body) for heading, body in base.items()} for _ in range(2))
    for _ in range(chance.randint(1, 4)):
        body = left[heading := chance.choice(list(left))]
        action, at = chance.choice(["change", "change", "add", "remove", "drop", "new"]), chance.randint(0, len(body))
        if action == "drop" and len(left) > 1:
            del left[heading]
        elif action == "new":
            left["## Delta\n"] = chance.choices(lines, k=chance.randint(1, 3))
        else:
            body[at : at + (action != "add")] = [] if action == "remove" else [chance.choice(lines)]
    for number in range(chance.randint(1, 2)):
        body = right[chance.choice(list(right))]
        at = chance.randrange(len(body))
        marked = body[at].replace("\n", f" mark{number}x\n", 1)
        body[at : at + chance.randint(0, 1)] = [marked]
    return base, left, right


def text_of(page):
    return "\n".join(f"{heading}\n{''.join(body).rstrip()}\n" for heading, body in page.items())


def sections(text):
    """Each heading's own lines, and the lines in its callouts."""
    found = {}
    for part in f"\n{text}".split("\n## ")[1:]:
        heading, *lines = filter(None, part.split("\n"))
        quoted = [line[2:] for line in lines if line.startswith("> ")]
        found[f"## {heading}\n"] = Counter(line for line in lines if not line.startswith("> ")), quoted
    return found


def may_be_a_new_heading(base, left):
    """Whether the left side can also be read as having put Delta's heading over old lines, or in place of another."""
    lost = [line for heading, body in base.items() for line in Counter(body) - Counter(left.get(heading))]
    return bool(set(left.get("## Delta\n", ())) & set(lost))


@given(chances)
def test_an_edit_stays_under_its_heading_or_gets_a_callout(chance):
    for _ in range(5):
        base, left, right = history(chance)
        if may_be_a_new_heading(base, left):
            continue
        texts = [stamp + text_of(page) for stamp, page in zip(STAMPS, (base, left, right), strict=True)]
        merged = sections(merge_text(*texts).text)
        for heading in left | right:
            own, quoted = merged.get(heading, (Counter(), []))
            marked = [line.strip() for line in right.get(heading, ()) if "mark" in line]
            assert all(line in own or line in quoted for line in marked), texts
            if not marked and not quoted:  # the left side alone decides this section
                assert own == Counter(line.strip() for line in left.get(heading, ())), texts


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("oracle")


@given(chances)
def test_where_git_merges_a_page_we_give_its_bytes(folder, chance):
    newline = chance.choice(["\n", "\r\n"])
    versions = [text_of(page).replace("\n", newline).encode() for page in history(chance)]
    expected = git_merge(folder, *versions)
    if expected is not None:
        assert merge_bytes(*versions) == (expected, [])


@given(chances)
def test_the_line_merge_is_gits_on_any_lines(folder, chance):
    common = [b"\n"] * chance.randint(0, 3) + [b"%d\n" % n for n in range(chance.choice([2, 3, 6, 30]))]
    unique_share = chance.choice([0, 0.3, 0.7])

    def lines(count):
        return [b"n%d\n" % chance.randrange(10**6) if chance.random() < unique_share else chance.choice(common)
                for _ in range(count)]  # fmt: skip

    base = lines(chance.randint(0, chance.choice([8, 25, 80])))
    versions = [base, list(base), list(base)]
    for side in [*versions[1:]] * chance.randint(1, 2):
        at, size = chance.randint(0, len(side)), chance.choice([1, 2, 4, 14])
        side[at : at + chance.randint(0, size)] = lines(chance.randint(0, size))
    texts = [b"".join(version) for version in versions]
    assert merge_lines(*texts) == git_merge(folder, *texts)


def test_the_line_merge_is_gits_where_the_diff_is_too_costly_to_finish(folder):
    chance = random.Random(1)
    base = [b"%d\n" % chance.randrange(300) for _ in range(900)]
    shuffled = chance.sample(base[:600], 600) + base[600:]
    texts = [b"".join(version) for version in (base, shuffled, [*base[:800], b"new\n", *base[801:]])]
    assert merge_lines(*texts) == git_merge(folder, *texts) is not None
