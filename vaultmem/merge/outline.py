"""One version's units as a tree: who is whose child, and what stands under each."""

from collections import Counter, defaultdict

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
        """Equal for units that are equal with everything under them."""
        return "\n".join([self.units[number].key, *self.content(number)])
