"""The candidates for a query: search every source, fuse the scores, and read the matches from their files."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from vaultmem.errors import VaultError
from vaultmem.index.layout import Chunk
from vaultmem.index.schema import BUILTIN
from vaultmem.index.text_search import IndexedPage, Scope
from vaultmem.recall import fusion
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.lexical import Lexical, PageKey, Place
from vaultmem.recall.policy import Policy, Request
from vaultmem.recall.query import Query
from vaultmem.recall.source import Source, SourcePage

_MIN_SHARE = 0.15  # of the best score
_MIN_BUILTIN_SHARE = 0.6
_MAX_BUILTINS = 8


class _Hit(NamedTuple):
    source: int
    page: IndexedPage
    number: int
    parts: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.parts.values())


class Search:
    def __init__(self, sources: Sequence[Source], request: Request, query: Query, policy: Policy) -> None:
        self._sources, self._query, self._policy = sources, query, policy
        self._scopes = [Scope(request.types, request.tag, self._journals(one), policy.without_types) for one in sources]
        self.failures: dict[str, str] = {}
        self._meaning = self._find_meaning() if policy.semantic and query.text else None
        self.lexical = self._open()

    def candidates(self) -> list[Candidate]:
        """Return the matches, best first. If a page has changed under the index, index it and search once more."""
        pages, outdated = self._load(hits := self._hits())
        if reindexed := [index for index, paths in outdated.items() if self._sources[index].reindex(paths)]:
            self.lexical = self._open()
            pages, _ = self._load(hits := self._hits())
        found = []
        for hit in hits:
            page = pages.get((hit.source, hit.page.path))
            if page and page.rev != hit.page.rev:  # it changes faster than it can be indexed
                if hit.source not in reindexed:
                    continue
                from vaultmem.index.chunking import chunks_of

                page.chunks = chunks_of(page.parsed)
            if page and hit.number < len(page.chunks):
                chunk = Chunk(0, len(page.text), "") if self._policy.unit == "page" else page.chunks[hit.number]
                found.append(Candidate(page, chunk, hit.score, hit.number))
                found[-1].parts = hit.parts
        return found

    def _open(self) -> Lexical:
        searchers = {index: found for index, source in enumerate(self._sources) if (found := source.searcher())}
        if len(searchers) < len(self._sources):
            self.failures["index"] = "The index is still being built."
        return Lexical(searchers, self._query)

    def _journals(self, source: Source) -> list[str]:
        if not (days := self._policy.journal_days):
            return []
        named = [path for date in self._query.dates for path in source.catalog.journals_of(date.iso())]
        return source.catalog.journals_since(time.time() - days * 86400) + named

    def _find_meaning(self) -> fusion.Meaning | None:
        try:
            nearest = {index: source.nearest(self._query.text) for index, source in enumerate(self._sources)}
        except VaultError as error:
            self.failures["semantic"] = f"Semantic search was unavailable, so only keyword search was used. {error}"
            return None
        return fusion.meaning_of({index: found for index, found in nearest.items() if found})

    def _hits(self) -> list[_Hit]:
        """Rank the user's own pages as if there were no built-ins, then add the built-ins that match well."""
        hits = self._ranked(self._scopes)
        builtins = [source.catalog.builtins() for source in self._sources]
        if not (theirs := [hit for hit in hits if hit.page.path in builtins[hit.source]]):
            return hits
        good = [hit for hit in theirs if hit.score >= _MIN_BUILTIN_SHARE * hits[0].score]
        own = [scope._replace(without_types=[*scope.without_types, BUILTIN]) for scope in self._scopes]
        return self._ranked(own) + good[:_MAX_BUILTINS]

    def _ranked(self, scopes: Sequence[Scope]) -> list[_Hit]:
        lexical, limit = self.lexical, self._policy.candidates
        indexed: Callable[[PageKey], IndexedPage | None] = cache(lambda key: lexical.searchers[key[0]].page(key[1]))
        if self._policy.unit == "page":
            best = list(lexical.scores("page", scopes, limit).items())[:limit]
            return [_Hit(key[0], page, 0, {"page": score}) for (key, _), score in best if (page := indexed(key))]
        pages = {key: score for (key, _), score in lexical.scores("page", scopes, limit, phrases=False).items()}
        passages = lexical.scores("passage", scopes, 3 * limit)
        parts = fusion.fuse(passages, pages, self._meaning_within(scopes), neighbours=self._policy.neighbours)
        scores = {place: sum(own.values()) for place, own in parts.items()}
        least = _MIN_SHARE * max(scores.values(), default=0)
        hits: list[_Hit] = []
        for place in sorted(scores, key=lambda place: (-scores[place], place)):
            if len(hits) == limit or scores[place] < least:
                break
            if (page := indexed(place[0])) and _is_match_or_context(page.chunks, place, parts):
                hits.append(_Hit(place[0][0], page, place[1], parts[place]))
        return hits

    def _meaning_within(self, scopes: Sequence[Scope]) -> fusion.Meaning | None:
        if not (meaning := self._meaning):
            return None
        allowed = {
            (index, number)
            for index, searcher in self.lexical.searchers.items()
            for number in searcher.in_scope([*{n for (at, n), _ in meaning.similarity if at == index}], scopes[index])
        }
        return meaning._replace(similarity={at: value for at, value in meaning.similarity.items() if at[0] in allowed})

    def _load(self, hits: list[_Hit]) -> tuple[dict[tuple[int, str], SourcePage], dict[int, list[str]]]:
        """Read the hits' pages. Also returns each source's paths that are not as they were indexed."""
        pages: dict[tuple[int, str], SourcePage] = {}
        outdated: dict[int, list[str]] = {}
        for index, source in enumerate(self._sources):
            wanted = {hit.page.path: hit.page for hit in hits if hit.source == index}
            listings = source.catalog.listings(wanted)
            for path, indexed in wanted.items():
                if page := source.load(listings[path], indexed.chunks) if path in listings else None:
                    pages[index, path] = page
                if not page or page.rev != indexed.rev:
                    outdated.setdefault(index, []).append(path)
        return pages, outdated


def _is_match_or_context(chunks: Sequence[Chunk], place: Place, parts: Mapping[Place, Mapping[str, float]]) -> bool:
    """Whether the passage matches, or adjoins a match in its own section."""
    page, number = place
    return number < len(chunks) and any(
        "passage" in parts.get((page, other), ())
        and other < len(chunks)
        and chunks[other].section == chunks[number].section
        for other in (number, number - 1, number + 1)
    )
