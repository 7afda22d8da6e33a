"""Facts: the list items under `## Facts`, their identity and their confidence."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace
from itertools import count

from vaultmem.base.regex import lazy
from vaultmem.page import entries, fields
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page

HEADING, OBSERVATIONS = "Facts", "Observations"
OWN_ID = lazy(entries.OWN_ID)


def normal(text: str) -> str:
    """Return a fact's comparison key, which ignores case, spacing, Unicode form and a final full stop."""
    return re.sub(r" ?[.。]\Z", "", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def id_for(text: str, project: str, taken: Collection[str] = ()) -> str:
    """Return a deterministic id that is not `taken`. A corrected fact keeps its id, so the first may be in use."""
    hashes = (hashlib.sha256(f"{project}\n{normal(text)}{chr(10) * n}".encode()).hexdigest() for n in count())
    return next(found for digest in hashes if (found := f"f{digest[:7]}") not in taken)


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


def with_pin(page: Page, fact: Entry) -> str:
    """Return the page's text with the fact pinned."""
    if is_pinned(page, fact):
        return page.text
    marker = re.match(r"(\s*)(\S+\s+)", page.text[fact.lead.start : fact.lead.end])
    indent = marker[1] + " " * len(marker[2].expandtabs(4)) if marker else "  "
    return f"{page.text[: fact.lead.end]}\n{indent}- pinned{page.text[fact.lead.end :]}"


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
