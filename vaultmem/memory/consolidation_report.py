"""What `consolidate` points out and leaves for a person or an agent to judge."""

import heapq
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from vaultmem.index import analysis
from vaultmem.index.catalog import Listing
from vaultmem.memory import rivals
from vaultmem.memory.routines import WELL_USED
from vaultmem.page import facts, names
from vaultmem.page.model import Page
from vaultmem.page.types import KINDS, SCRATCHPAD
from vaultmem.results.pages import Problem
from vaultmem.state.counts import USE, VISIT, Count
from vaultmem.store.store import Store

_STALE_DAYS = 180
_ALIKE_PAGES = 0.7
_MODEL_SECONDS = 120.0
_MIN_PHRASES = 10
_SKETCH, _LARGEST_BUCKET = 6, 40


def report(store: Store, pages: list[Page]) -> list[Problem]:
    lasting = [
        page for page in pages if page.type not in KINDS["episodic"] and page.path not in ("Home.md", SCRATCHPAD)
    ]
    return [
        *_contradictions(store, {page.path: page for page in pages}),
        *_near_duplicates(lasting),
        *_promotable_routines(store),
        *_stale(store, lasting),
        *_orphans(store, lasting),
    ]


def _finding(path: str, kind: str, message: str, line: int = 0) -> Problem:
    return Problem(path=path, line=line, kind=kind, message=message)


def _contradictions(store: Store, pages: dict[str, Page]) -> Iterator[Problem]:
    for one, other in rivals.among(store, store.catalog.facts(), _MODEL_SECONDS):
        page = pages.get(other.path)
        lines = (
            (page.line_of(fact.lead.start) for fact in facts.facts_of(page) if fact.id == other.id)
            if page
            else iter([])
        )
        where = "" if one.path == other.path else f" in {one.path}"
        pair = f'"{one.words}" ^{one.id}{where} and "{other.words}" ^{other.id}'
        message = f"has a fact that may contradict or repeat another: {pair}"
        yield _finding(other.path, "contradiction", store.redact(message), next(lines, 0))


def _near_duplicates(pages: list[Page]) -> Iterator[Problem]:
    """Find pages that are nearly the same. Only those that share a min-hash are compared, so it scales."""
    phrases: dict[str, set[int]] = {}
    buckets: dict[object, list[str]] = defaultdict(list)
    for page in pages:
        words = analysis.words(page.text[page.frontmatter.body_start :])
        phrases[page.path] = found = {zlib.crc32(" ".join(words[n : n + 3]).encode()) for n in range(len(words) - 2)}
        for key in heapq.nsmallest(_SKETCH, found) if len(found) >= _MIN_PHRASES else ():
            buckets[key].append(page.path)
        if page.type:
            buckets[names.loose(page.title).replace(" ", "").removesuffix("s")].append(page.path)
    pairs = {
        (one, other)
        for key, paths in buckets.items()
        for one, other in combinations(paths[:_LARGEST_BUCKET], 2)
        if isinstance(key, str)
        or len(phrases[one] & phrases[other]) >= _ALIKE_PAGES * len(phrases[one] | phrases[other])
    }
    return (
        _finding(one, "near-duplicate", f"is nearly the same as {other}, in name or text")
        for one, other in sorted(pairs)
    )


def _promotable_routines(store: Store) -> Iterator[Problem]:
    uses = store.state.counts.all(USE)
    builtins = store.catalog.builtins()
    for card in store.catalog.cards():
        if card.path not in builtins and (times := uses.get(card.id, Count()).times) >= WELL_USED:
            yield _finding(card.path, "promotable", f"was used {times} times; `vaultmem promote` makes it a skill")


def stale_days(store: Store, listings: Iterable[Listing]) -> dict[str, int]:
    """Return the age of each lasting page that has long been neither changed nor visited here."""
    visits, lasting = (
        store.state.counts.all(VISIT),
        (found for found in listings if found.type not in KINDS["episodic"]),
    )
    ages = {found.path: time.time() - max(found.changed, visits.get(found.path, Count()).last) for found in lasting}
    return {path: int(age // 86400) for path, age in ages.items() if age >= _STALE_DAYS * 86400}


def _stale(store: Store, pages: list[Page]) -> Iterator[Problem]:
    listings = store.catalog.listings(page.path for page in pages)
    for path, days in sorted(stale_days(store, listings.values()).items()):
        yield _finding(path, "stale", f"was neither changed nor visited here for {days} days")


def _orphans(store: Store, pages: list[Page]) -> Iterator[Problem]:
    """Find pages without links. Facts and routines need none: they are found by name and by trigger."""
    links = store.catalog.all_links()
    linking, linked = {source for source, _ in links}, {names.link_key(target) for _, target in links}
    for page in pages:
        is_linked = page.path in linking or names.link_key(page.path) in linked
        if not (is_linked or facts.facts_of(page) or page.frontmatter.items("trigger_phrases")):
            yield _finding(page.path, "orphan", "has no link to or from it")
