"""`recall` and `search`: check the arguments, run the pipeline, and shape its result."""

import time
from collections.abc import Sequence

from vaultmem import validation
from vaultmem.base import tokens
from vaultmem.base.times import date_of, today
from vaultmem.context import successors
from vaultmem.context.suggestion import entry_key
from vaultmem.errors import InvalidInputError
from vaultmem.index.catalog import PageFilter
from vaultmem.recall.packing import Excerpt
from vaultmem.recall.pipeline import Retrieval, retrieve
from vaultmem.recall.policy import RECALL, SEARCH, Request
from vaultmem.recall.snippets import has_any, snippet
from vaultmem.recall.source import SourcePage
from vaultmem.replies.recall import RECALL_NOTICE, recall_text
from vaultmem.results.recall import Code, Passage, RecallResult, SearchHit, SearchResult
from vaultmem.state import deliveries
from vaultmem.state.counts import USE, VISIT
from vaultmem.state.session_log import SessionLog, page_key
from vaultmem.store import sources
from vaultmem.store.source import StoreSource
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.text import fields
from vaultmem.text.types import FOLDERS, KINDS

_MAX_RELATED, _MAX_NEAREST = 5, 3
_UNSURE = "Probably nothing relevant is stored, so only the nearest passages are shown."
_MAX_RESULTS = 100_000


