"""Whether a page is retired: by one of vaultmem's statuses, or in the words that decision records use."""

import re

from vaultmem.base.regex import lazy
from vaultmem.text.frontmatter import Frontmatter
from vaultmem.text.types import RETIRED_STATUSES

_SUPERSEDED = r"super[sc]eded(?! in part| partially| partly)|replaced by"
_IS_SUPERSEDED = lazy(rf"\W*(?:{_SUPERSEDED})\b", re.I)
_IS_RETIRED = lazy(rf"\W*(?:{_SUPERSEDED}|deprecated|obsolete|rejected|withdrawn)\b(?![*_]*\s*[|/])", re.I)
# A section, or a line such as `* Status: …` or `| Status | … |`.
_STATUS = lazy(
    r"^#{1,3}[ \t]+[*_]*status[*_:]*[ \t]*\n(?P<section>(?:(?!#).*\n?){1,12})"
    r"|^(?:[-*|]|#{1,3})?[ \t]*[*_]*status[*_]*[ \t]*[:|](?P<line>.*)",
    re.I | re.M,
)
_RECORD_PATH = lazy(
    r"(?:^|/)(?:adrs?|decisions?|decision[-_ ]records?)/|(?:^|/)(?:adr[-_ ]?\d|\d{3,4}[-_ ][^\W\d])", re.I
)
_DECISION_HEADING = lazy(r"^#{1,3}[ \t]+decision(?: outcome)?[ \t]*$", re.I | re.M)
_HEAD_CHARACTERS = 1500  # a status further down is that of something which the page describes


def retirement(path: str, text: str, block: Frontmatter) -> str:
    """Return the words that retire the page, or "". `deprecated` on any other page describes its subject."""
    status = block.text("status")
    if status.casefold() in RETIRED_STATUSES or _IS_SUPERSEDED.match(status):
        return status
    stated = [status, *(f"superseded by {heir}" for heir in block.items("superseded_by"))]
    # adr-tools adds a line to the section, and leaves the frontmatter alone.
    first, *rest = _status_lines(text[block.body_start : block.body_start + _HEAD_CHARACTERS])
    stated += [first, *(line for line in rest if re.match(r"(?i)\W*super[sc]eded by\b", line))]
    stated = [re.sub(r"~~.*?~~", "", line) for line in stated]
    words = next((line for line in stated if _IS_RETIRED.match(line)), "")
    return words.strip(" *_|-") if words and _is_decision(path, text, block) else ""


def stated_status(body: str) -> str:
    """Return what a decision record's Status section or line says first, or ""."""
    return _status_lines(body[:_HEAD_CHARACTERS])[0]


def _status_lines(head: str) -> list[str]:
    found = _STATUS.search(head)
    return [*filter(str.strip, (found["section"] or found["line"] or "" if found else "").split("\n")), ""]


def _is_decision(path: str, text: str, block: Frontmatter) -> bool:
    if page_type := block.text("type").casefold():
        return page_type in ("decision", "adr")
    return bool(_RECORD_PATH.search(path) or _DECISION_HEADING.search(text))
