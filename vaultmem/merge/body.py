"""Merge Markdown bodies: match each unit across the three versions, merge its text, then decide its position."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from vaultmem.merge import arrangement, lineage, sentences, soundness, whole_facts
from vaultmem.merge.annotation import with_callouts
from vaultmem.merge.arrangement import Version
from vaultmem.merge.lines import merge_code, merge_lines
from vaultmem.merge.matching import words
from vaultmem.merge.outcome import Collision, Merged, choose, collide, differ
from vaultmem.merge.sentences import key_of, merge_prose
from vaultmem.merge.soundness import is_valid_merge
from vaultmem.merge.units import ROOT, Unit, assign_parents, split
from vaultmem.text import markdown
from vaultmem.text.callouts import quoted

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`\n]*$)|~{3,})", re.M)

_Place = tuple[int, int]  # version, unit

TIGHT, BLANK = "", "\n"

_DEFINITION = re.compile(r" {0,3}(\[[^\]\n]+\]):")


def merge_body(base: str, a: str, b: str) -> Merged:
    """The merged body, with a callout after each block that holds a collision."""
    if not differ(base, a, b):
        return Merged(choose(base, a, b))
    if (by_line := merge_lines(base, a, b)) is not None and is_valid_merge(base, a, b, by_line):
        return Merged(by_line)
    merged = _merge_by_unit(base, a, b) or merge_code(base, a, b)
    return Merged(with_callouts(merged.text, merged.collisions), merged.collisions)


def _merge_by_unit(base: str, a: str, b: str) -> Merged | None:
    """Merge unit by unit. None if the sides split into units differently, or text that nobody moved would move."""
    cut, tails = zip(*(split(text) for text in (base, a, b)), strict=True)
    if soundness.reclassified_in_body((base, a, b), cut):
        return None
    regrouped = _regroup(list(cut))
    for version in regrouped:
        assign_parents(version)
    versions = [Version(*pair) for pair in zip(regrouped, lineage.identify(*regrouped), strict=True)]
    old, first, second = versions
    kept = {
        unit: merged
        for unit in first.units | second.units
        if (merged := _merge_unit(old.units.get(unit), first.units.get(unit), second.units.get(unit)))
    }
    for unit, remark in _remarks(old, first, second, kept).items():
        text = kept[unit].text
        kept[unit] = Merged(text, [*kept[unit].collisions, Collision(text, "", remark=remark)])
    parents = arrangement.parents_of(old, first, second)
    _restore_ancestors(kept, parents, first.units | second.units)
    order = arrangement.document_order(kept, parents, versions)
    if not order:
        return Merged("")
    if not arrangement.keeps_order(order, versions):
        return None
    lead = choose(*(version[0].gap if version else "" for version in regrouped))
    tail = choose(*(end if version else tails[0] for end, version in zip(tails, regrouped, strict=True)))
    return _assemble(order, kept, parents, versions, lead, tail)


def _merge_unit(base: Unit | None, a: Unit | None, b: Unit | None) -> Merged | None:
    """Merge one unit's three versions. Returns None if the unit is deleted."""
    survivor = a or b
    if a and b and base is None:
        return whole_facts.merge_added(a, b)
    if survivor is None or base is None:
        return Merged(survivor.text) if survivor else None
    if a is None or b is None:
        return None if survivor.key == base.key else collide(survivor.text, "")
    if not differ(base.text, a.text, b.text):
        return Merged(choose(base.text, a.text, b.text))
    if base.family == "prose" and not whole_facts.fact_id(base):
        return merge_prose(base.text, a.text, b.text, ordinal=base.ordinal and a.ordinal and b.ordinal)
    if base.kind == "code":
        return merge_code(base.text, a.text, b.text)
    return (
        collide(a.text, b.text) if differ(base.key, a.key, b.key) else Merged(b.text if a.key == base.key else a.text)
    )


def _restore_ancestors(kept: dict[int, Merged], parents: dict[int, int], known: dict[int, Unit]) -> None:
    """Restore the deleted heading, item or table header above any unit that is kept."""
    for unit in sorted(kept, key=lambda unit: not kept[unit].collisions):
        flagged = bool(kept[unit].collisions)
        while (unit := parents[unit]) != ROOT and unit not in kept:
            kept[unit] = Merged(known[unit].text) if flagged else collide(known[unit].text, "")
            flagged = True


def _assemble(
    order: list[int], kept: dict[int, Merged], parents: dict[int, int], versions: list[Version], lead: str, tail: str
) -> Merged:
    parts = [lead]
    length = len(lead)
    starts, ends = {}, {}
    for unit, following in zip(order, [*order[1:], None], strict=True):
        merged = kept[unit]
        text = merged.text
        if following is not None or merged.collisions:
            text = _closed(text)
        starts[unit] = length
        ends[owner := unit] = length + len(text)
        while (owner := parents[owner]) != ROOT:
            ends[owner] = ends[unit]
        parts.append(text + (tail if following is None else "\n" + _gap_between(unit, following, *versions)))
        length += len(parts[-1])
    text = "".join(parts)
    collisions = []
    for unit in order:
        for collision in kept[unit].collisions:
            # Accepting a removal must also remove the unit's children, or they would change parents.
            if collision == Collision(kept[unit].text, "") and ends[unit] > starts[unit] + len(
                _closed(collision.standing)
            ):
                collision = Collision(text[starts[unit] : ends[unit]], "")
            collisions.append(replace(collision, offset=starts[unit] + collision.offset))
    return Merged(text, collisions)


def _closed(text: str) -> str:
    """Close a code fence left open at the end of a page, which would swallow whatever the merge puts after it."""
    opening = _FENCE.match(text)
    if not opening or len(markdown.scan(f"{text}\n\nx").blocks) > 1:
        return text
    return f"{text}\n{opening[0]}"


# Make the versions agree on where prose is cut, after a side split, joined or rewrapped it.


def _regroup(versions: list[list[Unit]]) -> list[list[Unit]]:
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


# The blank lines between two units of the merged body.


def _gap_between(first: int, second: int, base: Version, a: Version, b: Version) -> str:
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


# Find changes that touch different lines but contradict each other. Both are kept, with a remark.


def _remarks(base: Version, a: Version, b: Version, merged: Mapping[int, Merged]) -> dict[int, str]:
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
