"""`inspect`: what is known of an entity, with who said each thing and when."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from vaultmem.base.times import iso_time
from vaultmem.errors import NotFoundError
from vaultmem.facts import entities, journal
from vaultmem.index import analysis
from vaultmem.pages.history import described
from vaultmem.results.memory import Inspection, Overview, Statement
from vaultmem.results.pages import Commit
from vaultmem.state.counts import VISIT, Count
from vaultmem.store import lookup, users_word
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.text import entries, facts, names
from vaultmem.text.entries import Entry
from vaultmem.text.fields import confidence_of
from vaultmem.text.model import Page
from vaultmem.text.types import KINDS

_JOURNAL_ENTRIES = 5


def overview(vaults: Vaults) -> Overview:
    store, counts = vaults.stores[0], Counter[str]()
    project = store.project_key
    for one in vaults.stores:
        for page in (lookup.load_page(one, listing.path) for listing in one.catalog.recent(10**9, ["entity"])):
            counts[page.title] += len(facts.facts_of(page))
    return Overview(
        project=project,
        entities=dict(counts),
        open_items=[*map(store.redact, journal.open_items(store, project)[1])],
        journal=[
            store.redact(f"{page.name[-10:]} {text}")
            for page, text in journal.recent_entries(store, project, _JOURNAL_ENTRIES)
        ],
    )


def inspect(vaults: Vaults, reference: str) -> Inspection:
    """Gather what each vault knows of the entity."""
    vault, name = vaults.split(reference)
    vaults.narrow(vault)
    found, refusals = {}, []
    for store in vaults.stores:
        try:
            found[store] = vaults.label(store, _inspect(store, name))
        except NotFoundError as error:
            refusals.append(error)
    if not found:
        raise refusals[0] if refusals else NotFoundError("The project's docs have no entities. `read` the page.")

    def joined(part: Callable[[Inspection], list[Statement]]) -> list[Statement]:
        return [vaults.label(store, one) for store, own in found.items() for one in part(own)]

    return replace(
        max(found.values(), key=lambda one: bool(one.path)),
        facts=joined(lambda one: one.facts),
        episodes=joined(lambda one: one.episodes),
        routines=joined(lambda one: one.routines),
    )


def _inspect(store: Store, name: str) -> Inspection:
    name = entities.checked_name(name)
    path = entities.find(store, name)
    page = lookup.load_page(store, path) if path else None
    if page and page.retired:
        raise NotFoundError(f"{path} is {page.frontmatter.text('status')}. `read` still shows it.")
    known = set(map(names.loose, entities.names_of(page) if page else [name]))
    episodes = [
        found for found in map(partial(lookup.load_page, store), store.catalog.observing(known)) if not found.retired
    ]
    if not (page or episodes):
        raise lookup.no_such_page(store, names.portable(name))
    visits = store.state.counts.all(VISIT).get(path or "", Count())
    return Inspection(
        path=path,
        visits=visits.times,
        last_visit=iso_time(visits.last) if visits.times else None,
        facts=_statements(store, page, facts.facts_of(page)) if page else [],
        episodes=[
            statement
            for episode in episodes
            for statement in _statements(
                store,
                episode,
                (seen for seen in entries.in_section(episode, facts.OBSERVATIONS) if names.loose(seen.about) in known),
            )
        ],
        routines=_routines(store, page) if page else [],
    )


def _statements(store: Store, page: Page, found: Iterable[Entry]) -> list[Statement]:
    lines = [(entry, page.text[slice(*entry.lead)].partition("\n")[0]) for entry in found]
    authors = _authors(store, page.path, [line for _, line in lines])
    return [
        Statement(
            id=entry.id or page.frontmatter.text("id"),
            path=page.path,
            text=store.redact(entry.words),
            confidence=confidence_of(entry.fields.get("confidence")),
            project=store.current_key(entry.project or page.frontmatter.text("project")),
            source=entry.fields.get("from", ""),
            by=authors.get(line),
            inferred=users_word.is_guess(store, page, entry),
            until=facts.until(page, entry) or None,
            pinned=facts.is_pinned(page, entry),
            triggers=[*map(store.redact, facts.triggers_of(page, entry).items())],
            unconfirmed=facts.is_unconfirmed(page, entry),
        )
        for entry, line in lines
    ]


def _routines(store: Store, entity: Page) -> list[Statement]:
    """List the routines that are linked with the entity, or name it on their card."""
    catalog = store.catalog
    linked = {
        *catalog.backlinks(entity.path),
        *catalog.resolve_links(entity.path, [link.target for link in entity.links]).values(),
    }
    phrases = [f" {' '.join(words)} " for words in map(analysis.words, entities.names_of(entity)) if words]
    found = []
    for page in (lookup.load_page(store, listing.path) for listing in catalog.recent(10**9, KINDS["procedural"])):
        card = f" {' '.join(analysis.words(page.title + page.text[: page.frontmatter.end]))} "
        if page.path != entity.path and (page.path in linked or any(phrase in card for phrase in phrases)):
            latest = store.index.history.of_page(page.path)[:1]
            found.append(
                Statement(
                    id=page.frontmatter.text("id"),
                    path=page.path,
                    text=page.title,
                    confidence=confidence_of(page.frontmatter.text("confidence")),
                    project=store.current_key(page.frontmatter.text("project")),
                    source="",
                    by=described(store, latest[0].commit) if latest else None,
                )
            )
    return found


# What git knows of a page's earlier versions.


def _authors(store: Store, path: str, lines: Collection[str]) -> dict[str, Commit]:
    """Find the commit that wrote each of these lines, where there is one."""
    found: dict[str, Commit] = {}
    wanted = set(lines)
    for commit, before, after in store.history().steps(path) if wanted else ():
        if written := wanted & set(after.split("\n")) - set(before.split("\n")):
            found |= dict.fromkeys(written, described(store, commit))
            if not (wanted := wanted - written):
                break
    return found
