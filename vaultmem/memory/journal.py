"""The day's journal and the Scratchpad. Everyone shares them, so each entry names its project and its author."""

import re
import time
from collections.abc import Sequence

from vaultmem.memory import entities
from vaultmem.page import entries, facts, names
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.page.types import JOURNAL, SCRATCHPAD
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction

_SCRATCHPAD = names.name_of(SCRATCHPAD)
_DAY = re.compile(r"Journal \d{4}-\d\d-\d\d")
_OPEN = "[ ] "
_DAYS_SEARCHED = 90


def _fields(store: Store, project: str) -> dict[str, str]:
    return {"project": project, "by": store.repository.identity().partition(" <")[0]}


def add_entry(transaction: Transaction, text: str, project: str) -> None:
    name = time.strftime("Journal %Y-%m-%d")
    path = entities.find(transaction.store, name) or transaction.create(name, JOURNAL)
    transaction.add_line(
        path, None, entries.render(f"{time.strftime('%H:%M')} {text}", _fields(transaction.store, project))
    )


def add_open_items(transaction: Transaction, items: Sequence[str], project: str) -> None:
    for item in items:
        path = transaction.created(_SCRATCHPAD) or entities.find(transaction.store, _SCRATCHPAD)
        path = path or transaction.create(_SCRATCHPAD, "topic", folder="")
        if facts.normal(item) not in map(facts.normal, _open_items(transaction.store, transaction.page(path), project)):
            transaction.add_line(
                path, None, entries.render(item, _fields(transaction.store, project), marker=f"- {_OPEN}")
            )


def stamped(store: Store, path: str, addition: str) -> str:
    """List items that are appended to one of these pages by `edit`, with the fields that they lack."""
    if names.name_of(path) != _SCRATCHPAD and not _DAY.fullmatch(names.name_of(path)):
        return addition
    for entry in reversed(list(entries.in_section(Page(path, addition), None))):
        missing = {key: value for key, value in _fields(store, store.project_key()).items() if key not in entry.fields}
        if not entry.id:
            addition = addition[: entry.lead.end] + entries.render("", missing, marker="") + addition[entry.lead.end :]
    return addition


def open_items(transaction: Transaction, project: str) -> tuple[Page | None, list[str]]:
    """The Scratchpad, and the items on it."""
    path = entities.find(transaction.store, _SCRATCHPAD)
    page = transaction.page(path) if path else None
    return page, _open_items(transaction.store, page, project) if page and not page.retired else []


def recent_entries(transaction: Transaction, project: str, most: int) -> list[tuple[Page, str]]:
    """Newest first."""
    days = sorted(
        (path for path in transaction.store.catalog.of_types([JOURNAL]) if _DAY.fullmatch(names.name_of(path))),
        key=names.name_of,
    )
    found = []
    for page in map(transaction.page, days[:-_DAYS_SEARCHED:-1]):
        own = [entry.text for entry in entries.in_section(page, None) if _is_own(transaction.store, entry, project)]
        found += [] if page.retired else [(page, text) for text in sorted(own, key=lambda text: text[:5])[::-1]]
        if len(found) >= most:
            break
    return found[:most]


def _open_items(store: Store, page: Page, project: str) -> list[str]:
    own = (entry.text for entry in entries.in_section(page, None) if _is_own(store, entry, project))
    return [text.removeprefix(_OPEN) for text in own if text.startswith(_OPEN)]


def _is_own(store: Store, entry: Entry, project: str) -> bool:
    """One that names no project or author is everyone's."""
    me = _fields(store, project)["by"]
    return store.current_key(entry.project) in ("", project) and entry.fields.get("by", me) == me
