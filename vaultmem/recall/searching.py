"""The candidates for a request: search every source, fuse the scores, and read the matches from their files."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache

from vaultmem.errors import VaultError
from vaultmem.index.layout import PROPERTIES, Chunk, number_of
from vaultmem.index.schema import BUILTIN
from vaultmem.index.text_search import PageScope
from vaultmem.recall import fusion
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.fusion import Hit, Lookup
from vaultmem.recall.lexical import Lexical
from vaultmem.recall.policy import Policy, Request
from vaultmem.recall.query import Query
from vaultmem.recall.source import Source, SourcePage

_MIN_BUILTIN_SHARE = 0.6
_MAX_BUILTINS = 8
_MIN_SEARCHED = 30  # pages, however few are wanted
_CHOOSERS = {"passage": fusion.passages, "page": fusion.pages, "memory": fusion.memories}

_FACTS_IN_A_ROW = 3  # from one page, so that a long page does not crowd out the others


class Search:
    def __init__(self, sources: Sequence[Source], request: Request, query: Query, policy: Policy) -> None:
        self._sources, self._request, self._query, self._policy = sources, request, query, policy
        self._scopes = [self._scope(source) for source in sources]
        self.failures: dict[str, str] = {}
        self.lexical = self._open()
        self.meaning = self._find_meaning() if policy.semantic and query.text else None

    def candidates(self) -> list[Candidate]:
        """Return the matches, best first. If a page has changed under the index, index it and search once more."""
        pages, outdated = self._load(found := self._hits())
        if reindexed := [index for index, paths in outdated.items() if self._sources[index].reindex(paths)]:
            self.lexical = self._open()
            pages, _ = self._load(found := self._hits())
        candidates = []
        for hit in found:
            (source, _), number = hit.place
            page = pages.get((source, hit.page.path))
            if page and page.rev != hit.page.rev:  # it changes faster than it can be indexed
                if source not in reindexed:
                    continue
                from vaultmem.index.chunking import chunks_of

                page.chunks = chunks_of(page.parsed)
            if page and number < len(page.chunks):
                candidates.append(self._candidate(page, hit))
        return candidates

    def _candidate(self, page: SourcePage, hit: Hit) -> Candidate:
        key, number = hit.place
        chunk = Chunk(0, len(page.text), "") if self._policy.unit == "page" else page.chunks[number]
        made = Candidate(page, chunk, hit.score, number)
        made.parts, made.page_rank = dict(hit.parts), hit.page_rank
        if meaning := self.meaning:
            near = (cosine for at, cosine in meaning.cosines.items() if at[0] == key)
            own = meaning.cosines.get(hit.place) if chunk.is_entry else max(near, default=None)
            made.cosine = meaning.median if own is None and not meaning.lacks(key) else own
        return made

    def _open(self) -> Lexical:
        searchers = {index: found for index, source in enumerate(self._sources) if (found := source.searcher())}
        if len(searchers) < len(self._sources):
            self.failures["index"] = "The index is still being built."
        return Lexical(searchers, self._query)

    def _scope(self, source: Source) -> PageScope:
        request, journals = self._request, []
        if days := self._policy.journal_days:
            journals = [path for date in self._query.dates for path in source.catalog.journals_of(date.iso())]
            journals += source.catalog.journals_since((request.moment or time.time()) - days * 86400)
        paths = source.catalog.matching(request.within) if any(request.within) else None
        return PageScope(request.types, journals, self._policy.without_types, paths)

    def _find_meaning(self) -> fusion.Meaning | None:
        nearest = {}
        for index, source in enumerate(self._sources):
            try:
                nearest[index] = source.nearest(self._query.text)
            except VaultError as error:
                where = f" in {source.name}" if source.prefix else ""
                self.failures["semantic"] = (
                    f"Semantic search was unavailable{where}, so only keyword search was used. {error}"
                )
        return fusion.meaning_of({index: found for index, found in nearest.items() if found})

    def _hits(self) -> list[Hit]:
        """Rank the user's own pages as if there were no built-ins, then add the built-ins that match well."""
        lexical = self.lexical
        indexed: Lookup = cache(lambda key: lexical.searchers[key[0]].page(key[1]))
        found = self._ranked(self._scopes, indexed)
        builtins = [source.catalog.builtins() for source in self._sources]
        if theirs := [hit for hit in found if hit.page.path in builtins[hit.place[0][0]]]:
            good = [hit for hit in theirs if hit.score >= _MIN_BUILTIN_SHARE * found[0].score]
            own = [scope._replace(without_types=[*scope.without_types, BUILTIN]) for scope in self._scopes]
            found = self._ranked(own, indexed) + good[:_MAX_BUILTINS]
        verbatim = {hit.place: hit for hit in (*self._verbatim(indexed), *self._by_glob(indexed))}
        return found + [hit for hit in verbatim.values() if all(hit.place != other.place for other in found)]

    def _ranked(self, scopes: Sequence[PageScope], indexed: Lookup) -> list[Hit]:
        lexical, policy = self.lexical, self._policy
        limit = max(policy.candidates, _MIN_SEARCHED)
        whole = lexical.scores("page", scopes, limit, phrases=policy.unit == "page")
        passages = lexical.scores("passage", scopes, 3 * limit)
        pages = {key: score for (key, _), score in whole.items()}
        fused = fusion.fuse(passages, pages, self._meaning_within(scopes), policy.min_cosine)
        return _CHOOSERS[policy.unit](fused, indexed, policy.candidates)

    def _verbatim(self, indexed: Lookup) -> list[Hit]:
        """Return the passages that may quote one of the request's errors, or name one of its files."""
        return [
            Hit(place, page, {"verbatim": score})
            for clue in self._request.clues
            for place, score in self.lexical.matches(clue.phrases, self._scopes, clue.candidates).items()
            if (page := indexed(place[0]))
        ]

    def _by_glob(self, indexed: Lookup) -> Iterator[Hit]:
        """Yield the first passage of each page whose `globs` match one of the caller's open files."""
        files = self._request.open_files
        for index in self.lexical.searchers if files else ():
            for pattern, path, rev in self._sources[index].catalog.globs():
                if any(re.match(pattern, file) for file in files) and (
                    page := indexed(key := (index, number_of(path, rev)))
                ):
                    first = next((at for at, chunk in enumerate(page.chunks) if chunk.section != PROPERTIES), 0)
                    yield Hit((key, first), page, {"verbatim": 0.0, "glob": 1.0})

    def _meaning_within(self, scopes: Sequence[PageScope]) -> fusion.Meaning | None:
        if not (meaning := self.meaning):
            return None
        allowed = {
            (index, number)
            for index, searcher in self.lexical.searchers.items()
            for number in searcher.in_scope([*{n for (at, n), _ in meaning.similarity if at == index}], scopes[index])
        }
        return meaning._replace(similarity={at: value for at, value in meaning.similarity.items() if at[0] in allowed})

    def _load(self, found: list[Hit]) -> tuple[dict[tuple[int, str], SourcePage], dict[int, list[str]]]:
        """Read the hits' pages. Also returns each source's paths that are not as they were indexed."""
        pages: dict[tuple[int, str], SourcePage] = {}
        outdated: dict[int, list[str]] = {}
        for index, source in enumerate(self._sources):
            wanted = {hit.page.path: hit.page for hit in found if hit.place[0][0] == index}
            listings = source.catalog.listings(wanted)
            for path, indexed in wanted.items():
                if page := source.load(listings[path], indexed.chunks) if path in listings else None:
                    pages[index, path] = page
                if not page or page.rev != indexed.rev:
                    outdated.setdefault(index, []).append(path)
        return pages, outdated


