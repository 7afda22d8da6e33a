"""Merge Markdown bodies: match each unit across the three versions, merge its text, then decide its position."""

import re
from dataclasses import replace

from vaultmem.merge import arrangement, cross_conflicts, duplicate_facts, lineage, reclassified, units
from vaultmem.merge.annotation import with_callouts
from vaultmem.merge.diff3 import merge_code
from vaultmem.merge.lines import merge_lines
from vaultmem.merge.outcome import Collision, Merged, choose, collide, differ
from vaultmem.merge.regroup import regroup
from vaultmem.merge.sentences import merge_prose
from vaultmem.merge.soundness import is_valid_merge
from vaultmem.merge.spacing import gap_between
from vaultmem.merge.units import ROOT, Unit
from vaultmem.merge.version import Version
from vaultmem.text import markdown

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`\n]*$)|~{3,})", re.M)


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
    cut, tails = zip(*(units.split(text) for text in (base, a, b)), strict=True)
    if reclassified.in_body((base, a, b), cut):
        return None
    regrouped = regroup(list(cut))
    for version in regrouped:
        units.assign_parents(version)
    versions = [Version(*pair) for pair in zip(regrouped, lineage.identify(*regrouped), strict=True)]
    old, first, second = versions
    kept = {
        unit: merged
        for unit in first.units | second.units
        if (merged := _merge_unit(old.units.get(unit), first.units.get(unit), second.units.get(unit)))
    }
    for unit, remark in cross_conflicts.remarks(old, first, second, kept).items():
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
        return duplicate_facts.merge_added(a, b)
    if survivor is None or base is None:
        return Merged(survivor.text) if survivor else None
    if a is None or b is None:
        return None if survivor.key == base.key else collide(survivor.text, "")
    if not differ(base.text, a.text, b.text):
        return Merged(choose(base.text, a.text, b.text))
    if base.family == "prose" and not duplicate_facts.fact_id(base):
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
        parts.append(text + (tail if following is None else "\n" + gap_between(unit, following, *versions)))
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
