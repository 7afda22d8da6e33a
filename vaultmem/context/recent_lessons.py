"""Whether the work at hand continues a recent episode, and what that one learned."""

import re
import time
from contextlib import suppress
from itertools import islice

from vaultmem.facts import episodes
from vaultmem.git.changed_files import TRUNKS
from vaultmem.settings import project_keys
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.text import entries, facts, names
from vaultmem.text.model import Page

_DAY = 86400.0
_SAME_BRANCH, _SAME_PROJECT, _RELATED = 14 * _DAY, 4 * _DAY, 1 * _DAY
_MAX_READ, _MAX_CONTINUED = 300, 2


def lessons(store: Store, key: str, branch: str) -> list[tuple[Page, str, str]]:
    """Return each lesson's page, its line for a briefing, and its bare words. The closest handoff's come first."""
    own_pages = store.catalog.with_facts(project_keys.all_keys(key, store.settings().projects))
    entities = {names.loose(names.name_of(path)) for path, _, _ in own_pages} | {names.loose(key.rpartition("/")[2])}
    ranked: list[tuple[bool, float, int, Page]] = []
    for listing in store.catalog.recent(_MAX_READ, ["episode"]):
        if (age := _age(listing.title, listing.changed)) < _SAME_BRANCH:
            page = lookup.load_page(store, listing.path)
            if age < (reach := _reach(store, page, key, branch, entities - {""})):
                ranked.append((not episodes.is_handoff(store, page), age / reach, len(ranked), page))
    found = (_lessons_of(store, page, key) for *_, page in sorted(ranked))
    return [lesson for episode in islice(filter(None, found), _MAX_CONTINUED) for lesson in episode]


def _age(title: str, changed: float) -> float:
    """Return an episode's age in seconds. One that was closed late is dated by its name."""
    with suppress(ValueError, OverflowError):
        if day := re.search(r"\d{4}-\d\d-\d\d", title):
            changed = min(changed, time.mktime(time.strptime(day[0], "%Y-%m-%d")) + 2 * _DAY)
    return max(time.time() - changed, 0)


def _reach(store: Store, page: Page, key: str, branch: str, entities: set[str]) -> float:
    """Return for how long this episode counts as the same work."""
    same_branch = branch not in ("", *TRUNKS) and page.frontmatter.text("branch") == branch
    if store.current_key(page.frontmatter.text("project")) == key:
        return _SAME_BRANCH if same_branch else _SAME_PROJECT
    about = {names.loose(entry.about) for entry in entries.in_section(page, facts.OBSERVATIONS)}
    return _RELATED if same_branch or about & entities else 0.0


def _lessons_of(store: Store, page: Page, key: str) -> list[tuple[Page, str, str]]:
    catalog, found = store.catalog, []
    other = store.current_key(page.frontmatter.text("project"))
    origin = page.name if other == key else f"{page.name}, from another project: {other or 'none'}"
    for summary in episodes.summaries_of(page):
        found.append((page, f"{summary} ({page.frontmatter.text('outcome') or 'ended'}, {origin})", summary))
    for entry in reversed(list(entries.in_section(page, facts.OBSERVATIONS))):
        if not catalog.is_forgotten(entry.about):
            text = f"{entry.about}: {entry.text}" if entry.about else entry.text
            found.append((page, text if found and other == key else f"{text} ({origin})", entry.text))
    return found
