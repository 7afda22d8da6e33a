"""`inspect`: what is known of an entity, with who said each thing and when."""

from collections.abc import Iterable

from vaultmem.errors import NotFoundError
from vaultmem.index import analysis
from vaultmem.index.usage import VISIT, Count
from vaultmem.memory import entities, journal, past
from vaultmem.memory.draft import Draft
from vaultmem.memory.results import Inspection, Overview, Statement
from vaultmem.ops import lookup
from vaultmem.ops.log import described, iso_time
from vaultmem.ops.workspace import Workspace
from vaultmem.page import entries, facts, names
from vaultmem.page.confidence import confidence_of
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.page.types import KINDS

_JOURNAL_ENTRIES = 5


def overview(workspace: Workspace) -> Overview:
    workspace.index.check_disk()
    draft, project = Draft(workspace), workspace.project_key()
    pages = (draft.page(listing.path) for listing in workspace.catalog.recent(10**9, ["entity"]))
    return Overview(
        project=project,
        entities={page.title: len(facts.facts_of(page)) for page in pages},
        open_items=[*map(workspace.shown, journal.open_items(draft, project)[1])],
        journal=[
            workspace.shown(f"{page.name[-10:]} {text}")
            for page, text in journal.recent_entries(draft, project, _JOURNAL_ENTRIES)
        ],
    )


def inspect(workspace: Workspace, name: str) -> Inspection:
    workspace.index.check_disk()
    workspace.index.history.catch_up()
    draft, name = Draft(workspace), entities.checked_name(name)
    path = entities.find(workspace, name)
    page = draft.page(path) if path else None
    if page and page.retired:
        raise NotFoundError(f"{path} is {page.frontmatter.text('status')}. `read` still shows it.")
    known = set(map(names.loose, entities.names_of(page) if page else [name]))
    episodes = [found for found in map(draft.page, workspace.catalog.observing(known)) if not found.retired]
    if not (page or episodes):
        raise lookup.no_such_page(workspace, names.portable(name))
    visits = workspace.usage.counts(VISIT).get(path or "", Count())
    return Inspection(
        path=path,
        visits=visits.times,
        last_visit=iso_time(visits.last) if visits.times else None,
        facts=_statements(workspace, page, facts.facts_of(page)) if page else [],
        episodes=[
            statement
            for episode in episodes
            for statement in _statements(
                workspace,
                episode,
                (seen for seen in entries.in_section(episode, facts.OBSERVATIONS) if names.loose(seen.about) in known),
            )
        ],
        routines=_routines(draft, page) if page else [],
    )


def _statements(workspace: Workspace, page: Page, found: Iterable[Entry]) -> list[Statement]:
    lines = [(entry, page.text[slice(*entry.lead)].partition("\n")[0]) for entry in found]
    authors = past.authors(workspace, page.path, [line for _, line in lines])
    return [
        Statement(
            id=entry.id or page.frontmatter.text("id"),
            path=page.path,
            text=workspace.shown(entry.words),
            confidence=confidence_of(entry.fields.get("confidence")),
            project=workspace.current_key(entry.project or page.frontmatter.text("project")),
            source=entry.fields.get("from", ""),
            by=authors.get(line),
        )
        for entry, line in lines
    ]


def _routines(draft: Draft, entity: Page) -> list[Statement]:
    """Those that are linked with the entity, or name it on their card."""
    workspace = draft.workspace
    catalog = workspace.catalog
    linked = {
        *catalog.backlinks(entity.path),
        *catalog.resolve_links(entity.path, [link.target for link in entity.links]).values(),
    }
    phrases = [f" {' '.join(words)} " for words in map(analysis.words, entities.names_of(entity)) if words]
    found = []
    for page in (draft.page(listing.path) for listing in catalog.recent(10**9, KINDS["procedural"])):
        card = f" {' '.join(analysis.words(page.title + page.text[: page.frontmatter.end]))} "
        if page.path != entity.path and (page.path in linked or any(phrase in card for phrase in phrases)):
            latest = workspace.index.history.of_page(page.path)[:1]
            found.append(
                Statement(
                    id=page.frontmatter.text("id"),
                    path=page.path,
                    text=page.title,
                    confidence=confidence_of(page.frontmatter.text("confidence")),
                    project=workspace.current_key(page.frontmatter.text("project")),
                    source="",
                    by=described(workspace, latest[0].commit) if latest else None,
                )
            )
    return found
