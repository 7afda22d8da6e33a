"""Merge a unit that both sides added. Facts with the same id are one fact, however each side spelt it."""

import re

from vaultmem.merge.outcome import Merged, collide
from vaultmem.merge.units import Unit
from vaultmem.text import entries, facts
from vaultmem.text.confidence import confidence_of

_FACT_ID = re.compile(rf" \^({facts.OWN_ID.pattern})\s*\Z")


def fact_id(unit: Unit) -> str:
    match = _FACT_ID.search(unit.text[-40:]) if unit.kind == "item" else None
    return match[1] if match else ""


def merge_added(a: Unit, b: Unit) -> Merged:
    """Pick one of two additions (equal but for spacing, or the more confident fact), else collide."""
    if a.key == b.key:
        return Merged(max(a.text, b.text, key=len))  # the longer has any hard break
    first, second = (entries.parse(unit.text.lstrip()) for unit in (a, b))
    if not (first and second and fact_id(a) and fact_id(a) == fact_id(b)):
        return collide(a.text, b.text, code=a.kind == "code")
    if (facts.normal(first.text), first.project) == (facts.normal(second.text), second.project):
        sure = [confidence_of(fact.fields.get("confidence")) or 0 for fact in (first, second)]
        return Merged(b.text if sure[1] > sure[0] else a.text)
    return collide(a.text, b.text)
