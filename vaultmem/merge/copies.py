"""Two versions with no common base. They may be copies of one page, or only share a name, as a day's journal does."""

from vaultmem.merge import duplicate_facts, matching, sentences
from vaultmem.merge.tracing import trace
from vaultmem.merge.units import ROOT, Unit
from vaultmem.text import entries

_COPY_SHARE = 1 / 3  # of the shorter version's words, in lines that the other has too
_ALIKE = 0.6  # between pages that are no copies


def counterparts(a: list[Unit], b: list[Unit]) -> dict[int, int]:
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
    return bool(duplicate_facts.fact_id(unit) or (entry and entry.fields))
