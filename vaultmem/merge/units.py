"""Cut a body into the units that merge whole: headings, code blocks, list items, rows, lines of prose.

Units form a tree. A heading owns its section, a list item its sub-items, a table's header its rows.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import Literal

from vaultmem.merge import sentences
from vaultmem.text import callouts, markdown
from vaultmem.text.markdown import Span

Kind = Literal["heading", "code", "conflict", "table", "row", "item", "text"]
ROOT = -1

_ITEM = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_NUMBER = re.compile(r"^([ \t>]*)(\d{1,9})([.)] )")
_OWN_LINE = re.compile(r"[ \t>]*(?:$|\[!|\[[^\]]+\]:|#|\||\^|%%)")
_CALLOUT_TITLE = re.compile(r" {0,3}> ?\[!")
_LABEL = re.compile(r" {0,3}(?:(\*\*|__).+\1:?|([-*_])(?: *\2){2,}|[^\n]+[:：])[ \t]*")
_MATH = re.compile(r"^[ \t]*\$\$[ \t]*\n[^$]*?^[ \t]*\$\$", re.M)


@dataclass
class Unit:
    kind: Kind
    text: str  # without its final newline
    gap: str  # the blank lines before it
    block: int  # which top-level block it is in
    level: int = 0  # of a heading
    parent: int = ROOT
    ordinal: bool = False  # whether its number only counts its place in a list, unlike a day or a year

    @property
    def family(self) -> str:
        return "prose" if self.kind in ("item", "text") else self.kind

    @property
    def is_label(self) -> bool:
        """Whether it introduces the lines below it: a bold line, a rule, or a line that ends in a colon."""
        return self.kind == "text" and bool(_LABEL.fullmatch(self.text))

    @cached_property
    def key(self) -> str:
        """A comparison key that ignores spacing, indentation and the position in a numbered list."""
        if self.kind in ("code", "conflict"):
            return self.text
        return sentences.key_of(_NUMBER.sub(r"\g<1>1\3", self.text) if self.ordinal else self.text)


def split(body: str) -> tuple[list[Unit], str]:
    """The units, and what follows the last one's text."""
    lines = body.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    structure = markdown.scan(body)
    claims = _claims(body, lines, starts, structure)
    block_starts = [bisect_right(starts, block.start) - 1 for block in structure.blocks]
    levels = {bisect_right(starts, heading.span.start) - 1: heading.level for heading in structure.headings}
    units = []
    end = 0
    for first, last, kind in _ranges(lines, claims):
        gap = body[end : starts[first]]
        end = starts[last + 1]
        level = levels.get(first, 0) if kind == "heading" else 0
        units.append(Unit(kind, body[starts[first] : end - 1], gap, bisect_right(block_starts, first), level))
    _mark_ordinals(units)
    return units, body[end - 1 :] if units else body


def _mark_ordinals(units: list[Unit]) -> None:
    """Mark the items whose numbers count up from 1."""
    latest: dict[str, int] = {}  # by indentation
    for unit in units:
        if unit.kind == "item" and (match := _NUMBER.match(unit.text)):
            number = int(match[2])
            unit.ordinal = number == 1 or number - latest.get(match[1], -2) in (0, 1)
            latest[match[1]] = number if unit.ordinal else -2


def _claims(
    body: str, lines: list[str], starts: list[int], structure: markdown.Structure
) -> dict[int, tuple[int, Kind]]:
    """For each line inside a unit of fixed shape: that unit's first line and its kind."""
    claims: dict[int, tuple[int, Kind]] = {}

    def numbers(span: Span) -> range:
        last = span.start + max(len(body[span.start : span.end].rstrip()) - 1, 0)
        return range(bisect_right(starts, span.start) - 1, bisect_right(starts, last))

    def claim(lines_of_unit: range, kind: Kind) -> None:
        if not any(number in claims for number in lines_of_unit):
            claims.update(dict.fromkeys(lines_of_unit, (lines_of_unit.start, kind)))

    for callout in callouts.find(body, structure):
        claim(numbers(callout.span), "conflict")
    # An outline indented with tabs is code to CommonMark, but a list to the person who typed it.
    indented = [span for span in structure.indented_code if not _ITEM.match(lines[numbers(span).start])]
    maths = [Span(*match.span()) for match in _MATH.finditer(body)]
    for span in structure.fences + indented + structure.html_blocks + maths:
        claim(numbers(span), "code")
    for heading in structure.headings:
        claim(numbers(heading.span), "heading")
    for table in structure.tables:
        claim(numbers(table)[:2], "table")
        for number in numbers(table)[2:]:
            claim(range(number, number + 1), "row")
    return claims


def _ranges(lines: list[str], claims: dict[int, tuple[int, Kind]]) -> list[tuple[int, int, Kind]]:
    """Each unit's first line, last line and kind."""
    found: list[tuple[int, int, Kind]] = []
    for (claim, blank), group in groupby(
        range(len(lines)), lambda n: (claims.get(n), n not in claims and not lines[n].strip())
    ):
        numbers = list(group)
        if claim:
            found.append((numbers[0], numbers[-1], claim[1]))
        elif not blank:
            found += _prose_ranges(lines, numbers[0], numbers[-1] + 1)
    return found


def _prose_ranges(lines: list[str], start: int, end: int) -> list[tuple[int, int, Kind]]:
    """Split prose into one unit per line, but keep a sentence that wraps over several lines in one."""
    openers = [
        n
        for n in range(start, end)
        if n == start
        or _ITEM.match(lines[n])
        or _OWN_LINE.match(lines[n])
        or _CALLOUT_TITLE.match(lines[n - 1])
        or lines[n].lstrip().startswith(">") != lines[n - 1].lstrip().startswith(">")
    ]
    found: list[tuple[int, int, Kind]] = []
    for opener, stop in zip(openers, [*openers[1:], end], strict=True):
        first = opener
        for number, runs_on in enumerate(sentences.wrapped_lines(lines[opener:stop]), opener):
            if not runs_on:
                found.append((first, number, "item" if _ITEM.match(lines[first]) else "text"))
                first = number + 1
    return found


def assign_parents(units: list[Unit]) -> None:
    enclosing: list[int] = []
    for number, unit in enumerate(units):
        while enclosing and not _owns(units[enclosing[-1]], unit):
            enclosing.pop()
        unit.parent = enclosing[-1] if enclosing else ROOT
        enclosing.append(number)


def _owns(outer: Unit, unit: Unit) -> bool:
    if outer.kind == "heading":
        return unit.kind != "heading" or unit.level > outer.level
    if outer.block != unit.block or unit.kind == "heading":
        return False
    if outer.kind == "item":
        return _indent(unit) > _indent(outer)
    return unit.kind == "row" if outer.kind == "table" else bool(_CALLOUT_TITLE.match(outer.text))


def _indent(unit: Unit) -> int:
    return len(unit.text[: len(unit.text) - len(unit.text.lstrip(" \t>"))].expandtabs(4))
