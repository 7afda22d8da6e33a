"""Combine a passage's scores: by words and by meaning, and its own, its neighbour's and its page's."""

from collections.abc import Collection, Mapping
from heapq import nlargest
from typing import NamedTuple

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
