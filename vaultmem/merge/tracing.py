"""Find each unit of one side in the base.

A unit is looked for under its own parent first, so that an edit stays in its section. Equal text elsewhere is a move
only on strong evidence. What is not found counts as removed and added, so the other side's edit to it gets a callout.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, groupby

from vaultmem.merge import matching, sentences, whole_facts
from vaultmem.merge.linediff import Pairs
from vaultmem.merge.units import ROOT, Unit

_MOVE_WORDS = 4  # fewer turn up elsewhere by chance
_SAME_LABEL = 0.55  # the weight of one field with two values; two such edits outweigh one equal pair
_RENAMED = 0.6  # the weight of two headings or items with the same content under them
_CHECKBOX = re.compile(r"\[.\] ")


def trace(base: list[Unit], side: list[Unit]) -> dict[int, int]:
    """For each unit of `side` that was kept, edited or moved, its position in `base`."""
    return _Tracer(base, side).trace()


class _Tracer:
    def __init__(self, base: list[Unit], side: list[Unit]) -> None:
        self._base, self._side = base, side
        self._old, self._new = Outline(base), Outline(side)
        self._origin: dict[int, int] = {}
        self._taken: set[int] = set()
        self._parents = [(ROOT, ROOT)]  # the traced units that have children in both versions
        self._matched_parents = 0

    def trace(self) -> dict[int, int]:
        """Match units in passes, from the strongest evidence to the weakest."""
        old_ids, new_ids = ([whole_facts.fact_id(unit) for unit in units] for units in (self._base, self._side))
        self._accept([(i, j) for i, j in matching.unique_pairs(old_ids, new_ids) if old_ids[i]])
        self._accept(self._moved())
        self._accept_rewritten()
        self._accept_reparented()
        self._accept_rewritten()
        return self._origin

    def _record(self, pairs: Pairs) -> None:
        for i, j in pairs:
            if self._is_free(i, j):
                self._origin[j] = i
                self._taken.add(i)
                if self._old.children[i] and self._new.children[j]:
                    self._parents.append((i, j))

    def _is_free(self, i: int, j: int) -> bool:
        return i < len(self._base) and j < len(self._side) and i not in self._taken and j not in self._origin

    def _accept(self, pairs: Pairs) -> None:
        """Record the pairs, and match the children of every parent that is new."""
        self._record(pairs)
        while self._matched_parents < len(self._parents):
            parents = self._parents[self._matched_parents]
            self._matched_parents += 1
            self._record(self._certain_children(*parents))
            for olds, news in list(self._gaps(*parents)):
                self._record(self._aligned(olds, news))

    def _certain_children(self, old_parent: int, new_parent: int) -> Pairs:
        """Pair the equal children that are certainly the same unit, whatever their new order."""
        olds, news = self._old.children[old_parent], self._new.children[new_parent]

        def unique(old_keys: list[str], new_keys: list[str]) -> Pairs:
            return [(olds[i], news[j]) for i, j in matching.unique_pairs(old_keys, new_keys)]

        whole = unique([self._old.whole(i) for i in olds], [self._new.whole(j) for j in news])
        equal = unique([_tagged(self._base[i]) for i in olds], [_tagged(self._side[j]) for j in news])
        labels = Counter(sentences.label_of(self._base[i].key) for i in olds)
        reordered = [
            pair
            for group in matching.crossing_groups(equal)
            if len(group) > 1 and self._in_one_list(group)
            for pair in group
            if not (label := sentences.label_of(self._base[pair[0]].key)) or labels[label] == 1
        ]
        headings = [(i, j) for i, j in equal if self._base[i].kind == "heading"]
        return [(i, j) for i, j in whole if self._old.children[i]] + headings + reordered + self._significant(equal)

    def _in_one_list(self, pairs: Pairs) -> bool:
        blocks = {(self._base[i].block, self._side[j].block) for i, j in pairs}
        return len(blocks) == 1 and all(self._base[i].kind in ("item", "row") for i, _ in pairs)

    def _significant(self, pairs: Pairs) -> Pairs:
        """Return the pairs that are unlikely to be chance: they keep their content, or are in a long enough run."""
        found = [(i, j) for i, j in pairs if self._keeps_content(i, j)]
        for _, numbered in groupby(enumerate(pairs), lambda item: (item[1][0] - item[0], item[1][1] - item[0])):
            run = [pair for _, pair in numbered]
            if any(total >= _MOVE_WORDS for total in accumulate(_identifying_words(self._base[i].key) for i, _ in run)):
                found += run
        return found

    def _gaps(self, old_parent: int, new_parent: int) -> Iterator[tuple[list[int], list[int]]]:
        """The untraced children between each two traced ones, where both versions have some."""
        olds, news = self._old.children[old_parent], self._new.children[new_parent]
        if self._taken.issuperset(olds) or all(j in self._origin for j in news):
            return
        places = {i: place for place, i in enumerate(olds)}
        traced = [(places[i], place) for place, j in enumerate(news) if (i := self._origin.get(j, ROOT)) in places]
        for old_places, new_places in matching.gaps(matching.in_order(traced), len(olds), len(news)):
            free_olds = [olds[place] for place in old_places if olds[place] not in self._taken]
            free_news = [news[place] for place in new_places if news[place] not in self._origin]
            if free_olds and free_news:
                yield free_olds, free_news

    def _aligned(self, olds: list[int], news: list[int]) -> Pairs:
        texts = [self._old.whole(i) for i in olds], [self._new.whole(j) for j in news]
        return [(olds[i], news[j]) for i, j in matching.align(*texts, lambda i, j: self._weight(olds[i], news[j]))]

    def _weight(self, i: int, j: int) -> float:
        old, new = self._base[i], self._side[j]
        if _tagged(old) == _tagged(new):
            if not self._old.children[i]:
                return matching.EQUAL
            # Repeated headings are told apart by their content.
            return 0.7 + 0.3 * matching.similarity(self._old.whole(i), self._new.whole(j))
        if not _comparable(old, new):
            return 0.0
        before, after = self._old.key_counts, self._new.key_counts
        if after[old.key] < before[old.key] and after[new.key] > before[new.key] and self._keeps_content(i, j):
            return _RENAMED
        if old.kind == "heading" or (old.kind == "item" and self._old.children[i]):
            shorter, longer = sorted((matching.words(old.key), matching.words(new.key)), key=len)
            return matching.edit_weight(old.key, new.key) if shorter <= longer else 0.0
        weight = matching.edit_weight(old.key, new.key)
        label = sentences.label_of(old.key)
        return max(weight, _SAME_LABEL) if label and label == sentences.label_of(new.key) else weight

    def _keeps_content(self, i: int, j: int) -> bool:
        """True if `j` has exactly `i`'s content, or half of it with enough words that occurred nowhere else."""
        if not (self._old.children[i] and self._new.children[j]):
            return False
        had, has = Counter(self._old.content(i)), Counter(self._new.content(j))
        kept = had.keys() & has.keys()
        own = [key for key in kept if had[key] == self._old.key_counts[key]]
        is_significant = sum(map(_identifying_words, own)) >= _MOVE_WORDS
        return bool(own) and (had == has or (is_significant and 2 * len(kept) >= len(had)))

    def _moved(self) -> Pairs:
        """Units that each version has once, under different parents."""
        if len(self._taken) in (len(self._base), len(self._side)):
            return []
        old_keys, new_keys = ([_move_key(unit) for unit in units] for units in (self._base, self._side))
        pairs = [
            pair
            for pair in matching.unique_pairs(old_keys, new_keys)
            if self._is_free(*pair) and not self._may_be_edits_in_place(*pair)
        ]
        # A repeated heading or table header is identified by its content.
        wholes = ([outline.whole(n) for n in range(len(outline.units))] for outline in (self._old, self._new))
        return [pair for pair in matching.unique_pairs(*wholes) if self._keeps_content(*pair)] + [
            (i, j)
            for i, j in self._significant(pairs)
            if self._base[i].kind != "heading" or not self._old.children[i] or self._keeps_content(i, j)
        ]

    def _may_be_edits_in_place(self, i: int, j: int) -> bool:
        """Whether a line that is now under another parent took a line's place there, or left its own to a new line."""
        old, new = self._old, self._new
        if old.children[i] or new.children[j] or (source := old.path(i)) == new.path(j):
            return False
        is_as_long = len(old.by_path[source]) == len(new.by_path[source])  # else the next line may have moved up
        return new.is_replaced_in(old, j) or (is_as_long and old.is_replaced_in(new, i))

    def _accept_rewritten(self) -> None:
        """Pair dissimilar units in the same position. Skip those with children, which would have matched already."""
        for parents in self._parents:
            for olds, news in list(self._gaps(*parents)):
                waiting = [i for i in reversed(olds) if not (self._old.children[i] or self._is_kept_heading(i))]
                for j in news:
                    is_new_section = self._side[j].kind == "heading" and self._new.children[j]
                    if waiting and _comparable(self._base[waiting[-1]], self._side[j]) and not is_new_section:
                        self._record([(waiting.pop(), j)])

    def _is_kept_heading(self, i: int) -> bool:
        unit = self._base[i]
        return unit.kind == "heading" and self._new.key_counts[unit.key] >= self._old.key_counts[unit.key]

    def _accept_reparented(self) -> None:
        """Pair units that still follow the same one, but were indented or got a new heading above them."""
        before = -1  # the unit before this one, not counting new headings and other new parents
        for j, unit in enumerate(self._side):
            if j and (j - 1 in self._origin or not (self._side[j - 1].level or self._new.children[j - 1])):
                before = j - 1
            i = self._origin.get(before, -1) + 1
            if self._is_free(i, j) and (before < 0 or before in self._origin):
                is_edited = _identifying_words(unit.key) >= _MOVE_WORDS and self._weight(i, j) > matching.REPLACED
                if is_edited or _tagged(self._base[i]) == _tagged(unit):
                    self._accept([(i, j)])


def _tagged(unit: Unit) -> str:
    return f"{unit.family} {unit.key}"


def _comparable(old: Unit, new: Unit) -> bool:
    # Callouts are never edited into each other, so merging them again cannot nest them.
    return (
        old.family == new.family != "conflict" and len({whole_facts.fact_id(old), whole_facts.fact_id(new)} - {""}) < 2
    )


def _move_key(unit: Unit) -> str:
    """Return a key that ignores checkboxes, list markers and heading levels, which may change in a move."""
    if unit.family == "prose":
        return f"prose {_without_marker(unit.key)}"
    return f"heading {unit.key.lstrip('#')}" if unit.kind == "heading" else _tagged(unit)


def _identifying_words(key: str) -> float:
    """Count the words that identify a text. A field with a short value has none, and a CJK character is half."""
    count = sum(0.5 if word >= "\u2e80" else 1 for word in matching.words(_without_marker(key)))
    return 0 if count < 2 * _MOVE_WORDS and sentences.label_of(key) else count


def _without_marker(key: str) -> str:
    return _CHECKBOX.sub("", sentences.split_prefix(key)[1], count=1)


# One version's units as a tree of parents and children.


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
