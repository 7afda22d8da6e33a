"""Pinned rules: the facts that are in every briefing of their project, within a budget of their own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from vaultmem.base import tokens
from vaultmem.base.times import today
from vaultmem.errors import VaultError
from vaultmem.replies.text import listed, plural
from vaultmem.settings import project_keys
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.text import facts
from vaultmem.text.entries import Entry
from vaultmem.text.model import Page

_MAX_BYTES = 5000  # a client cuts a briefing near 10,000 characters, whatever the setting
_LINE_TOKENS = 16  # the date, the id and the punctuation


class Pin(NamedTuple):
    page: Page
    fact: Entry
    store: Store

    @property
    def words(self) -> str:
        """The rule with any details under it, on one line."""
        return facts.with_details(self.page, self.fact)


def in_project(vaults: Vaults) -> tuple[list[Pin], list[Pin]]:
    """Return the pins that fit in the budget and those that do not: the user's before a team's, and general ones last.

    Those of the repository's own key apply too, whatever project its config names.
    """
    project = vaults.stores[0].project
    every = (pair for store in vaults.stores[::-1] for pair in _of_vault(store, {project.key, project.own_key}))
    found = {(pin.page.title, facts.normal(pin.words)): (is_general, pin) for is_general, pin in every}.values()
    room, size = project.settings.max_pinned_tokens, _MAX_BYTES
    fitting, over = [], []
    for _, pin in sorted(found, key=lambda pair: (bool(pair[1].store.added), pair[0])):
        line = f"{pin.page.title} {pin.words}"
        cost, length = tokens.count(line) + _LINE_TOKENS, len(line.encode(errors="replace")) + 3 * _LINE_TOKENS
        if cost <= room and length <= size:
            room, size = room - cost, size - length
            fitting.append(pin)
        else:
            over.append(pin)
    return fitting, over


def _of_vault(store: Store, projects: set[str]) -> Iterator[tuple[bool, Pin]]:
    """Yield each pin that applies, and whether it is general."""
    keys = [*(one for key in projects for one in project_keys.all_keys(key, store.settings.projects)), ""]
    for page in (lookup.load_page(store, path) for path in store.catalog.with_pins(keys)):
        for fact in facts.facts_of(page):
            project = project_keys.current_key(fact.project or page.frontmatter.text("project"), {})
            if project in keys and facts.is_pinned(page, fact) and not facts.has_expired(page, fact, today()):
                yield not project, Pin(page, fact, store)


def warning(over: list[Pin]) -> str:
    """Return what the user is told of the pins that do not fit, or ""."""
    if not over:
        return ""
    places = listed([*dict.fromkeys(pin.page.path for pin in over)], 5)
    return (
        f"The budget for pinned rules is full, so briefings lack {plural(len(over), 'pinned rule')} (in {places}). "
        "Unpin or shorten some, or raise max_pinned_tokens."
    )


def warnings(vaults: Vaults) -> list[str]:
    """Like `warning`, for a reply that must not fail over it."""
    with suppress(VaultError, OSError):
        return [*filter(None, [vaults.read(lambda: warning(in_project(vaults)[1]), "never", upto="catalog")])]
    return []
