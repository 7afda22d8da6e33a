"""`recall` and `search`: check the arguments, run the pipeline, and shape its result."""

import time
from collections.abc import Sequence

from vaultmem import validation
from vaultmem.base import tokens
from vaultmem.base.times import date_of
from vaultmem.errors import ConfigError, InvalidInputError
from vaultmem.index.catalog import PageFilter
from vaultmem.ops import showing, successors
from vaultmem.ops.suggestion import entry_key
from vaultmem.page.types import FOLDERS, KINDS
from vaultmem.recall.packing import Excerpt
from vaultmem.recall.pipeline import Retrieval, retrieve
from vaultmem.recall.policy import RECALL, SEARCH, Request
from vaultmem.recall.snippets import snippet
from vaultmem.replies.recall import RECALL_NOTICE, recall_text
from vaultmem.results.recall import Code, Passage, RecallResult, SearchHit, SearchResult
from vaultmem.settings.caller import Caller
from vaultmem.state.counts import USE, VISIT
from vaultmem.state.session_log import SessionLog, page_key
from vaultmem.store import code
from vaultmem.store.past_source import PastSource
from vaultmem.store.source import StoreSource
from vaultmem.store.store import Store

_MAX_RELATED, _MAX_NEAREST = 5, 3
_UNSURE = "Probably nothing relevant is stored, so only the nearest passages are shown."
_MAX_RESULTS = 100_000


def recall(
    store: Store,
    caller: Caller,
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
    try:
        project, failures = store.project_key(caller), {}
    except ConfigError as error:
        project, failures = "", {"project": f"Your project is unknown, so other projects are not marked. {error}"}
    request = Request(query, keywords, entity, _types(store, page_type), project=project, folder=caller.folder)
    policy = RECALL._replace(
        candidates=min(max(budget // 60, 30) * (5 if least or entity else 1), 2000),
        min_confidence=least,
        budget=tokens.safe(budget) - tokens.count(f"{RECALL_NOTICE}\n\n"),
    )
    if is_past := moment <= time.time():
        source: StoreSource = PastSource(store, code.checkout_of(store, caller), moment)
        request = request._replace(moment=moment - 1)
    else:
        source = StoreSource(store, code.checkout_of(store, caller))
    found = retrieve([source], request, policy, store.reranker)
    notes = [note for stage, note in (failures | found.failures).items() if stage not in store.reported]
    store.reported.update(found.failures)
    notes += [_UNSURE] if found.is_shortened else []
    notes += successors.notes(source.catalog, query)
    notes += [_past_note(store, moment)] if is_past else []
    result = _within(tokens.safe(budget), found, notes)
    pages = dict.fromkeys(excerpt.page for excerpt in found.excerpts[: len(result.passages)])
    if is_past:
        return result
    source.keep_revs(pages)
    if caller.context:
        given = [one for excerpt in found.excerpts[: len(result.passages)] for one in excerpt.candidates]
        keys = [*map(entry_key, given), *(page_key(page.path) for page in pages)]
        showing.mark(SessionLog(store.state.folder, caller.context), keys)
    if caller.counts_visits:
        store.state.counts.add(VISIT, [page.path for page in pages])
        if found.routine and any(page.path == found.routine.page.path for page in pages):
            store.state.counts.add(USE, [found.routine.card.id])
    return result


def _past_note(store: Store, moment: float) -> str:
    if (first := store.index.history.first_time()) >= moment:
        return f"The vault's history begins later, on {date_of(first)}."
    return f"This is the vault as of {date_of(moment - 1)}. It may have changed since."


def _within(limit: int, found: Retrieval, notes: list[str]) -> RecallResult:
    """Count the reply as it will be laid out, and drop from its end until it fits."""
    passages = [_passage(excerpt) for excerpt in found.excerpts]
    shown = {passage.path for passage in passages}
    others = dict.fromkeys([*(candidate.page.path for candidate in found.ranked or found.nearest), *found.linked])
    related = [path for path in others if path not in shown][: _MAX_RELATED if found.is_sure else _MAX_NEAREST]
    while (size := tokens.count(recall_text(passages, [], notes))) > limit and passages:
        passages.pop()
    while related and size + tokens.count(f"\n\n{recall_text([], related, [])}") + 1 > limit:
        related.pop()
    size = tokens.count(recall_text(passages, related, notes)) if related else size
    return RecallResult(passages=passages, related=related, tokens=size, matches=len(found.ranked), notes=notes)


def _passage(excerpt: Excerpt) -> Passage:
    page, found = excerpt.page, excerpt.code
    return Passage(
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


def search(store: Store, query: str | None, page_type: str | None, limit: int, within: PageFilter) -> SearchResult:
    query, limit = validation.query(query or ""), min(validation.count(limit, "limit"), _MAX_RESULTS)
    request = Request(query, types=_types(store, page_type), within=within)
    # Only letter-for-letter matches can lift a page from below the limit.
    spare = 0 if not query or query.replace(" ", "").isalnum() else 10
    found = retrieve([StoreSource(store)], request, SEARCH._replace(candidates=limit + spare, results=limit))
    return SearchResult(
        results=[
            SearchHit(
                path=page.path,
                title=page.listing.title,
                type=page.listing.type,
                date=date_of(page.listing.changed),
                snippet=snippet(page.redacted[page.listing.body :].strip() or page.redacted.strip("-\n "), found.terms),
                unreviewed=page.source.is_unreviewed(page),
            )
            for page in (candidate.page for candidate in found.kept)
        ]
    )


def _types(store: Store, page_type: str | None) -> tuple[str, ...]:
    """Return the types that a filter stands for. An unknown one is refused, or it would look like an empty memory."""
    wanted = validation.query(page_type or "").casefold()
    known = [*KINDS, *FOLDERS, *store.settings().types]
    if wanted and wanted not in known and not store.catalog.has_type(wanted):
        raise InvalidInputError(f"No page has the type {wanted[:60]!r}. The types are: {', '.join(known)}.")
    return (wanted, *KINDS.get(wanted, ())) if wanted else ()
