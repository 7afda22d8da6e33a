"""The blank lines between two units of the merged body."""

from vaultmem.merge.outcome import choose
from vaultmem.merge.units import Unit
from vaultmem.merge.version import Version

TIGHT, BLANK = "", "\n"


def gap_between(first: int, second: int, base: Version, a: Version, b: Version) -> str:
    old, in_a, in_b = (_gap_if_adjacent(first, second, version) for version in (base, a, b))
    if in_a is not None and in_b is not None:
        return choose(in_b if old is None else old, in_a, in_b)
    if (known := in_a if in_b is None else in_b) is not None:
        return known
    # The two were never adjacent, so use the gaps that each had to its own neighbours.
    left, right = (a if first in a else b), (a if second in a else b)
    one, other = left.units[first], right.units[second]
    after_one = left.neighbour(first, 1)
    if one.kind == "heading":
        return after_one.gap if after_one else BLANK
    if other.kind == "heading":
        return other.gap if right.neighbour(second, -1) else BLANK
    if other.kind == "row":
        return TIGHT
    for side in (a, b):
        if first in side and second in side and side.positions[first] < side.positions[second]:
            return side.units[second].gap if side.same_block(first, second) else BLANK
    own_gaps = [_inner_gap(right, second, -1), _inner_gap(left, first, 1), _inner_gap(left, first, -1)]
    if one.kind == other.kind == "item":
        return next((gap for gap in own_gaps if gap is not None), TIGHT)
    if _alike(one, other) or (own_gaps[0] is not None and (other.kind == "item" or other.text[:1].isspace())):
        return next((gap for gap in own_gaps[:2] if gap is not None), BLANK)
    return BLANK


def _gap_if_adjacent(first: int, second: int, version: Version) -> str | None:
    adjacent = first in version and version.positions.get(second) == version.positions[first] + 1
    return version.units[second].gap if adjacent else None


def _inner_gap(version: Version, unit_id: int, step: int) -> str | None:
    """The gap to a neighbour in the same block, if there is one."""
    unit, neighbour = version.units[unit_id], version.neighbour(unit_id, step)
    if neighbour is None or neighbour.block != unit.block:
        return None
    return unit.gap if step < 0 else neighbour.gap


def _alike(one: Unit, other: Unit) -> bool:
    return one.family == other.family == "prose" and one.text.startswith(">") == other.text.startswith(">")
