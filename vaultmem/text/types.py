"""Page types, their folders, and the statuses that retire a page."""

import re
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.text.frontmatter import Frontmatter

FOLDERS = {
    "topic": "topics",
    "entity": "entities",
    "source": "sources",
    "synthesis": "syntheses",
    "knowledge": "knowledge",
    "decision": "decisions",
    "maxim": "maxims",
    "journal": "journal",
    "episode": "episodes",
    "incident": "incidents",
    "audit": "audits",
    "loop": "loops",
    "runbook": "runbooks",
    "pipeline": "pipelines",
    "checklist": "checklists",
}
KINDS = {
    "semantic": ("topic", "entity", "source", "synthesis", "knowledge", "decision", "maxim"),
    "episodic": ("journal", "episode", "incident", "audit", "loop"),
    "procedural": ("runbook", "pipeline", "checklist"),
}
STATUSES = ("active", "draft", "rejected", "superseded", "archived")
JOURNAL = "journal"
SCRATCHPAD = "Scratchpad.md"
PAST_TYPES = (JOURNAL, "episode", "loop")  # they describe what was, so later code cannot make them wrong
STEERING = frozenset({"maxim", *KINDS["procedural"]})  # what agents follow, not only know
DECIDED = ("active", "accepted", "approved", "adopted", "decided", "implemented", "done")  # as decision records say it
UNDECIDED = ("draft", "proposed", "pending", "open")
RETIRED_STATUSES = frozenset({"rejected", "superseded", "archived"})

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


class Card(NamedTuple):
    """When a routine applies."""

    id: str
    path: str
    title: str
    trigger_phrases: list[str]
    aliases: list[str]
    cwd_hints: list[str]
    checklist: list[str]


def is_personal(path: str, page_type: str = "") -> bool:
    """Whether it is a journal, an episode, a loop or the Scratchpad: by its type, its folder or its name."""
    folders = tuple(f"{FOLDERS[name]}/" for name in PAST_TYPES)
    is_guide = path.rpartition("/")[2].startswith("_")
    return not is_guide and (page_type in PAST_TYPES or path.lower().startswith(folders) or is_log(path))


def is_log(path: str) -> bool:
    """Whether it has the name of the Scratchpad or of a day's journal."""
    return bool(re.fullmatch(r"(?i)(?:scratchpad|journal \d{4}-\d\d-\d\d)(?:\.md)?", path.rpartition("/")[2]))


def holds_entries(page_type: str, path: str) -> bool:
    """Whether vaultmem writes the page's lines from what agents say, and so escapes them."""
    return page_type in ("episode", JOURNAL, "loop") or path.endswith(SCRATCHPAD)


def folder_for(page_type: str) -> str:
    """Return a new page's folder. A vault's own type has a folder of its name; no type means the root."""
    return FOLDERS.get(page_type, page_type)


# Whether a page is retired: by one of vaultmem's statuses, or in the words that decision records use.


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


def undecided(path: str, text: str, body: int) -> str:
    """Return "proposed" for a decision record that is not decided yet, or "". `body` is where its frontmatter ends."""
    stated = re.search(r"(?im)^status:(.*)", text[:body])
    is_record = _RECORD_PATH.search(path) or re.search(r"(?im)^type:\W*(?:decision|adr)\b", text[:body])
    words = re.findall(r"[a-z]+", (stated[1] if stated else stated_status(text[body:])).lower()) if is_record else []
    return "proposed" * bool(words and words[0] in UNDECIDED)


def _status_lines(head: str) -> list[str]:
    found = _STATUS.search(head)
    return [*filter(str.strip, (found["section"] or found["line"] or "" if found else "").split("\n")), ""]


def _is_decision(path: str, text: str, block: Frontmatter) -> bool:
    if page_type := block.text("type").casefold():
        return page_type in ("decision", "adr")
    return bool(_RECORD_PATH.search(path) or _DECISION_HEADING.search(text))
