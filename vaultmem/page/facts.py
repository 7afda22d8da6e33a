"""Facts: the list items under `## Facts`, their identity and their confidence."""

import re
from dataclasses import replace

from vaultmem.base.regex import lazy
from vaultmem.page import entries, fields
from vaultmem.page.entries import Entry
from vaultmem.page.fact_ids import id_for as id_for
from vaultmem.page.fact_ids import normal as normal
from vaultmem.page.model import Page

HEADING, OBSERVATIONS = "Facts", "Observations"
OWN_ID = lazy(entries.OWN_ID)


def facts_of(page: Page) -> list[Entry]:
    """Return the page's facts. One that was typed by hand gets the id that vaultmem would have given it."""
    found = list(entries.in_section(page, HEADING))
    taken = {fact.id for fact in found}
    for number, fact in enumerate(found):
        if not fact.id:
            marked = entries.with_inner_id(page.text, fact)
            # An id that another fact has is a mention of that fact.
            is_own = marked.id and marked.id not in taken
            found[number] = marked if is_own else replace(fact, id=id_for(fact.text, fact.project, taken))
            taken.add(found[number].id)
    return found


def is_pinned(page: Page, fact: Entry) -> bool:
    """Whether the line under it says so, or the page's frontmatter does."""
    return bool(fields.PIN.search(page.text, *fact.span)) or pins_all(page)


def pins_all(page: Page) -> bool:
    return page.frontmatter.text("pinned").casefold() in ("true", "yes")


def is_inferred(page: Page, fact: Entry) -> bool:
    return bool(fields.INFERRED.search(page.text, *fact.span))


def until(page: Page, fact: Entry) -> str:
    return fields.until(page.text[fact.span.start : fact.span.end])


def has_expired(page: Page, fact: Entry, today: str) -> bool:
    return "" < until(page, fact) < today


def details(page: Page, fact: Entry) -> str:
    """Return what is written under the fact, other than marks."""
    return fields.MARK.sub("", page.text[fact.lead.end : fact.span.end])


def with_mark(page: Page, fact: Entry, kind: re.Pattern[str], words: str) -> str:
    """Return the page's text with this as the fact's only mark of its kind, or with none for empty `words`."""
    marker = re.match(r"(\s*)(\S+\s+)", page.text[fact.lead.start : fact.lead.end])
    indent = marker[1] + " " * len(marker[2].expandtabs(4)) if marker else "  "
    under = page.text[fact.lead.end : fact.span.end]
    if nested := re.match(r"\n([ \t]+)[-*+\d]", under):  # or the mark would adopt the items that are there
        indent = nested[1]
    new = f"\n{indent}- {words}" if words else ""
    if [found[0] for found in kind.finditer(under)] == [new]:
        return page.text
    return page.text[: fact.lead.end] + new + kind.sub("", under) + page.text[fact.span.end :]


def is_in_conflict(page: Page, fact: Entry) -> bool:
    """Whether one of the page's open conflicts concerns this fact."""
    concerned = [found.span for found in page.markers]
    for callout in page.conflicts:
        if callout.kind == "page" or f"^{fact.id}" in callout.other:
            return True
        if not OWN_ID.search(callout.other):
            concerned.append(callout.standing(page.text) or callout.block)
    return any(map(fact.span.overlaps, concerned))


def is_ours(page: Page, fact: Entry) -> bool:
    return (
        bool(OWN_ID.fullmatch(fact.id))
        and not fact.remark
        and page.text[: fact.lead.end].rstrip().endswith(f" ^{fact.id}")
    )


def line(text: str, confidence: float | None, project: str, fact_id: str) -> str:
    return entries.render(text, {"confidence": spelled(confidence), "project": project}, fact_id)


def spelled(confidence: float | None) -> str:
    return "" if confidence is None else f"{round(confidence, 4):g}"
