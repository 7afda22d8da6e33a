"""Decide where each surviving unit goes: under which parent, and in what order."""

from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

from vaultmem.merge import matching
from vaultmem.merge.outcome import choose
from vaultmem.merge.units import ROOT, Unit


class Version:
    def __init__(self, units: list[Unit], ids: list[int]) -> None:
        self.ids = ids
        self.units = dict(zip(ids, units, strict=True))
        self.positions = {unit_id: position for position, unit_id in enumerate(ids)}
        self.parents = {
            unit_id: ROOT if unit.parent == ROOT else ids[unit.parent] for unit_id, unit in self.units.items()
        }

    def __contains__(self, unit_id: int) -> bool:
        return unit_id in self.units

    def neighbour(self, unit_id: int, step: int) -> Unit | None:
        position = self.positions[unit_id] + step
        return self.units[self.ids[position]] if 0 <= position < len(self.ids) else None

    def same_block(self, one: int | None, other: int | None) -> bool:
        return one is not None and other is not None and self.units[one].block == self.units[other].block


_FIRST = -2  # the slot before a parent's first child


def parents_of(base: Version, a: Version, b: Version) -> dict[int, int]:
    parents = {
        unit: choose(base.parents.get(unit, b.parents[unit]), a.parents[unit], b.parents[unit])
        for unit in a.units.keys() & b.units.keys()
    }
    parents |= _parents_from(base, a, b) | _parents_from(base, b, a)
    # Each side moved one section into the other. Dropping b's moves breaks the cycle.
    if any(_in_cycle(unit, parents) for unit in parents if parents[unit] != a.parents.get(unit)):
        return b.parents | a.parents
    return parents


def _in_cycle(unit: int, parents: dict[int, int]) -> bool:
    seen = set()
    while unit != ROOT and unit not in seen:
        seen.add(unit)
        unit = parents[unit]
    return unit != ROOT


def _parents_from(base: Version, side: Version, other: Version) -> dict[int, int]:
    """Parents for what only `side` has, or has moved to another parent.

    Where the other side put a heading above a unit's neighbours, or took theirs away, the unit stays
    with its neighbours. Where it moved them to another existing section, the unit stays behind.
    """
    children = defaultdict(list)
    for unit in side.ids:
        children[side.parents[unit]].append(unit)
    parents = {}
    for parent, siblings in children.items():
        gone = parent != ROOT and parent not in other
        stayed = [unit for unit in siblings if unit in other and base.parents.get(unit) == parent]
        home = other.parents[stayed[0]] if stayed and gone else parent
        shared = set(stayed)
        for unit in siblings:
            if unit in shared:
                new = other.parents[unit]
                home = new if gone or (new != ROOT and new not in base) else parent
            elif unit not in other or base.parents.get(unit) == other.parents[unit] != parent:
                level = side.units[unit].level
                fits = gone or not level or home == parent or 0 < other.units[home].level < level
                parents[unit] = home if fits else parent
    return parents


def document_order(kept: Collection[int], parents: dict[int, int], versions: list[Version]) -> list[int]:
    _, a, b = versions
    lists: dict[int, list[list[int]]] = defaultdict(lambda: [[], [], []])
    for number, version in enumerate(versions):
        for unit in version.ids:
            if unit in kept:
                lists[parents[unit]][number].append(unit)
    order = []
    waiting = [ROOT]
    while waiting:
        order.append(parent := waiting.pop())
        if parent in lists:
            children = _interleave(lists[parent], a, b)
            # Text must come before subsections, and a deeper heading before a shallower one.
            children.sort(key=lambda unit: -(_level(unit, versions) or 7))
            waiting += reversed(children)
    return order[1:]


def keeps_order(order: list[int], versions: list[Version]) -> bool:
    """True if each side's units keep that side's order, except those that the other side moved."""
    base, a, b = versions
    places = {unit: place for place, unit in enumerate(order)}
    moves = [_moved(base.ids, side.ids) for side in (a, b)]
    if all(moves):
        return True
    for side, other, moved in ((a, b, moves[1]), (b, a, moves[0])):
        # An addition goes along with a neighbour that was moved.
        carried = set(moved)
        for ids in (side.ids, side.ids[::-1]):
            for neighbour, unit in pairwise(ids):
                if neighbour in carried and not (unit in base and unit in other):
                    carried.add(unit)
        found = [places[u] for u in side.ids if u in places and u not in carried and (u in base or u not in other)]
        if found != sorted(found):
            return False
    return True


def _level(unit: int, versions: list[Version]) -> int:
    levels = [version.units[unit].level for version in versions if unit in version]
    return choose(*levels) if len(levels) == 3 else levels[-1]


def _interleave(lists: list[list[int]], a: Version, b: Version) -> list[int]:
    """The children that both sides have, with each side's own put after their predecessors."""
    common = set(lists[1]) & set(lists[2])
    skeleton = _common_order(*([unit for unit in units if unit in common] for units in lists))
    predecessors = dict(zip(skeleton, [_FIRST, *skeleton], strict=False))
    slots: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for side, units in ((a, lists[1]), (b, lists[2])):
        run: list[int] = []
        before = None
        for after in [*units, None]:
            if after is not None and after not in common:
                run.append(after)
                continue
            labelled = False
            for unit in run:
                # What continues the block before goes first, what opens the block after goes last.
                rank = 0 if side.same_block(unit, before) else 3 if side.same_block(unit, after) else 1
                labelled |= side.units[unit].is_label
                if before is None:
                    slot = _FIRST
                elif after is None:
                    slot = skeleton[-1] if rank else before
                else:
                    newcomer = side.parents[before] != side.parents[unit] == side.parents[after]
                    slot = predecessors[after] if newcomer else before
                slots[slot].append((max(rank, 2) if labelled else rank, unit))  # a label owns what follows it
            run, before = [], after
    interleaved = []
    for anchor in [_FIRST, *skeleton]:
        interleaved += [anchor, *(unit for _, unit in sorted(slots.get(anchor, []), key=lambda ranked: ranked[0]))]
    return interleaved[1:]


def _common_order(base: list[int], a: list[int], b: list[int]) -> list[int]:
    """`a`'s order, with the moves that only `b` made."""
    if a == b:
        return a
    moved = _moved(base, b) - _moved(base, a)
    followers = defaultdict(list)
    anchor = _FIRST
    known = set(base)
    for unit in b:
        if unit in moved:
            followers[anchor].append(unit)
        elif unit in known:
            anchor = unit
    order = [*followers[_FIRST]]
    for unit in a:
        if unit not in moved:
            order += [unit, *followers[unit]]
    return order


def _moved(base: list[int], side: list[int]) -> set[int]:
    positions = {unit: position for position, unit in enumerate(base)}
    still = matching.in_order([(positions[unit], unit) for unit in side if unit in positions])
    return positions.keys() - {unit for _, unit in still}
