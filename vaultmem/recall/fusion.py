"""Combine the scores by words and by meaning, and choose the best places in the index. No page is read yet."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple, TypeVar

from vaultmem.index.layout import PROPERTIES, Chunk
from vaultmem.index.text_search import IndexedPage
from vaultmem.index.vectors import NEAREST, Neighbours
from vaultmem.recall.lexical import PageKey, PassageKey

_PASSAGE_SHARE, _PAGE_SHARE, _NEIGHBOUR_SHARE = 0.75, 0.25, 0.45
_BEST_PASSAGE_SHARE = 0.5  # of a page's rank
_MEANING_SHARE = 0.45
_MIN_COSINE = 0.2


class Meaning(NamedTuple):
    """What an embedding model makes of the query."""

    cosines: Mapping[PassageKey, float]
    similarity: Mapping[PassageKey, float]  # 0 to 1
    median: float  # of all cosines
    missing: frozenset[PageKey]  # not all embedded yet
    sources: Collection[int]  # that have vectors

    def lacks(self, page: PageKey) -> bool:
        return page[0] not in self.sources or page in self.missing


class Fused(NamedTuple):
    parts: dict[PassageKey, dict[str, float]]  # of each match and its neighbours; only a match has the part "passage"
    passages: Mapping[PassageKey, float]  # each match's own score
    pages: dict[PageKey, float]  # each page's rank: its own score and its best passage's


def meaning_of(by_source: Mapping[int, Neighbours]) -> Meaning | None:
    """Scale the cosines of all sources together."""
    cosines: dict[PassageKey, float] = {}
    centred: dict[PassageKey, float] = {}
    for index, found in by_source.items():
        for (page, number), cosine in found.cosines.items():
            cosines[(index, page), number], centred[(index, page), number] = cosine, found.centred[page, number]
    if not cosines:
        return None
    if len(by_source) > 1:  # as many as one vault would give, or a small one's farthest would set the scale
        cosines = {place: cosines[place] for place in nlargest(NEAREST, cosines, key=cosines.__getitem__)}
        centred = {place: centred[place] for place in cosines}
    best = max(centred.values()) if max(cosines.values()) >= _MIN_COSINE else 0.0
    floor = min(max(min(centred.values()), 0), best - 0.05)
    similarity = {place: (value - floor) / (best - floor) for place, value in centred.items() if best and value > floor}
    missing = frozenset((index, page) for index, found in by_source.items() for page in found.missing)
    return Meaning(cosines, similarity, max(found.median for found in by_source.values()), missing, by_source.keys())


def fuse(
    passages: Mapping[PassageKey, float], pages: Mapping[PageKey, float], meaning: Meaning | None, min_cosine: float
) -> Fused:
    """`min_cosine` is what a passage needs that has no word of the query."""
    if meaning and meaning.similarity:
        passages, pages = _with_meaning(passages, pages, meaning, min_cosine)
    beside: dict[PassageKey, float] = dict.fromkeys(passages, 0.0)
    for (page, number), score in passages.items():
        for place in ((page, number - 1), (page, number + 1)) if number else ((page, 1),):
            if score > beside.get(place, 0):
                beside[place] = score
    parts = {
        place: ({"passage": _PASSAGE_SHARE * passages[place]} if place in passages else {})
        | {"neighbour": _PASSAGE_SHARE * _NEIGHBOUR_SHARE * score, "page": _PAGE_SHARE * pages.get(place[0], 0)}
        for place, score in beside.items()
    }
    best = _best_by_page(passages)
    ranks = {
        page: _BEST_PASSAGE_SHARE * best.get(page, 0) + (1 - _BEST_PASSAGE_SHARE) * pages.get(page, 0)
        for page in best.keys() | pages.keys()
    }
    return Fused(parts, passages, ranks)


def _best_by_page(scores: Mapping[PassageKey, float]) -> dict[PageKey, float]:
    best: dict[PageKey, float] = {}
    for (page, _), score in scores.items():
        best[page] = max(score, best.get(page, 0))
    return best


def _with_meaning(
    passages: Mapping[PassageKey, float], pages: Mapping[PageKey, float], meaning: Meaning, min_cosine: float
) -> tuple[dict[PassageKey, float], dict[PageKey, float]]:
    """Mix by score, which did better than by rank. A page that is not all embedded yet keeps its words' score."""
    nearest = _best_by_page(meaning.similarity)

    def mixed(page: PageKey, words: float, similarity: float) -> float:
        return max((1 - _MEANING_SHARE) * words + _MEANING_SHARE * similarity, words * meaning.lacks(page))

    near = {at for at in meaning.similarity if meaning.cosines[at] >= min_cosine}
    places = passages.keys() | near
    own = {at: mixed(at[0], passages.get(at, 0), meaning.similarity.get(at, 0)) for at in places}
    whole = {page: mixed(page, pages.get(page, 0), nearest.get(page, 0)) for page in {*pages, *(at[0] for at in own)}}
    best, best_page = max(own.values(), default=0) or 1, max(whole.values(), default=0) or 1
    return {at: score / best for at, score in own.items()}, {page: score / best_page for page, score in whole.items()}


