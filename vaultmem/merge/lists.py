"""Merge the items of a frontmatter list."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from vaultmem.merge import lines
from vaultmem.merge.outcome import choose, differ

H = TypeVar("H", bound=Hashable)


def in_common_order(base: Iterable[H], a: Iterable[H], b: Iterable[H]) -> list[H]:
    """Every item of either side once, in the order of the side that reordered."""
    old, first, second = (dict.fromkeys(items) for items in (base, a, b))
    unmoved = [item for item in first if item in old] == [item for item in old if item in first]
    leader, follower = (second, first) if unmoved else (first, second)
    added: dict[H | None, list[H]] = defaultdict(list)  # by the leader's item that they follow
    previous = None
    for item in follower:
        if item in leader:
            previous = item
        else:
            added[previous].append(item)
    return added[None] + [found for item in leader for found in (item, *added[item])]


def merge_set(base: Sequence[str], a: Sequence[str], b: Sequence[str]) -> list[str]:
    """Merge as sets: keep what either side added, and drop what either side removed."""
    removed = set(base) - (set(a) & set(b))
    return [item for item in in_common_order(base, a, b) if item not in removed]


def merge_sequence(base: Sequence[str], a: Sequence[str], b: Sequence[str]) -> list[str] | None:
    """Merge a list whose order may mean something. None if the result would be a blend that neither side meant."""
    moved = any(sorted(kept := [item for item in side if item in base], key=base.index) != kept for side in (a, b))
    if (moved and len(set(base)) == len(base)) or all(
        set(side) - set(base) and set(base) - set(side) for side in (a, b)
    ):
        return None
    merged: list[str] = []
    for region in lines.regions(base, a, b, by_similarity=False):
        was, one, other = base[region.base], a[region.a], b[region.b]
        if not differ(was, one, other):
            merged += choose(was, one, other)
        elif was or not base or set(one) & set(other):
            return None
        else:
            merged += [*one, *other]
    return merged
