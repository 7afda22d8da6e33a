"""`recall`: the best passages that fit a token budget, read from the disk at the last moment."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from vaultmem import validation
from vaultmem.errors import InvalidInputError
from vaultmem.index import analysis
from vaultmem.index.layout import PROPERTIES
from vaultmem.page import facts
from vaultmem.page.types import Card
from vaultmem.recall.lexical import Hit, Ranker, Scope
from vaultmem.recall.packing import pack
from vaultmem.recall.query import Query
from vaultmem.recall.scoring import Judged, Relevance
from vaultmem.results.recall import RecallResult
from vaultmem.state.usage import USE, VISIT
from vaultmem.store.review_status import Accepted
from vaultmem.store.source import Reader, checked_types, own_first
from vaultmem.store.store import Store
from vaultmem.triggers import matcher, prefilter

_JOURNAL_DAYS = 7
_WEAK = 0.2  # of the best score; below it a passage is padding
_ROUTINE_BONUS = 1.0


class Filters(NamedTuple):
    type: str | None = None
    entity: str | None = None
    min_confidence: float | str | None = None


def recall(
    store: Store,
    query: str,
    keywords: Sequence[str] | None,
    filters: Filters,
    budget: int,
    *,
    visit: bool = True,
) -> RecallResult:
    """Without `visit` it leaves no trace: for a person who only wants to see what an agent would get."""
    keywords = [validation.query(keyword) for keyword in ([keywords] if isinstance(keywords, str) else keywords or [])]
    query, budget = validation.query(query), validation.count(budget, "budget")
    entity = validation.query(filters.entity or "").removeprefix("[[").removesuffix("]]")
    least = facts.checked_level(filters.min_confidence)
    if not validation.query(" ".join([query, *keywords, entity])):
        raise InvalidInputError("The query is empty. Ask a question; `search` with no query lists recent pages.")
    store.index.update()
    routine = _routine(store, query)
    question = Query(query, [*keywords, entity, routine.title if routine else ""])
    scope = Scope(checked_types(store, filters.type), journals=_journals(store, question))
    limit = min(max(budget // 60, 30) * (5 if least or entity else 1), 2000)
    reader, aids = Reader(store), store.aids

    def rank() -> list[Hit]:
        ranker = Ranker(store.index.fulltext, question)
        meaning = aids.meaning(query)
        return own_first(store, scope, lambda within: ranker.passages(within, max(limit, aids.wanted), meaning))

    asked_for = routine.path if routine else None
    hits = [
        hit
        for hit in reader.verified(rank)
        if hit.page.path == asked_for or not reader.is_padding(hit.page.path, question)
    ]
    linked = store.catalog.linked_with(hits[0].page.path) if hits else []
    relevance, judged = Relevance(store, reader, entity, least, linked), []
    for hit in hits:
        bonus = question.exactness(f"{reader.text(hit)}\n{hit.page.path}")
        if _is_bare_frontmatter(reader, hit, question):
            hit, bonus = hit._replace(score=hit.score / 2), 0
        if found := relevance.judge(hit, bonus + _ROUTINE_BONUS * (hit.page.path == asked_for)):
            judged.append(found)
    judged = _best_first(reader, judged)
    judged = _reranked(store, reader, query or " ".join([*keywords, entity]), judged)
    result = pack(reader, Accepted(store), judged, linked, budget, aids.take_notes())
    shown = dict.fromkeys(passage.path for passage in result.passages)
    for path in shown:
        if not reader.listings[path].committed:
            store.revs.keep(reader.data[path])
    if visit:
        store.usage.add(VISIT, shown)
        if routine and routine.path in shown:
            store.usage.add(USE, [routine.id])
    return result


def _routine(store: Store, query: str) -> Card | None:
    near = prefilter.worth_matching([list(card) for card in store.catalog.cards()], query)
    return matcher.match(map(Card._make, near), query, str(store.working_folder())) if near else None


def _journals(store: Store, question: Query) -> list[str]:
    """Those of the last days, and of the dates that were asked about."""
    recent = store.catalog.journals_since(time.time() - _JOURNAL_DAYS * 86400)
    return recent + [path for date in question.dates for path in store.catalog.journals_of(date.iso())]


def _is_bare_frontmatter(reader: Reader, hit: Hit, question: Query) -> bool:
    """Being short, it would outrank the page's text when only the title matches."""
    if hit.page.chunks[hit.number].section != PROPERTIES or len(hit.page.chunks) == 1:
        return False
    asked = question.weights.keys() - analysis.all_terms(reader.listings[hit.page.path].title)
    return asked.isdisjoint(analysis.all_terms(reader.text(hit)))


def _best_first(reader: Reader, judged: list[Judged]) -> list[Judged]:
    judged = sorted(judged, key=lambda found: (reader.listings[found.hit.page.path].builtin, -found.hit.score))
    return [found for found in judged if found.hit.score >= _WEAK * judged[0].hit.score]


def _reranked(store: Store, reader: Reader, query: str, judged: list[Judged]) -> list[Judged]:
    top = judged[: store.aids.wanted]
    texts = []
    for hit, _ in top:
        path, chunk = hit.page.path, hit.page.chunks[hit.number]
        label = store.redact(f"{reader.listings[path].title} {chunk.section}".strip())
        texts.append(f"{label}\n{reader.shown(path)[chunk.start : chunk.end]}")
    if not top or (kept := store.aids.rerank(store.redact(query), texts)) is None:
        return judged
    found = [top[number]._replace(hit=top[number].hit._replace(score=score)) for number, score in kept]
    return sorted(found, key=lambda one: reader.listings[one.hit.page.path].builtin)
