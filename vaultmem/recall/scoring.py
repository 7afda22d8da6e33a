"""How a hit stands to the caller: its project, its confidence, the entity that was asked about, and ties."""

import math
import time
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from vaultmem.page import entries, names
from vaultmem.page.confidence import confidence_of
from vaultmem.recall.lexical import Hit
from vaultmem.state.usage import READ
from vaultmem.store.source import Reader
from vaultmem.store.store import Store

_FOREIGN_SHARE = 0.5
_ENTITY_BONUS = 0.6
# Tie-breakers. Together they move a score by a tenth or so.
_CONFIDENCE, _RECENCY, _USE, _LINK = 0.12, 0.04, 0.03, 0.04
_UNSTATED_CONFIDENCE = 0.7
_HALF_LIFE_DAYS = 120


class Judged(NamedTuple):
    hit: Hit
    other_project: str


class Relevance:
    def __init__(
        self, store: Store, reader: Reader, entity: str, least_confidence: float | None, linked: Collection[str]
    ) -> None:
        """`linked` are the pages that link to the best hit, or that it links to."""
        self._store, self._reader, self._linked = store, reader, linked
        self._entity = names.loose(entity) if entity else None
        self._entity_pages = {found.path for found in store.catalog.names_like(entity)} if entity else set()
        self._least = least_confidence or 0.0
        self._reads = store.usage.times(READ, reader.listings)
        self._today = time.time() // 86400

    @cached_property
    def _project(self) -> str:
        return self._store.project_key()

    def judge(self, hit: Hit, bonus: float) -> Judged | None:
        """None if it is filtered out. What states no confidence passes."""
        path, chunk = hit.page.path, hit.page.chunks[hit.number]
        text, listing = self._reader.texts[path], self._reader.listings[path]
        entry = entries.parse(text, text.rfind("\n", 0, chunk.start) + 1) if chunk.is_entry else None
        fields = entry.fields if entry else {}
        confidence = confidence_of(fields["confidence"]) if fields.get("confidence") else listing.confidence
        about = self._store.catalog.names_like(entry.about) if entry and entry.about else []
        if confidence is not None and confidence < self._least:
            return None
        if about and all(self._store.catalog.is_retired(found.path) for found in about):
            return None  # an observation about an entity that was forgotten
        project = self._store.current_key(fields.get("project") or listing.project)
        foreign = project if project and self._project and project != self._project else ""
        concerned = {path, *(found.path for found in about)}
        preferred = not concerned.isdisjoint(self._entity_pages) or (entry and names.loose(entry.about) == self._entity)
        score = (hit.score + bonus) * (_FOREIGN_SHARE if foreign else 1) * self._standing(path, confidence)
        return Judged(Hit(hit.page, hit.number, score + _ENTITY_BONUS * bool(preferred)), foreign)

    def _standing(self, path: str, confidence: float | None) -> float:
        days, reads = max(self._today - self._reader.listings[path].changed // 86400, 0), self._reads.get(path, 0)
        return (
            1
            + _CONFIDENCE * (0 if confidence is None else confidence - _UNSTATED_CONFIDENCE)
            + _RECENCY * math.exp2(-days / _HALF_LIFE_DAYS)
            + _USE * reads / (reads + 2)
            + _LINK * (path in self._linked)
        )
