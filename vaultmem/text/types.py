"""Page types, their folders, and the statuses that retire a page."""

import re
from typing import NamedTuple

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
RETIRED_STATUSES = frozenset({"rejected", "superseded", "archived"})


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
