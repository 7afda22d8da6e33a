"""The candidates when there is no query: the newest pages or facts. It needs no full-text index."""

from collections.abc import Iterator, Sequence

from vaultmem.index.layout import Chunk
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.policy import Policy, Request
from vaultmem.recall.source import Source

_FACTS_IN_A_ROW = 3  # from one page, so that a long page does not crowd out the others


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
    """Yield each fact with its turn: a page's last few facts are in turn 0, the few before them in turn 1."""
    from vaultmem.index.chunking import entry_chunk
    from vaultmem.text import facts

    if source.is_docs:
        return
    paths = [path for path, _, _ in source.catalog.with_facts(source.applicable_keys(request.project))][
        : policy.candidates
    ]
    listings = source.catalog.listings(paths)
    for page in filter(None, (source.load(listings[path]) for path in paths if path in listings)):
        for place, fact in enumerate(reversed(facts.facts_of(page.parsed))):
            candidate = Candidate(page, entry_chunk(Chunk(*fact.span, facts.HEADING, is_entry=True), fact), 0)
            candidate.fact = fact
            yield place // _FACTS_IN_A_ROW, candidate