# The candidates when there is no query: the newest pages or facts. It needs no full-text index.


def newest(sources: Sequence[Source], request: Request, policy: Policy) -> list[Candidate]:
    """Return the candidates with scores that fall with their age."""
    find = _facts if policy.unit == "fact" else _pages
    found = [pair for source in sources for pair in find(source, request, policy)]
    found.sort(key=lambda pair: (pair[0], -pair[1].page.listing.changed))
    for place, (_, candidate) in enumerate(found, 1):
        candidate.score = 1 / place
    return [candidate for _, candidate in found]


def _pages(source: Source, request: Request, policy: Policy) -> Iterator[tuple[int, Candidate]]:
    projects = [] if policy.other_projects else source.applicable_keys(request.project)
    paths = source.catalog.matching(request.within) if any(request.within) else None
    for listing in source.catalog.recent(policy.candidates, request.types, paths, projects):
        if page := source.load(listing):
            yield 0, Candidate(page, Chunk(0, len(page.text), ""), 0)


def _facts(source: Source, request: Request, policy: Policy) -> Iterator[tuple[int, Candidate]]:
    """Yield each fact with its turn: a page's last few are in turn 0, the few before in turn 1."""
    from vaultmem.index.chunking import entry_chunk
    from vaultmem.text import facts

    if source.is_docs:
        return
    newest_first = source.catalog.with_facts(source.applicable_keys(request.project), inferred=policy.with_guesses)
    paths = [path for path, _, _ in newest_first[: policy.candidates]]
    listings = source.catalog.listings(paths)
    for page in filter(None, (source.load(listings[path]) for path in paths if path in listings)):
        every = facts.facts_of(page.parsed)
        stated = [fact for fact in every if policy.with_guesses or not facts.is_inferred(page.parsed, fact)]
        for place, fact in enumerate(reversed(stated)):
            candidate = Candidate(page, entry_chunk(Chunk(*fact.span, facts.HEADING, is_entry=True), fact), 0)
            candidate.fact = fact
            yield place // _FACTS_IN_A_ROW, candidate