def recall(
    vaults: Vaults,
    query: str,
    keywords: Sequence[str] | None = None,
    page_type: str | None = None,
    entity: str | None = None,
    min_confidence: float | str | None = None,
    budget: int = 2000,
    as_of: object = None,
) -> RecallResult:
    keywords = [validation.query(keyword) for keyword in validation.texts(keywords)]
    query, budget = validation.query(query), validation.count(budget, "budget")
    entity = validation.query(entity or "").removeprefix("[[").removesuffix("]]")
    least = validation.confidence(min_confidence) or 0.0
    moment = validation.as_of(as_of) or float("inf")
    if not validation.query(" ".join([query, *keywords, entity])):
        raise InvalidInputError("The query is empty. Ask a question; `search` with no query lists recent pages.")
    project, caller = vaults.project.key if vaults.project else "", vaults.caller
    request = Request(query, keywords, entity, _types(vaults, page_type), project=project, folder=caller.folder)
    policy = RECALL._replace(
        candidates=min(max(budget // 60, 30) * (5 if least or entity else 1), 2000),
        min_confidence=least,
        budget=tokens.safe(budget) - tokens.count(f"{RECALL_NOTICE}\n\n"),
    )
    is_past, checkout = moment <= time.time(), vaults.checkout()
    own = sources.of_past(vaults, checkout, moment) if is_past else sources.of_vaults(vaults, checkout)
    searched = [*own, *([] if is_past else sources.of_docs(vaults))]
    request = request._replace(moment=moment - 1) if is_past else request
    found = retrieve(searched, request, policy, own[0].store.reranker if own else None)
    notes = [*vaults.warnings, *_failures(vaults, found)]
    notes += [_UNSURE] if found.is_shortened else []
    notes += [source.prefix + note for source in searched for note in successors.notes(source.catalog, query)]
    notes += [_past_note([source.store for source in own], moment)] if is_past and own else []
    result = _within(tokens.safe(budget), found, notes)
    if not is_past:
        _record(vaults, own, found, found.excerpts[: len(result.passages)])
    return result


def _failures(vaults: Vaults, found: Retrieval) -> list[str]:
    """Return what went wrong in the optional stages, each thing once for as long as the vault stays open."""
    reported = vaults.stores[0].reported if vaults.stores else set()
    notes = [note for stage, note in found.failures.items() if stage not in reported]
    reported.update(found.failures)
    unknown = f"Your project is unknown, so other projects are not marked. {vaults.project_fault}"
    return [unknown, *notes] if vaults.project_fault else notes


def _record(vaults: Vaults, own: list[StoreSource], found: Retrieval, given: list[Excerpt]) -> None:
    """Keep the revs that were handed out, and note what the caller has now seen."""
    caller, pages = vaults.caller, dict.fromkeys(excerpt.page for excerpt in given)
    if caller.context:
        keys = [entry_key(one) for excerpt in given for one in excerpt.candidates]
        SessionLog(vaults.state.folder, caller.context).mark_shown([*keys, *(page_key(one.address) for one in pages)])
    if caller.counts_visits:
        items = [
            (
                one.page.address,
                deliveries.keys_of(one.page.text, *one.spans),
                f"it asked, and this scored {one.score:.2f}",
            )
            for one in given
        ]
        deliveries.record(
            vaults.state.folder, caller.agent, vaults.project.key if vaults.project else "", "recall", items
        )
    for source in own:
        source.keep_revs(shown := [page for page in pages if page.source is source])
        if caller.counts_visits and shown:
            source.store.state.counts.add(VISIT, [page.path for page in shown])
            if found.routine and any(page.address == found.routine.page.address for page in shown):
                source.store.state.counts.add(USE, [found.routine.card.id])


def _past_note(stores: list[Store], moment: float) -> str:
    if (first := min(store.index.history.first_time() for store in stores)) >= moment:
        return f"The vault's history begins later, on {date_of(first)}."
    return f"This is the vault as of {date_of(moment - 1)}. It may have changed since."


def _within(limit: int, found: Retrieval, notes: list[str]) -> RecallResult:
    """Count the reply as it will be laid out, and drop from its end until it fits."""
    passages = [_passage(excerpt) for excerpt in found.excerpts]
    shown = {passage.address for passage in passages}
    others = dict.fromkeys([*(candidate.page.address for candidate in found.ranked or found.nearest), *found.linked])
    related = [path for path in others if path not in shown][: _MAX_RELATED if found.is_sure else _MAX_NEAREST]
    if (size := tokens.count(recall_text(passages, related, notes))) > limit:
        while (size := tokens.count(recall_text(passages, [], notes))) > limit and passages:
            passages.pop()
        while related and size + tokens.count(f"\n\n{recall_text([], related, [])}") + 1 > limit:
            related.pop()
        size = tokens.count(recall_text(passages, related, notes)) if related else size
    return RecallResult(passages=passages, related=related, tokens=size, matches=len(found.ranked), notes=notes)


def _passage(excerpt: Excerpt) -> Passage:
    page, found = excerpt.page, excerpt.code
    return Passage(
        vault=page.source.name,
        address=page.address,
        path=page.path,
        title=page.listing.title,
        section=excerpt.section,
        line=page.text.count("\n", 0, min(excerpt.spans)[0]) + 1,
        rev=page.rev,
        date=excerpt.date,
        text=excerpt.text(),
        score=round(excerpt.score, 4),
        conflict=excerpt.conflict,
        other_project=excerpt.other_project,
        unreviewed=excerpt.unreviewed,
        project=excerpt.project,
        code=found and Code(state=found.state, now=found.now or None, note=page.redact(found.note)),
    )


def search(vaults: Vaults, query: str | None, page_type: str | None, limit: int, within: PageFilter) -> SearchResult:
    query, limit = validation.query(query or ""), min(validation.count(limit, "limit"), _MAX_RESULTS)
    request = Request(query, types=_types(vaults, page_type), within=within)
    # Only letter-for-letter matches can lift a page from below the limit.
    spare = 0 if not query or query.replace(" ", "").isalnum() else 10
    searched = [*sources.of_vaults(vaults), *sources.of_docs(vaults)]
    found = retrieve(searched, request, SEARCH._replace(candidates=limit + spare, results=limit))
    return SearchResult(results=[_hit(one.page, found.terms) for one in found.kept], notes=vaults.warnings)


def _snippet(page: SourcePage, terms: list[str]) -> str:
    """An expired fact is left out, unless only it matches. Then it is labelled."""
    text, is_entry = page.redacted, page.listing.type == "entity"
    if fields.UNTIL.search(text):
        from vaultmem.text import entries, facts  # loads the parsers
        from vaultmem.text.model import Page

        expired = facts.expired(whole := Page(page.path, text), today())
        text = entries.without(text, [fact.span for fact in expired])
        for fact in () if has_any(text[page.listing.body :], terms) else expired:
            if has_any(own := facts.text_of(whole, fact), terms):
                return f"Expired on {facts.until(whole, fact)}: {snippet(page.as_given(own, is_entry=True), terms)}"
    return snippet(page.as_given(text[page.listing.body :].strip() or text.strip("-\n "), is_entry=is_entry), terms)


def _hit(page: SourcePage, terms: list[str]) -> SearchHit:
    return SearchHit(
        vault=page.source.name,
        address=page.address,
        path=page.path,
        title=page.listing.title,
        type=page.listing.type,
        date=date_of(page.listing.changed),
        snippet=_snippet(page, terms),
        unreviewed=page.source.is_unreviewed(page),
    )


def _types(vaults: Vaults, page_type: str | None) -> tuple[str, ...]:
    """Return the types that a filter stands for. An unknown one is refused, or it would look like an empty memory."""
    wanted = validation.query(page_type or "").casefold()
    if not wanted:
        return ()
    known = [*dict.fromkeys([*KINDS, *FOLDERS, *(name for store in vaults.stores for name in store.settings().types)])]
    searched = [*sources.of_vaults(vaults), *sources.of_docs(vaults)]
    if wanted not in known and not any(source.catalog.has_type(wanted) for source in searched):
        raise InvalidInputError(f"No page has the type {wanted[:60]!r}. The types are: {', '.join(known)}.")
    return wanted, *KINDS.get(wanted, ())