# Choose the best places in the index, as passages, pages or memories. No page is read yet.


LEADING_PAGES = 5  # whose best passages come before all others

_MIN_SHARE = 0.15  # of the best score

_Key = TypeVar("_Key", PageKey, PassageKey)
Lookup = Callable[[PageKey], IndexedPage | None]


class Hit(NamedTuple):
    place: PassageKey
    page: IndexedPage
    parts: dict[str, float]
    page_rank: float = 0.0

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def passages(fused: Fused, indexed: Lookup, limit: int) -> list[Hit]:
    """Return the best passages, and the best one of each leading page."""
    scores = {place: sum(own.values()) for place, own in fused.parts.items()}
    least = _MIN_SHARE * max(scores.values(), default=0)
    leading = set(_ranked(fused.pages)[:LEADING_PAGES])
    hits: list[Hit] = []
    for place in _ranked(scores):
        if scores[place] < least:
            break
        is_wanted = len(hits) < limit or place[0] in leading
        if is_wanted and (page := indexed(place[0])) and _is_match_or_context(page.chunks, place, fused.parts):
            hits.append(Hit(place, page, fused.parts[place], fused.pages[place[0]]))
            leading.discard(place[0])
    return hits


def pages(fused: Fused, indexed: Lookup, limit: int) -> list[Hit]:
    best = _ranked(fused.pages)[:limit]
    return [Hit((key, 0), page, {"page": fused.pages[key]}) for key in best if (page := indexed(key))]


def memories(fused: Fused, indexed: Lookup, limit: int) -> list[Hit]:
    """Return the best pages, each by its best passage, and the best facts, each on its own."""
    places: dict[PageKey, list[PassageKey]] = {}
    for place in _ranked(fused.passages):
        places.setdefault(place[0], []).append(place)
    # A fact may be the best passage on a page that says little else of the query.
    keys = dict.fromkeys([*_ranked(fused.pages)[: limit // 2], *[*places][: limit // 2]])
    hits = [
        hit for key in keys if (page := indexed(key)) for hit in _memories_of(key, page, places.get(key, []), fused)
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def _memories_of(key: PageKey, page: IndexedPage, places: Sequence[PassageKey], fused: Fused) -> Iterator[Hit]:
    matches = [(place, page.chunks[place[1]]) for place in places if place[1] < len(page.chunks)]
    yield from (Hit(place, page, {"fact": fused.passages[place]}) for place, chunk in matches if chunk.is_entry)
    prose = [(chunk.section == PROPERTIES, place) for place, chunk in matches if not chunk.is_entry]
    if prose:
        yield Hit(min(prose, key=lambda pair: pair[0])[1], page, {"page": fused.pages[key]})


def _ranked(scores: Mapping[_Key, float]) -> list[_Key]:
    return sorted(scores, key=lambda key: (-scores[key], key))


def _is_match_or_context(
    chunks: Sequence[Chunk], place: PassageKey, parts: Mapping[PassageKey, Mapping[str, float]]
) -> bool:
    """Whether the passage matches, or adjoins a match in its own section."""
    page, number = place
    return number < len(chunks) and any(
        "passage" in parts.get((page, other), ())
        and other < len(chunks)
        and chunks[other].section == chunks[number].section
        for other in (number, number - 1, number + 1)
    )
