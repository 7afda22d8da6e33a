"""One version's units as a tree of parents and children."""

from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property

from vaultmem.merge.units import ROOT, Unit


class Outline:
    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self.children: dict[int, list[int]] = defaultdict(list)
        self.key_counts = Counter(unit.key for unit in units)
        self._ends = list(range(1, len(units) + 1))
        for number, unit in enumerate(units):
            self.children[unit.parent].append(number)
        for number in reversed(range(len(units))):
            if (parent := units[number].parent) != ROOT:
                self._ends[parent] = max(self._ends[parent], self._ends[number])

    def content(self, number: int) -> list[str]:
        """The keys of all the units under this one."""
        return [unit.key for unit in self.units[number + 1 : self._ends[number]]]

    def whole(self, number: int) -> str:
        """Return a key for the unit together with everything under it."""
        return "\n".join([self.units[number].key, *self.content(number)])

    def path(self, number: int) -> tuple[str, ...]:
        """Return the keys of the unit's ancestors, outermost first."""
        parent = self.units[number].parent
        return () if parent == ROOT else (*self.path(parent), self.units[parent].key)

    def is_replaced_in(self, other: "Outline", number: int) -> bool:
        """Whether the other version has, at this unit's position under the same parents, a unit that this one lacks."""
        path = self.path(number)
        place = bisect_left(self.by_path[path], number)
        rivals = [other.units[n] for n in other.by_path[path][place : place + 1]]
        family = self.units[number].family
        return any(unit.family == family and unit.key not in self._keys_by_path[path] for unit in rivals)

    @cached_property
    def by_path(self) -> dict[tuple[str, ...], list[int]]:
        found = defaultdict(list)
        for number in range(len(self.units)):
            found[self.path(number)].append(number)
        return found

    @cached_property
    def _keys_by_path(self) -> dict[tuple[str, ...], set[str]]:
        return {path: {self.units[n].key for n in numbers} for path, numbers in self.by_path.items()}
