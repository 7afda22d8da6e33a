"""`forget`: a fact loses its line; a page is archived, or deleted."""

from vaultmem.errors import InvalidInputError, VaultError
from vaultmem.memory import entities, observations
from vaultmem.memory.draft import Draft
from vaultmem.memory.remembering import find_fact, identity, without_rivals
from vaultmem.memory.results import Forgotten
from vaultmem.ops import lookup
from vaultmem.page import entries, facts, properties
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.replies import listed
from vaultmem.sync import forgotten


def forget(draft: Draft, reference: str, fact_id: str | None, hard: bool, agent: str) -> Forgotten:
    workspace = draft.workspace
    if fact_id is not None and not fact_id.strip():
        raise InvalidInputError(
            "`fact` is empty, so nothing was removed. Give a fact's ^id; `inspect` lists them. "
            "For the whole page, leave `fact` out, or `edit` its status to archived."
        )
    try:
        path = lookup.require_page(workspace, reference)
    except VaultError:
        name = entities.checked_name(reference)
        if found := entities.find(workspace, name):
            path = found
        elif fact_id is None and workspace.catalog.observing([name]):  # only ever observed, so it has no page
            path = draft.create(name, "entity")
        else:
            raise
    page = draft.page(path)
    body = ""
    if fact_id is not None:
        fact = find_fact(page, fact_id)
        hints = _drop_fact(draft, page, fact)
        body = forgotten.note(fact.id, path)
        hints += observations.drop(draft, page, fact.text)
        outcome, summary = "removed", f"Forget the fact {fact.id} about {page.name}"
    elif hard:
        hints = observations.drop(draft, page, None)
        if links := [source for source in workspace.catalog.backlinks(path) if page.name in draft.page(source).text]:
            hints.append(f"These still link to it: {listed(links, 5)}.")
        draft.put(path, None)
        outcome, summary = "deleted", f"Delete {page.name}"
    else:
        draft.put(path, properties.set_keys(page.text, {"status": "archived"}))
        outcome, summary, hints = "archived", f"Archive {page.name}", []
    return Forgotten(path=path, outcome=outcome, commit=draft.commit(summary, agent, body=body), hints=hints)


def _drop_fact(draft: Draft, page: Page, fact: Entry) -> list[str]:
    """With its duplicates and any conflicting version, or recall would still find it. Names what else goes."""
    page = without_rivals(page, fact.id)
    same = identity(draft.workspace, fact.text, fact.project)
    dropped = [
        found
        for found in facts.facts_of(page)
        if found.id == fact.id or identity(draft.workspace, found.text, found.project) == same
    ]
    draft.put(page.path, entries.without(page.text, [found.span for found in dropped]))
    added = entries.one_line(" ".join(found.remark + page.text[found.lead.end : found.span.end] for found in dropped))
    return [f"Removed with it: {draft.workspace.shown(added)}"] if added else []
