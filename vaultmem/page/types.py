"""Page types, their folders, and the statuses that retire a page."""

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


def folder_for(page_type: str) -> str:
    """Return a new page's folder. A vault's own type has a folder of its name; no type means the root."""
    return FOLDERS.get(page_type, page_type)
