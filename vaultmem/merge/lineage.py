"""Work out which units of the three versions are the same unit: kept, moved, edited or added twice."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from vaultmem.merge import matching, sentences, whole_facts
from vaultmem.merge.tracing import trace
from vaultmem.merge.units import ROOT, Unit
from vaultmem.text import entries

_LONG = 12  # words; a text this long is not written twice by chance

_COPY_SHARE = 1 / 3  # of the shorter version's words, in lines that the other has too
_ALIKE = 0.6  # between pages that are no copies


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
    counterparts = {} if base else _counterparts(a, b)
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
            yield j, whole_facts.fact_id(unit) or (text if anywhere else (text, after, lead_in))
        if ids[j] in kept:
            places[unit.parent] = ids[j], None
        elif ids[j] >= first_new and _opens_entry(unit):
            places[unit.parent] = after, ids[j]


def _opens_entry(unit: Unit) -> bool:
    """Whether the lines after it may belong to it: it is prose, a field such as `who: Ann`, or a bare time or date."""
    is_field = bool(sentences.label_of(unit.key)) or not any(map(str.isalpha, unit.key))
    return unit.kind == "text" or (unit.kind == "item" and is_field)


# Two versions with no common base. They may be copies of one page, or only share a name, as a day's journal does.


def _counterparts(a: list[Unit], b: list[Unit]) -> dict[int, int]:
    """Map each unit of `b` to the unit of `a` that is the same line or a version of it."""
    origin = trace(a, b)
    shared = [a[i] for j, i in origin.items() if a[i].key == b[j].key]
    are_copies = _size(shared) > _COPY_SHARE * min(_size(a), _size(b))
    found = {ROOT: ROOT}
    for j, i in sorted(origin.items()):
        if found.get(b[j].parent) != a[i].parent:
            continue
        if a[i].key == b[j].key:
            same = are_copies or a[i].kind == "heading"
        else:
            # In a copy, units before the same next line are versions. At a section's end they are additions.
            enclosed = origin.get(j + 1) == i + 1 and a[i + 1].key == b[j + 1].key and not a[i + 1].level
            same = (are_copies and (enclosed or bool(a[i].level))) or _are_versions(a[i], b[j], in_copies=are_copies)
        if same and (a[i].key == b[j].key or not (_is_entry(a[i]) and _is_entry(b[j]))):
            found[j] = i
    del found[ROOT]
    return found


def _size(units: list[Unit]) -> int:
    return sum(len(matching.words(unit.key)) for unit in units if unit.kind != "heading")


def _are_versions(one: Unit, other: Unit, *, in_copies: bool) -> bool:
    label, share = sentences.label_of(one.key), matching.similarity(one.key, other.key)
    if label and label == sentences.label_of(other.key):
        return True
    return share >= matching.SIMILAR if in_copies else share >= _ALIKE and one.kind in ("text", "code")


def _is_entry(unit: Unit) -> bool:
    """Whether vaultmem logged it, as a fact, a journal line or a to-do. Two such lines are two events."""
    entry = entries.parse(unit.text)
    return bool(whole_facts.fact_id(unit) or (entry and entry.fields))
