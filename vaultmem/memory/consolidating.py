"""`consolidate`: fold duplicate facts and promote repeated observations. What needs judgement is only reported."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from vaultmem.errors import VaultError
from vaultmem.memory import entities, findings, past
from vaultmem.memory.draft import Draft, drafting
from vaultmem.memory.remembering import identity
from vaultmem.memory.results import Consolidation
from vaultmem.ops import refusals
from vaultmem.ops.workspace import Workspace
from vaultmem.page import entries, facts, names
from vaultmem.page.confidence import confidence_of
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.replies import plural

_EPISODES_TO_PROMOTE = 2


class _Sighting(NamedTuple):
    episode: str
    entry: Entry
    entity: str
    project: str


def consolidate(workspace: Workspace, agent: str, *, dry_run: bool) -> Consolidation:
    pages = workspace.index.mending(lambda: _live_pages(workspace))  # the slow part, so before the lock
    with_twins = [page.path for page in pages if _duplicates(workspace, page)]
    repeated = workspace.index.mending(lambda: list(_repeated(workspace, pages)))

    def work(draft: Draft) -> tuple[list[str], list[str], str | None]:
        workspace.index.history.catch_up()
        folded = [line for path in with_twins for line in _fold(draft, path)]
        promoted = [line for sightings in repeated if (line := _promote(draft, sightings))]
        summary = (
            f"Consolidate: fold {plural(len(folded), 'duplicate')}, promote {plural(len(promoted), 'observation')}"
        )
        return folded, promoted, None if dry_run else draft.commit(summary, agent, episode="")

    folded, promoted, commit = drafting(workspace, work)
    found = workspace.index.mending(lambda: findings.report(workspace, _live_pages(workspace) if commit else pages))
    return Consolidation(folded=folded, promoted=promoted, findings=found, commit=commit)


def _live_pages(workspace: Workspace) -> list[Page]:
    workspace.index.check_disk(scan=True)
    workspace.index.history.catch_up()
    return [Draft(workspace).page(path) for path in sorted(listing.path for listing in workspace.catalog.recent(10**9))]


def _duplicates(workspace: Workspace, page: Page) -> list[Entry]:
    """Every machine ranks twins alike, so that two of them never each remove the other's survivor."""
    groups = defaultdict(list)
    for fact in facts.facts_of(page):
        groups[identity(workspace, fact.text, fact.project)].append(fact)

    def is_removable(fact: Entry) -> bool:
        return facts.is_ours(page, fact) and fact.lead == fact.span

    def rank(fact: Entry) -> tuple[bool, float, str]:
        return is_removable(fact), -(confidence_of(fact.fields.get("confidence")) or 0), fact.id

    return [fact for twins in groups.values() for fact in sorted(twins, key=rank)[1:] if is_removable(fact)]


def _fold(draft: Draft, path: str) -> list[str]:
    page = draft.page(path)
    linking = "".join(draft.page(source).text for source in (path, *draft.workspace.catalog.backlinks(path)))
    extra = [fact for fact in _duplicates(draft.workspace, page) if f"#^{fact.id}" not in linking]
    if page.conflicts or page.markers or not _is_writable(draft.workspace, path):
        return []
    draft.put(path, entries.without(page.text, [fact.span for fact in extra]))
    return [f"{path}: {draft.workspace.shown(fact.text)}" for fact in extra]


def _is_writable(workspace: Workspace, path: str) -> bool:
    """One page that cannot be changed does not hold up the rest."""
    try:
        refusals.check_writable(workspace, [path])
    except VaultError:
        return False
    return not any(
        workspace.guard.screen([workspace.worktree.committed(path)]).alarms(path, workspace.worktree.read(path) or b"")
    )


def _repeated(workspace: Workspace, pages: list[Page]) -> Iterator[list[_Sighting]]:
    """An observation about no entity is about its project."""
    groups = defaultdict(list)
    for page in (page for page in pages if page.type == "episode"):
        project = workspace.current_key(page.frontmatter.text("project"))
        for entry in entries.in_section(page, facts.OBSERVATIONS):
            entity = entry.about or project.rpartition("/")[2] or "General"
            known = workspace.catalog.names_like(entity)
            subject = known[0].path if known else names.loose(entity)
            groups[subject, facts.normal(entry.text), project].append(_Sighting(page.path, entry, entity, project))
    for _, sightings in sorted(groups.items()):
        if len({sighting.episode for sighting in sightings}) >= _EPISODES_TO_PROMOTE:
            yield sightings


def _promote(draft: Draft, sightings: list[_Sighting]) -> str | None:
    workspace = draft.workspace
    _, entry, entity, project = sightings[0]
    try:
        path = draft.created(entity) or entities.find(workspace, entity)
    except VaultError:
        return None  # which page is meant would be a guess
    if workspace.shown(entry.text) != entry.text or _was_said_before(draft, path, entity, entry.text):
        return None
    path = path or draft.create(entity, "entity")
    fact_id = facts.id_for(entry.text, project, {fact.id for fact in facts.facts_of(draft.page(path))})
    stated = [
        level for sighting in sightings if (level := confidence_of(sighting.entry.fields.get("confidence"))) is not None
    ]
    sources = dict.fromkeys(f"\n  - Seen in {entities.link_to(workspace, sighting.episode)}" for sighting in sightings)
    draft.add_line(
        path, facts.HEADING, facts.line(entry.text, max(stated, default=None), project, fact_id) + "".join(sources)
    )
    return f"{path}: {entry.text}"


def _was_said_before(draft: Draft, path: str | None, entity: str, text: str) -> bool:
    """A fact that the page has, or ever had. History is the record of what was forgotten, even by hand."""
    workspace = draft.workspace
    if path is None:
        return bool(workspace.index.history.former_paths(names.link_key(names.portable(entity))))
    page = draft.page(path)
    if page.retired or not _is_writable(workspace, path):
        return True
    versions = (Page(path, text) for text in {text for step in past.steps(workspace, path) for text in step[1:]})
    wanted = facts.normal(text)
    return any(
        wanted == facts.normal(fact.text) for version in chain([page], versions) for fact in facts.facts_of(version)
    )
