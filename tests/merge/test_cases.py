import tomllib
from pathlib import Path

import pytest

from vaultmem.merge.outcome import Merged
from vaultmem.merge.pages import merge_bytes, merge_text
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

CASES = [
    case
    for name in ("cases.toml", "more_cases.toml", "unsure_cases.toml")
    for case in tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))["case"]
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    base, a, b = (case.get(side, "").encode() for side in ("base", "a", "b"))
    merged, collisions = merge_bytes(base, a, b)
    assert merge_bytes(base, b, a)[0] == merged
    text = merged.decode()
    page = Page("Page.md", decode(merged).text)
    assert text == case["result"]
    assert {part: text.count(part) for part in case.get("once", [])} == dict.fromkeys(case.get("once", []), 1), text
    assert not [part for part in [*case.get("absent", []), "<<<<<<<", ">>>>>>>"] if part in text], text
    assert bool(page.conflicts) == case.get("conflict", False), text
    assert bool(collisions) <= bool(page.conflicts)
    assert not page.frontmatter.problem


@pytest.mark.parametrize(
    ("key", "earlier", "later"),
    [
        ("date modified", "Friday, December 4th 2026, 9:30:00 pm", "Saturday, December 26th 2026, 7:49:02 am"),
        ("last_modified_at", "2026-12-26T09:00:00+02:00", "2026-12-26T08:00:00Z"),
        ("lastmod", "2026/9/30 23:10", "2026/10/1 08:00"),
        ("Updated", "1798000000000", "1798271647000"),
        ("dateModified", "30.09.2026", "01.10.2026 08:00"),
        ("updated", "2026-03-01T10-05-45", "2026-03-01T10-15-00"),
        ("updated", "2026-03-01 10-20", "2026-03-01 11-05"),
        ("updated", "202603282359", "202604020800"),
        ("modified", "9/30/2026", "10/1/2026"),
        ("last-edited", "[[2026-09-30]]", "[[2026-10-01]]"),
        ("修改时间", "2026年9月30日 23:10", "2026年10月1日 08:00"),
    ],
)
def test_a_last_changed_stamp_settles_on_the_later_time(key, earlier, later):
    base, a, b = (f"---\n{key}: {value}\n---\n" for value in ("", earlier, later))
    assert merge_text(base, a, b) == Merged(b)


@pytest.mark.parametrize(
    ("key", "one", "other"),
    [
        ("updated", "28032026", "02042026"),
        ("updated", "2026-03-01 10:05-45", "2026-03-02"),
        ("updated", "01/02/2026", "02/01/2026"),
        ("updated", "May", "June"),
        ("updated_by", "2026-01-01", "2026-01-02"),
    ],
)
def test_a_stamp_that_is_in_doubt_gets_a_callout(key, one, other):
    assert merge_text(*(f"---\n{key}: {value}\n---\n" for value in ("", one, other))).collisions


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        ("- ash is up\n- elm is {}\n- oak is up\n", "Another version of `elm is…` above"),
        ("{} holds the cache.\n", "Another version of `…holds the cache.` above"),
        ("---\nowner: {}\n---\n", "Another version of `owner` in the properties"),
        ("`x` %% [[Link]] is {}\n", "Another version of `'x' % [[Link]] is…` above"),
    ],
)
def test_a_callout_names_its_place_by_quoting_it(lines, title):
    assert f"> [!conflict] {title};" in merge_text(*map(lines.format, ("one", "two", "three"))).text


def test_edits_to_a_long_list_stay_with_their_items():
    items = [f"- [ ] Check host h{number}x. It is in the rack.\n" for number in range(700)]
    ticked = ["- [ ] Start here.\n", *(item.replace("[ ]", "[x]") for item in items)]
    moved = [item.replace("rack", "cellar") if "h350x" in item else item for item in items]
    merged = merge_text(*map("".join, (items, ticked, moved)))
    assert merged == Merged("".join(ticked).replace("h350x. It is in the rack", "h350x. It is in the cellar"))
