"""Make the versions agree on where prose is cut, after a side split, joined or rewrapped it."""

from collections import defaultdict
from dataclasses import replace

from vaultmem.merge import sentences
from vaultmem.merge.units import Unit

_Place = tuple[int, int]  # version, unit


def regroup(versions: list[list[Unit]]) -> list[list[Unit]]:
    """Join neighbouring units that are one unit in another version."""
    joins: set[_Place] = set()
    for group in _sharing_sentences(versions):
        runs = [sorted(number for owner, number in group if owner == version) for version in range(len(versions))]
        if all(_joinable(units, run) for units, run in zip(versions, runs, strict=True)):
            joins.update((version, number) for version, run in enumerate(runs) for number in run[1:])
    regrouped: list[list[Unit]] = []
    for version, units in enumerate(versions):
        regrouped.append([])
        for number, unit in enumerate(units):
            if (version, number) in joins:
                last = regrouped[-1].pop()
                unit = replace(last, text=f"{last.text}\n{unit.gap}{unit.text}")
            regrouped[-1].append(unit)
    return regrouped


def _joinable(units: list[Unit], run: list[int]) -> bool:
    return all(number == run[0] + step and units[number].kind == "text" for step, number in enumerate(run[1:], 1))


def _piece_keys(unit: Unit) -> list[str]:
    """Return the keys of a unit's sentences and also its lines, since an edit can join one line to the next."""
    text = sentences.split_prefix(unit.text)[1]
    keys = [sentences.key_of(sentence.text) for sentence in sentences.split(text)]
    lines = {sentences.key_of(line.lstrip(" \t>")) for line in text.split("\n")}
    return [*keys, *sorted(lines - {*keys, ""})]


def _sharing_sentences(versions: list[list[Unit]]) -> list[set[_Place]]:
    """Groups of units tied together by sentences or lines that each version holds at most once."""
    everywhere = set.intersection(*({unit.key for unit in units} for units in versions))
    holders: dict[str, list[_Place]] = defaultdict(list)
    for version, units in enumerate(versions):
        for number, unit in enumerate(units):
            if unit.family == "prose" and unit.key not in everywhere:
                for key in _piece_keys(unit):
                    holders[key].append((version, number))
    neighbours: dict[_Place, list[_Place]] = defaultdict(list)
    for places in holders.values():
        if len({version for version, _ in places}) == len(places) > 1:
            for place in places:
                neighbours[place] += places
    groups = []
    while neighbours:
        group, waiting = set(), [next(iter(neighbours))]
        while waiting:
            group.add(place := waiting.pop())
            waiting += neighbours.pop(place, [])
        groups.append(group)
    return groups
