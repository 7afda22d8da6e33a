"""Add to the day's journal and the Scratchpad, and read one person's entries there."""

import time
from collections.abc import Sequence
from functools import partial

from vaultmem.errors import NotFoundError
from vaultmem.facts import entities
from vaultmem.store import attribution, lookup
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import entries, facts, names
from vaultmem.text.entries import Entry
from vaultmem.text.model import Page
from vaultmem.text.types import JOURNAL, SCRATCHPAD

_SCRATCHPAD = names.name_of(SCRATCHPAD)
_OPEN = "[ ] "
_DAYS_SEARCHED = 90


def add_entry(transaction: Transaction, text: str, project: str) -> None:
    name = time.strftime("Journal %Y-%m-%d")
    path = entities.find(transaction.store, name) or transaction.create(name, JOURNAL)
    transaction.add_line(
        path, None, entries.render(f"{time.strftime('%H:%M')} {text}", attribution.fields(transaction.store, project))
    )


def add_open_items(transaction: Transaction, items: Sequence[str], project: str) -> None:
    for item in items:
        path = transaction.created(_SCRATCHPAD) or entities.find(transaction.store, _SCRATCHPAD)
        path = path or transaction.create(_SCRATCHPAD, "topic", folder="")
        if facts.normal(item) not in map(facts.normal, _open_items(transaction.store, transaction.page(path), project)):
            transaction.add_line(
                path, None, entries.render(item, attribution.fields(transaction.store, project), marker=f"- {_OPEN}")
            )


def close_items(transaction: Transaction, items: Sequence[str], project: str) -> list[str]:
    """Tick this person's open items, each given by its words or by a part that no other has. Returns their words."""
    store, closed = transaction.store, []
    path = entities.find(store, _SCRATCHPAD) if items else None
    for item in items:
        page = transaction.page(path) if path else Page("", "")
        own = [
            one for one in entries.in_section(page, None) if _is_own(store, one, project) and one.text.startswith(_OPEN)
        ]
        wanted, words = facts.normal(item.removeprefix(_OPEN)), [one.text.removeprefix(_OPEN) for one in own]
        exact = [at for at, text in enumerate(words) if facts.normal(text) == wanted]
        found = exact[:1] or [at for at, text in enumerate(words) if wanted in facts.normal(text)]
        if len(found) != 1:
            problem = "Several open items have" if found else "No open item has"
            listing = "; ".join(store.redact(words[at])[:100] for at in (found or range(len(words)))[:10])
            advice = f"Give one of: {listing}." if listing else "You have none in this project; leave out `done`."
            raise NotFoundError(f"{problem} the words {item[:60]!r}, so nothing was changed. {advice}")
        start = own[found[0]].lead.start
        transaction.put(page.path, page.text[:start] + page.text[start:].replace("[ ]", "[x]", 1))
        closed.append(words[found[0]])
    return closed


def open_items(store: Store, project: str) -> tuple[Page | None, list[str]]:
    """Return the Scratchpad, and this person's open items on it for the project."""
    path = entities.find(store, _SCRATCHPAD)
    page = lookup.load_page(store, path) if path else None
    return page, _open_items(store, page, project) if page and not page.retired else []


def recent_entries(store: Store, project: str, most: int) -> list[tuple[Page, str]]:
    """Return this person's latest journal entries for the project, newest first."""
    days = sorted(
        (path for path in store.catalog.of_types([JOURNAL]) if attribution.JOURNAL_NAME.fullmatch(names.name_of(path))),
        key=names.name_of,
    )
    found = []
    for page in map(partial(lookup.load_page, store), days[:-_DAYS_SEARCHED:-1]):
        own = [entry.text for entry in entries.in_section(page, None) if _is_own(store, entry, project)]
        found += [] if page.retired else [(page, text) for text in sorted(own, key=lambda text: text[:5])[::-1]]
        if len(found) >= most:
            break
    return found[:most]


def _open_items(store: Store, page: Page, project: str) -> list[str]:
    own = (entry.text for entry in entries.in_section(page, None) if _is_own(store, entry, project))
    return [text.removeprefix(_OPEN) for text in own if text.startswith(_OPEN)]


def _is_own(store: Store, entry: Entry, project: str) -> bool:
    """Whether the entry is this person's, for the project. One that names neither is everyone's."""
    me = attribution.fields(store, project)["by"]
    return store.current_key(entry.project) in ("", project) and entry.fields.get("by", me) == me
