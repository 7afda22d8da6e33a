"""Work out which units of the three versions are the same unit: kept, moved, edited or added twice."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from vaultmem.merge import copies, duplicate_facts, matching, sentences
from vaultmem.merge.tracing import trace
from vaultmem.merge.units import ROOT, Unit

_LONG = 12  # words; a text this long is not written twice by chance


def identify(base: list[Unit], a: list[Unit], b: list[Unit]) -> list[list[int]]:
    """An id for every unit of each version. A base unit's id is its position."""
    origins = [trace(base, a), trace(base, b)]
    _prefer_common_edits(base, a, origins[0], b, origins[1])
    _prefer_common_edits(base, b, origins[1], a, origins[0])
    a_ids = [origins[0].get(j, len(base) + j) for j in range(len(a))]
    b_ids = [origins[1].get(j, len(base) + len(a) + j) for j in range(len(b))]
    _unite_common_additions(base, a, a_ids, b, b_ids)
    return [list(range(len(base))), a_ids, b_ids]


def _prefer_common_edits(
    base: list[Unit], one: list[Unit], one_origin: dict[int, int], other: list[Unit], other_origin: dict[int, int]
) -> None:
    """If both sides wrote the same new text under one parent, and it is an edit on one side, make it so on both."""
    added = {
        (unit.family, unit.key, other_origin.get(unit.parent) if unit.parent != ROOT else ROOT): j
        for j, unit in enumerate(other)
        if j not in other_origin
    }
    heirs = {i: j for j, i in other_origin.items()}
    for j, i in one_origin.items():
        heir = heirs.get(i)
        if one[j].key == base[i].key or (heir is not None and other[heir].key in (base[i].key, one[j].key)):
            continue
        if (twin := added.pop((one[j].family, one[j].key, base[i].parent), None)) is not None:
            other_origin.pop(-1 if heir is None else heir, None)
            other_origin[twin] = i


def _unite_common_additions(base: list[Unit], a: list[Unit], a_ids: list[int], b: list[Unit], b_ids: list[int]) -> None:
    """Give one id to what both sides added."""
    kept = set(a_ids) & set(b_ids)
    counterparts = {} if base else copies.counterparts(a, b)
    waiting: dict[object, list[int]] = defaultdict(list)
    for j, signature in _additions(len(base), kept, a, a_ids):
        waiting[signature].append(a_ids[j])
    united = {a_ids[i] for i in counterparts.values()}
    for j, signature in _additions(len(base), kept, b, b_ids):
        if j in counterparts:
            b_ids[j] = a_ids[counterparts[j]]
        elif (twin := next((twin for twin in waiting[signature] if twin not in united), None)) is not None:
            united.add(twin)
            b_ids[j] = twin


def _additions(
    first_new: int, kept: Collection[int], units: list[Unit], ids: list[int]
) -> Iterator[tuple[int, object]]:
    """Yield each added unit with its signature (text and position), which the other side's twin must share.

    A short line in two different entries counts as two lines. This must be lazy, because a position is made of the
    ids that the caller gave to earlier units.
    """
    places: dict[int, tuple[int | None, int | None]] = {}  # by parent: the last kept child, and any new lead-in since
    for j, unit in enumerate(units):
        after, lead_in = places.get(unit.parent, (None, None))
        if ids[j] >= first_new:
            text = (unit.family, sentences.key_of(unit.text), ROOT if unit.parent == ROOT else ids[unit.parent])
            anywhere = unit.kind in ("heading", "conflict") or len(matching.words(unit.key)) >= _LONG
            yield j, duplicate_facts.fact_id(unit) or (text if anywhere else (text, after, lead_in))
        if ids[j] in kept:
            places[unit.parent] = ids[j], None
        elif ids[j] >= first_new and _opens_entry(unit):
            places[unit.parent] = after, ids[j]


def _opens_entry(unit: Unit) -> bool:
    """Whether the lines after it may belong to it: it is prose, a field such as `who: Ann`, or a bare time or date."""
    is_field = bool(sentences.label_of(unit.key)) or not any(map(str.isalpha, unit.key))
    return unit.kind == "text" or (unit.kind == "item" and is_field)
