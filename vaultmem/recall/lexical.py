"""Score pages and passages for a question."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tantivy import Occur, Schema, Searcher
from tantivy import Query as TermQuery

from vaultmem.index import analysis
from vaultmem.index.fulltext import PAGES, PASSAGES, FullText
from vaultmem.index.layout import Chunk
from vaultmem.index.schema import BUILTIN
from vaultmem.page.types import JOURNAL
from vaultmem.recall.expansion import Vocabulary
from vaultmem.recall.query import Query

_PASSAGE_SHARE, _PAGE_SHARE, _NEIGHBOUR_SHARE = 0.75, 0.25, 0.45
_MEANING_SHARE, _PAGE_MEANING_SHARE, _NEIGHBOUR_SHARE_WITH_MEANING = 0.4, 0.35, 0.3
_TITLE_BOOST = 0.5
_WEAK = 0.15  # of the best score

Place = tuple[int, int]  # a page's number and a passage's


class Scope(NamedTuple):
    """Which pages may match. Unless `types` asks for journals, only those in `journals` do."""

    types: Sequence[str] = ()
    tag: str = ""
    journals: Sequence[str] = ()
    builtins: bool = True


class Meaning(NamedTuple):
    """What an embedding model makes of the question."""

    nearness: Mapping[Place, float]  # 0 to 1
    near_enough: frozenset[Place]  # to be shown without a word of the question
    embedded: frozenset[int]  # pages


class IndexedPage:
    def __init__(self, path: str, rev: str, layout: str) -> None:
        self.path, self.rev, self._layout = path, rev, layout

    @cached_property
    def chunks(self) -> list[Chunk]:
        return list(map(Chunk._make, json.loads(self._layout)))


class Hit(NamedTuple):
    page: IndexedPage
    number: int  # of the passage; 0 in a search for pages
    score: float


class Ranker:
    """For one question, on the index as it is now."""

    def __init__(self, index: FullText, question: Query) -> None:
        self._pages, self._passages = index.searchers()
        vocabulary = Vocabulary(self._passages)
        self.weights = vocabulary.weights(question)
        self._phrases = {
            terms: weight for terms, weight in question.phrases().items() if all(map(vocabulary.count, terms))
        }

    def pages(self, scope: Scope, limit: int) -> list[Hit]:
        found = self._scores(PAGES, scope, limit, {"text": 1.0, "title": _TITLE_BOOST})
        return [Hit(_page_at(self._pages, address), 0, score) for score, address in found[:limit]]

    def passages(self, scope: Scope, limit: int, meaning: Meaning | None = None) -> list[Hit]:
        """A passage counts for its own words, its page's, and its best neighbour's."""
        found = self._scores(PASSAGES, scope, 3 * limit, {"text": 1.0})
        addresses = [address for _, address in found]
        places = zip(
            _numbers(self._passages, "page", addresses), _numbers(self._passages, "number", addresses), strict=True
        )
        own = {place: score for place, (score, _) in zip(places, found, strict=True)}
        found = self._scores(PAGES, scope, limit, {"text": 1.0, "title": _TITLE_BOOST}, phrases=False)
        numbers = _numbers(self._pages, "page", [address for _, address in found])
        whole = {page: score for page, (score, _) in zip(numbers, found, strict=True)}
        where = {page: address for page, (_, address) in zip(numbers, found, strict=True)}
        if meaning:
            own, whole = _fused(own, whole, self._within(scope, meaning))
        scores = _in_context(own, whole, _NEIGHBOUR_SHARE_WITH_MEANING if meaning else _NEIGHBOUR_SHARE)
        best = max(scores.values(), default=0)
        hits: list[Hit] = []
        known: dict[int, IndexedPage | None] = {}
        for page, number in sorted(scores, key=lambda place: (-scores[place], place)):
            if len(hits) == limit or scores[page, number] < _WEAK * best:
                break
            if page not in known:
                address = where.get(page) or next((at for _, at in self._with_numbers([page])), None)
                known[page] = address and _page_at(self._pages, address)
            indexed = known[page]
            if indexed and number < len(indexed.chunks) and _is_shown(indexed, (page, number), own):
                hits.append(Hit(indexed, number, scores[page, number]))
        return hits

    def _with_numbers(self, pages: list[int], *also: tuple[Occur, TermQuery]) -> list[tuple[float, Any]]:
        named = TermQuery.boolean_query(
            [(Occur.Should, TermQuery.term_query(PAGES, "page", page, "basic")) for page in pages]
        )
        return self._pages.search(
            TermQuery.boolean_query([(Occur.Must, named), *also]), len(pages) + 1, count=False
        ).hits

    def _within(self, scope: Scope, meaning: Meaning) -> Meaning:
        found = self._with_numbers(list({page for page, _ in meaning.nearness}), *self._filters(PAGES, scope))
        allowed = set(_numbers(self._pages, "page", [address for _, address in found]))
        return meaning._replace(
            nearness={place: near for place, near in meaning.nearness.items() if place[0] in allowed}
        )

    def _scores(
        self, schema: Schema, scope: Scope, limit: int, fields: dict[str, float], *, phrases: bool = True
    ) -> list[tuple[float, Any]]:
        """Best first, as shares of the highest. Tantivy skips weak matches only in a union of bare terms of one
        kind, so phrases are searched apart and added."""
        searcher, filters = (self._pages if schema is PAGES else self._passages), self._filters(schema, scope)
        scores: dict[tuple[int, int], tuple[float, Any]] = {}
        for group in ({(term,): weight for term, weight in self.weights.items()}, self._phrases if phrases else {}):
            options = [
                (Occur.Should, TermQuery.boost_query(_phrase(schema, name, terms), boost * weight))
                for name, boost in fields.items()
                for terms, weight in group.items()
            ]
            query = TermQuery.boolean_query(options)
            query = TermQuery.boolean_query([(Occur.Must, query), *filters]) if filters else query
            for score, address in searcher.search(query, limit, count=False).hits if options else ():
                key = address.segment_ord, address.doc
                scores[key] = score + scores.get(key, (0,))[0], address
        ranked = sorted(scores.values(), key=lambda found: -found[0])
        return [(score / (ranked[0][0] or 1), address) for score, address in ranked]

    def _filters(self, schema: Schema, scope: Scope) -> list[tuple[Occur, TermQuery]]:
        clauses = [
            (Occur.Must, TermQuery.const_score_query(TermQuery.term_set_query(schema, name, list(values)), 0))
            for name, values in (("type", scope.types), ("tag", [scope.tag] * bool(scope.tag)))
            if values
        ]
        if not scope.builtins:
            clauses.append((Occur.MustNot, TermQuery.term_query(schema, "type", BUILTIN, "basic")))
        if not scope.types and self._pages.doc_freq("type", JOURNAL):
            journals = [(Occur.Must, TermQuery.term_query(schema, "type", JOURNAL, "basic"))]
            if scope.journals:
                journals.append((Occur.MustNot, TermQuery.term_set_query(schema, "path", list(scope.journals))))
            clauses.append((Occur.MustNot, TermQuery.boolean_query(journals)))
        return clauses


def _fused(
    own: dict[Place, float], whole: dict[int, float], meaning: Meaning
) -> tuple[dict[Place, float], dict[int, float]]:
    """By score, which did better than by rank. A page that is not embedded yet keeps the score of its words."""
    nearest: dict[int, float] = {}
    for (page, _), near in meaning.nearness.items():
        nearest[page] = max(near, nearest.get(page, 0))

    def mixed(page: int, words: float, near: float, share: float) -> float:
        return (1 - share) * words + share * near if page in meaning.embedded else words

    places = own.keys() | (meaning.near_enough & meaning.nearness.keys())
    own = {at: mixed(at[0], own.get(at, 0), meaning.nearness.get(at, 0), _MEANING_SHARE) for at in places}
    whole = {page: mixed(page, whole.get(page, 0), nearest.get(page, 0), _PAGE_MEANING_SHARE) for page, _ in places}
    best, best_page = max(own.values(), default=0) or 1, max(whole.values(), default=0) or 1
    return {at: score / best for at, score in own.items()}, {page: score / best_page for page, score in whole.items()}


def _in_context(own: dict[Place, float], whole: dict[int, float], share: float) -> dict[Place, float]:
    beside: dict[Place, float] = dict.fromkeys(own, 0.0)
    for (page, number), score in own.items():
        for place in ((page, number - 1), (page, number + 1)) if number else ((page, 1),):
            if score > beside.get(place, 0):
                beside[place] = score
    return {
        place: _PASSAGE_SHARE * (own.get(place, 0) + share * near) + _PAGE_SHARE * whole.get(place[0], 0)
        for place, near in beside.items()
    }


def _is_shown(indexed: IndexedPage, place: Place, own: dict[Place, float]) -> bool:
    """A passage without a word of the query is context only within the same section."""
    page, number = place
    return place in own or any(
        (page, other) in own
        and other < len(indexed.chunks)
        and indexed.chunks[other].section == indexed.chunks[number].section
        for other in (number - 1, number + 1)
    )


def pages_with_phrase(index: FullText, phrases: Sequence[str], limit: int) -> list[str]:
    searcher = index.pages.searcher()
    options = [(Occur.Should, _phrase(PAGES, "text", terms)) for terms in map(analysis.phrase_terms, phrases) if terms]
    hits = searcher.search(TermQuery.boolean_query(options), limit, count=False).hits
    return [str(searcher.doc(address).get_first("path")) for _, address in hits]


def _numbers(searcher: Searcher, name: str, addresses: list[Any]) -> list[int]:
    return [int(value or 0) for value in searcher.fast_field_values(name, addresses)] if addresses else []


def _page_at(searcher: Searcher, address: Any) -> IndexedPage:
    document = searcher.doc(address)
    rev, _, layout = bytes(document.get_first("layout") or b"").decode().partition(" ")
    return IndexedPage(str(document.get_first("path")), rev, layout)


def _phrase(schema: Schema, name: str, terms: Sequence[str]) -> TermQuery:
    if len(terms) == 1:
        return TermQuery.term_query(schema, name, terms[0], "freq")
    return TermQuery.phrase_query(schema, name, list(terms))
