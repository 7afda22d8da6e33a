"""Choose the best places in the index, as passages, pages or memories. No page is read yet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from vaultmem.index.layout import PROPERTIES, Chunk
from vaultmem.index.text_search import IndexedPage
from vaultmem.recall.fusion import Fused
from vaultmem.recall.lexical import PageKey, PassageKey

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
