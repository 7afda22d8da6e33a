"""Rerank candidates by what the index does not know: exact matches, the caller's project, confidence, age and use."""

import math
import time
from collections.abc import Callable, Collection, Sequence

from vaultmem.index import analysis
from vaultmem.index.layout import PROPERTIES
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.fusion import LEADING_PAGES
from vaultmem.recall.policy import Policy, Request, SortKey
from vaultmem.recall.query import Query
from vaultmem.text import names

_ROUTINE_BONUS, _TITLE_BONUS, _ENTITY_BONUS = 1.0, 1.0, 0.6
# Tie-breakers. Together they move a score by a tenth or so.
_CONFIDENCE, _RECENCY, _USE, _LINK = 0.12, 0.04, 0.03, 0.04
_UNSTATED_CONFIDENCE = 0.7
_HALF_LIFE_DAYS = 120
_OUTDATED = 0.6
_SORT_KEYS: dict[SortKey, Callable[[Candidate], float | str]] = {
    "builtin": lambda found: found.page.listing.builtin,
    "outdated": lambda found: found.is_outdated,
    "doubtful": lambda found: found.is_doubtful,
    "general": lambda found: not found.project,
    "confidence": lambda found: -round(found.confidence or 0.8, 1),
    "score": lambda found: -found.score,
    "path": lambda found: found.page.path,
}


def rescore(
    candidates: Sequence[Candidate],
    request: Request,
    query: Query,
    policy: Policy,
    is_routine: Callable[[Candidate], bool],
    linked: Collection[str],
) -> None:
    """Adjust the scores. `linked` are the pages that link to the first candidate, or that it links to."""
    paths = {found.page.path for found in candidates}
    sources = {found.page.source for found in candidates} if policy.tie_breakers else ()
    reads = {source: source.read_counts(paths) for source in sources}
    for found in candidates:
        page, before = found.page, found.score
        if _matches_by_title_only(found, query):
            _multiply(found, "frontmatter", 0.5)
        elif policy.unit == "page":
            _add(found, "exact", query.exactness(f"{page.listing.title}\n{found.text}"))
            if query.text and names.loose(page.listing.title) == names.loose(query.text):
                _add(found, "title", _TITLE_BONUS)
        else:
            _add(found, "exact", query.exactness(f"{found.text}\n{page.path}"))
        if is_routine(found):
            _add(found, "routine", _ROUTINE_BONUS)
        if found.is_foreign:
            _multiply(found, "other project", policy.other_projects)
        if policy.tie_breakers:
            is_linked = page.address in linked
            _multiply(found, "tie-breakers", _tie_breaker(found, reads[page.source].get(page.path, 0), is_linked))
        if request.entity and _is_about(found, request.entity):
            _add(found, "entity", _ENTITY_BONUS)
        found.page_rank *= found.score / before


def lift_leading_pages(ranked: Sequence[Candidate], least_share: float) -> None:
    """Lift the best passage of each of the best pages above all others, so that one page cannot fill the reply."""
    best = {found.page: found for found in reversed(ranked) if not found.page.listing.builtin}
    leaders = sorted(best.values(), key=lambda found: -found.page_rank)[:LEADING_PAGES]
    leaders = [found for found in leaders if found.page_rank >= least_share * leaders[0].page_rank]
    rest = max((found.score for found in ranked if found not in leaders), default=0)
    for found in leaders:
        _add(found, "leading page", rest + found.page_rank - found.score)


def lower_outdated(ranked: Sequence[Candidate], policy: Policy) -> list[Candidate]:
    """Return the candidates with those whose code has changed further down. None is dropped."""
    for found in ranked[: policy.checked]:
        if found.code and found.code.state == "changed":
            found.is_outdated = True
            _multiply(found, "changed code", _OUTDATED)
    if not any(found.is_outdated for found in ranked):
        return list(ranked)
    if policy.unit == "memory":  # the hooks go by how likely each is, and not by its score
        return sorted(ranked, key=lambda found: -found.relevance * (_OUTDATED if found.is_outdated else 1))
    return in_order(ranked, policy)


def in_order(candidates: Sequence[Candidate], policy: Policy) -> list[Candidate]:
    return sorted(candidates, key=lambda found: [_SORT_KEYS[name](found) for name in policy.order])


def _add(candidate: Candidate, name: str, bonus: float) -> None:
    candidate.parts[name] = bonus
    candidate.score += bonus


def _multiply(candidate: Candidate, name: str, factor: float) -> None:
    _add(candidate, name, candidate.score * (factor - 1))


def _matches_by_title_only(candidate: Candidate, query: Query) -> bool:
    """Whether it is frontmatter that matches only by the title. Being short, it would outrank the page's text."""
    if candidate.chunk.section != PROPERTIES or len(candidate.page.chunks) == 1:
        return False
    asked = query.weights.keys() - analysis.all_terms(candidate.page.listing.title)
    return asked.isdisjoint(analysis.all_terms(candidate.text))


def _is_about(candidate: Candidate, entity: str) -> bool:
    catalog, about = candidate.page.source.catalog, candidate.chunk.about
    concerned = {candidate.page.path, *(name.path for name in (catalog.names_like(about) if about else ()))}
    return names.loose(about) == names.loose(entity) or any(
        name.path in concerned for name in catalog.names_like(entity)
    )


def _tie_breaker(candidate: Candidate, reads: int, is_linked: bool) -> float:
    days = max(time.time() // 86400 - candidate.page.listing.changed // 86400, 0)
    confidence = _UNSTATED_CONFIDENCE if candidate.confidence is None else candidate.confidence
    return (
        1
        + _CONFIDENCE * (confidence - _UNSTATED_CONFIDENCE)
        + _RECENCY * math.exp2(-days / _HALF_LIFE_DAYS)
        + _USE * reads / (reads + 2)
        + (_LINK if is_linked else 0)
    )
