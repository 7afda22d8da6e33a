"""Find changes that touch different lines but contradict each other. Both are kept, with a remark."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from vaultmem.merge.matching import words
from vaultmem.merge.outcome import Merged
from vaultmem.merge.sentences import key_of
from vaultmem.merge.units import ROOT
from vaultmem.merge.version import Version
from vaultmem.text.callouts import quoted

_DEFINITION = re.compile(r" {0,3}(\[[^\]\n]+\]):")


def remarks(base: Version, a: Version, b: Version, merged: Mapping[int, Merged]) -> dict[int, str]:
    """Return a remark for each such unit, worded to follow "It"."""
    return dict(
        [
            *_removed_lines(base, a, b, merged),
            *_conflicting_moves(base, a, b),
            *_old_columns(base, a, b),
            *_old_columns(base, b, a),
            *_labels(base, a, b),
        ]
    )


def _removed_lines(base: Version, a: Version, b: Version, merged: Mapping[int, Merged]) -> Iterator[tuple[int, str]]:
    """Units that bring back a line which one side removed, because the other side moved it or joined it to another."""
    old, first, second = (
        Counter(key_of(line) for unit in version.units.values() for line in unit.text.split("\n"))
        for version in (base, a, b)
    )
    texts = [" ".join(unit.key for unit in side.units.values()) for side in (a, b)]
    for number, result in merged.items():
        is_plain_edit = number in base and "\n" not in result.text
        if result.collisions or is_plain_edit or (number in a and number in b and number not in base):
            continue
        is_code = (a if number in a else b).units[number].kind == "code"
        for line in map(key_of, result.text.split("\n")):
            was_removed = old[line] == 1 and first[line] + second[line] == 1 and words(line)
            if was_removed and not (is_code and number in base) and not all(line in text for text in texts):
                yield number, "holds a line that another edit removed"


def _conflicting_moves(base: Version, a: Version, b: Version) -> Iterator[tuple[int, str]]:
    """Yield units that the sides moved to different parents. Adding or removing a heading is not a move."""
    for unit in base.units.keys() & a.units.keys() & b.units.keys():
        parents = {version.parents[unit] for version in (base, a, b)}
        if len(parents) == 3 and all(parent == ROOT or (parent in a and parent in b) for parent in parents):
            other = b.parents[unit]
            yield unit, "was also moved " + ("to the top" if other == ROOT else f"under {quoted(b.units[other].text)}")


def _old_columns(base: Version, changed: Version, side: Version) -> Iterator[tuple[int, str]]:
    for unit, row in side.units.items():
        header = side.parents[unit]
        if row.kind == "row" and unit not in base and unit not in changed and header in changed:
            theirs, now = (_cells(version.units[header].text) for version in (side, changed))
            shifted = len(now) < len(theirs) or any(
                cell != now[number] and cell in now for number, cell in enumerate(theirs)
            )
            if shifted and header in base and _cells(base.units[header].text) != now:
                yield unit, f"was written for the columns {quoted(', '.join(theirs))}"


def _labels(base: Version, a: Version, b: Version) -> Iterator[tuple[int, str]]:
    first, second = (
        {
            match[1].casefold(): unit
            for unit, added in side.units.items()
            if unit not in base and added.kind == "text" and (match := _DEFINITION.match(added.text))
        }
        for side in (a, b)
    )
    for label in first.keys() & second.keys():
        if a.units[first[label]].key != b.units[second[label]].key:
            yield second[label], f"has the label {quoted(label)}, which was also given to another note or link"


def _cells(header: str) -> list[str]:
    return [cell.strip() for cell in header.partition("\n")[0].strip(" \t>|").split("|")]
