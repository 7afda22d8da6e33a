"""Whether the work at hand continues a recent episode, and what that one learned."""

import re
import time
from contextlib import suppress

from vaultmem.page import entries, facts, names
from vaultmem.page.model import Page
from vaultmem.settings import project_keys
from vaultmem.store.transaction import Transaction

_DAY = 86400.0
_SAME_BRANCH, _SAME_PROJECT, _RELATED = 14 * _DAY, 4 * _DAY, 1 * _DAY
_TRUNKS = ("", "main", "master", "trunk", "develop")
_MOST_READ, _MOST_CONTINUED = 60, 2


def lessons(transaction: Transaction, key: str) -> list[tuple[Page, str, str]]:
    """Each one's page, its line for a briefing, and its bare words. The closest episode's come first."""
    store = transaction.store
    branch = store.locate_project().branch
    own_pages = store.catalog.with_facts(project_keys.all_keys(key, store.settings().projects))
    entities = {names.loose(names.name_of(path)) for path, _, _ in own_pages} | {names.loose(key.rpartition("/")[2])}
    ranked: list[tuple[float, int, Page]] = []
    for listing in store.catalog.recent(_MOST_READ, ["episode"]):
        if (age := _age(listing.title, listing.changed)) < _SAME_BRANCH:
            page = transaction.page(listing.path)
            if age < (reach := _reach(transaction, page, key, branch, entities - {""})):
                ranked.append((age / reach, len(ranked), page))
    found = [_lessons_of(transaction, page, key) for *_, page in sorted(ranked)]
    return [lesson for episode in [*filter(None, found)][:_MOST_CONTINUED] for lesson in episode]


def _age(title: str, changed: float) -> float:
    """An episode that was closed late is as old as its name says, give or take its last day."""
    with suppress(ValueError, OverflowError):
        if day := re.search(r"\d{4}-\d\d-\d\d", title):
            changed = min(changed, time.mktime(time.strptime(day[0], "%Y-%m-%d")) + 2 * _DAY)
    return max(time.time() - changed, 0)


def _reach(transaction: Transaction, page: Page, key: str, branch: str, entities: set[str]) -> float:
    """For how long this episode counts as the same work."""
    same_branch = branch not in _TRUNKS and page.frontmatter.text("branch") == branch
    if transaction.store.current_key(page.frontmatter.text("project")) == key:
        return _SAME_BRANCH if same_branch else _SAME_PROJECT
    about = {names.loose(entry.about) for entry in entries.in_section(page, facts.OBSERVATIONS)}
    return _RELATED if same_branch or about & entities else 0.0


def _lessons_of(transaction: Transaction, page: Page, key: str) -> list[tuple[Page, str, str]]:
    catalog, found = transaction.store.catalog, []
    other = transaction.store.current_key(page.frontmatter.text("project"))
    origin = page.name + f", from another project: {other or 'none'}" * (other != key)
    for section in (section for section in page.sections if section.trail[-1] == "Summary"):
        summary = entries.one_line(page.text[section.start : section.own_end].partition("\n")[2])
        found.append((page, f"{summary} ({page.frontmatter.text('outcome') or 'ended'}, {origin})", summary))
    for entry in reversed(list(entries.in_section(page, facts.OBSERVATIONS))):
        about = catalog.names_like(entry.about) if entry.about else []
        if not (about and all(catalog.is_retired(name.path) for name in about)):
            text = f"{entry.about}: " * bool(entry.about) + entry.text
            found.append((page, text + f" ({origin})" * (not found or other != key), entry.text))
    return found
