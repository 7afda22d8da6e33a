"""Combine a passage's scores: by words and by meaning, and its own, its neighbour's and its page's."""

from collections.abc import Mapping
from typing import NamedTuple

from vaultmem.index.vectors import Neighbours
from vaultmem.recall.lexical import PageKey, Place

_PASSAGE_SHARE, _PAGE_SHARE, _NEIGHBOUR_SHARE = 0.75, 0.25, 0.45
_MEANING_SHARE, _PAGE_MEANING_SHARE, _NEIGHBOUR_SHARE_WITH_MEANING = 0.4, 0.35, 0.3
_MIN_COSINE = 0.2
_SMALL_VAULT = 20  # passages; the median of fewer says nothing


class Meaning(NamedTuple):
    """What an embedding model makes of the query."""

    similarity: Mapping[Place, float]  # 0 to 1
    near_enough: frozenset[Place]  # to be shown without a word of the query
    embedded: frozenset[PageKey]


def meaning_of(by_source: Mapping[int, Neighbours]) -> Meaning | None:
    """Scale the cosines of all sources together. Returns None if nothing is near the query."""
    cosines = {
        ((index, page), number): cosine
        for index, found in by_source.items()
        for (page, number), cosine in found.cosines.items()
    }
    if not cosines or (best := max(cosines.values())) < _MIN_COSINE:
        return None
    median = max(found.median for found in by_source.values())
    floor = max(median, min(cosines.values())) if len(cosines) >= _SMALL_VAULT else min(median, _MIN_COSINE)
    floor = min(floor, best - 0.05)
    similarity = {place: (cosine - floor) / (best - floor) for place, cosine in cosines.items() if cosine > floor}
    embedded = frozenset((index, page) for index, found in by_source.items() for page in found.embedded)
    return Meaning(similarity, frozenset(place for place in similarity if cosines[place] >= _MIN_COSINE), embedded)


def fuse(
    passages: Mapping[Place, float], pages: Mapping[PageKey, float], meaning: Meaning | None, *, neighbours: bool
) -> dict[Place, dict[str, float]]:
    """Return the parts of the score of each match and of its neighbours. Only a match has the part "passage"."""
    if meaning:
        passages, pages = _with_meaning(passages, pages, meaning)
    share = _NEIGHBOUR_SHARE_WITH_MEANING if meaning else _NEIGHBOUR_SHARE
    beside: dict[Place, float] = dict.fromkeys(passages, 0.0)
    for (page, number), score in passages.items() if neighbours else ():
        for place in ((page, number - 1), (page, number + 1)) if number else ((page, 1),):
            if score > beside.get(place, 0):
                beside[place] = score
    return {
        place: ({"passage": _PASSAGE_SHARE * passages[place]} if place in passages else {})
        | {"neighbour": _PASSAGE_SHARE * share * score, "page": _PAGE_SHARE * pages.get(place[0], 0)}
        for place, score in beside.items()
    }


def _with_meaning(
    passages: Mapping[Place, float], pages: Mapping[PageKey, float], meaning: Meaning
) -> tuple[dict[Place, float], dict[PageKey, float]]:
    """Mix by score, which did better than by rank. A page that is not embedded yet keeps the score of its words."""
    nearest: dict[PageKey, float] = {}
    for (page, _), similarity in meaning.similarity.items():
        nearest[page] = max(similarity, nearest.get(page, 0))

    def mixed(page: PageKey, words: float, similarity: float, share: float) -> float:
        return (1 - share) * words + share * similarity if page in meaning.embedded else words

    places = passages.keys() | (meaning.near_enough & meaning.similarity.keys())
    own = {at: mixed(at[0], passages.get(at, 0), meaning.similarity.get(at, 0), _MEANING_SHARE) for at in places}
    whole = {page: mixed(page, pages.get(page, 0), nearest.get(page, 0), _PAGE_MEANING_SHARE) for page, _ in places}
    best, best_page = max(own.values(), default=0) or 1, max(whole.values(), default=0) or 1
    return {at: score / best for at, score in own.items()}, {page: score / best_page for page, score in whole.items()}
