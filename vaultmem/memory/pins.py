"""Pinned rules: the facts that are in every briefing of their project, within a budget of their own."""

from typing import NamedTuple

from vaultmem.base import tokens
from vaultmem.base.times import today
from vaultmem.page import entries, facts
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.replies.text import listed, plural
from vaultmem.settings import project_keys
from vaultmem.settings.caller import Caller
from vaultmem.store import lookup
from vaultmem.store.store import Store

_MAX_BYTES = 5000  # a client cuts a briefing near 10,000 characters, whatever the setting
_LINE_TOKENS = 16  # the date, the id and the punctuation


class Pin(NamedTuple):
    page: Page
    fact: Entry

    @property
    def words(self) -> str:
        """The rule with any details under it, on one line."""
        return entries.one_line(f"{self.fact.words} {facts.details(self.page, self.fact)}")


def in_project(store: Store, caller: Caller) -> tuple[list[Pin], list[Pin]]:
    """Return the pins that fit in the budget and those that do not, the project's own before the general ones."""
    keys = [*project_keys.all_keys(store.project_key(caller), store.settings().projects), ""]
    found = []
    for page in (lookup.load_page(store, path) for path in store.catalog.with_pins(keys)):
        for fact in facts.facts_of(page):
            project = project_keys.current_key(fact.project or page.frontmatter.text("project"), {})
            if project in keys and facts.is_pinned(page, fact) and not facts.has_expired(page, fact, today()):
                found.append((not project, Pin(page, fact)))
    room, size = store.project_of(caller).settings.max_pinned_tokens, _MAX_BYTES
    fitting, over = [], []
    for _, pin in sorted(found, key=lambda pair: pair[0]):
        line = f"{pin.page.title} {pin.words}"
        cost, length = tokens.count(line) + _LINE_TOKENS, len(line.encode(errors="replace")) + 3 * _LINE_TOKENS
        if cost <= room and length <= size:
            room, size = room - cost, size - length
            fitting.append(pin)
        else:
            over.append(pin)
    return fitting, over


def warning(over: list[Pin]) -> str:
    """Return what the user is told of the pins that do not fit, or ""."""
    if not over:
        return ""
    places = listed([*dict.fromkeys(pin.page.path for pin in over)], 5)
    return (
        f"The budget for pinned rules is full, so briefings lack {plural(len(over), 'pinned rule')} (in {places}). "
        "Unpin or shorten some, or raise max_pinned_tokens."
    )


def warnings(store: Store, caller: Caller) -> list[str]:
    """Like `warning`, for a reply that must not fail over it."""
    told = store.try_read(lambda: warning(in_project(store, caller)[1]))
    return [told] if told else []
