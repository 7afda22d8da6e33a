"""`search`: pages by keyword, each with a snippet; recent pages for an empty query."""

from bisect import bisect_left
from collections.abc import Collection

from vaultmem import validation
from vaultmem.base.times import date_of
from vaultmem.index.catalog import Listing
from vaultmem.page import names
from vaultmem.page.encoding import text_of
from vaultmem.recall.lexical import Hit, Ranker, Scope
from vaultmem.recall.query import Query
from vaultmem.results.recall import SearchHit, SearchResult
from vaultmem.store.review_status import Accepted
from vaultmem.store.source import Reader, checked_types, own_first
from vaultmem.store.store import Store

_SNIPPET_CHARACTERS = 160
_LEAD_CHARACTERS = 40
_MOST_RESULTS = 100_000
_MOST_PLACES = 12  # of one term, for a snippet


def search(store: Store, query: str | None, page_type: str | None, tag: str | None, limit: int) -> SearchResult:
    query, limit = validation.query(query or ""), min(validation.count(limit, "limit"), _MOST_RESULTS)
    store.index.update()
    scope = Scope(checked_types(store, page_type), names.fold(validation.query(tag or "").lstrip("#")))
    accepted = Accepted(store)

    def result(listing: Listing, text: str, shown: str, terms: Collection[str]) -> SearchHit:
        return SearchHit(
            path=listing.path,
            title=listing.title,
            type=listing.type,
            date=date_of(listing.changed),
            snippet=_snippet(shown[listing.body :].strip() or shown.strip("-\n "), terms),
            unreviewed=accepted.lacks_text(listing.path, text),
        )

    if not query:
        files = (
            (found, store.worktree.read(found.path)) for found in store.catalog.recent(limit, scope.types, scope.tag)
        )
        texts = [(listing, text_of(data)) for listing, data in files if data is not None]
        return SearchResult(results=[result(listing, text, store.redact(text), ()) for listing, text in texts])
    question, reader = Query(query), Reader(store)
    terms: list[str] = []

    def rank() -> list[Hit]:
        ranker = Ranker(store.index.fulltext, question)
        # A stem is near enough to the start of its word, save for the y that became an i.
        terms[:] = (term[:-1] if len(term) > 3 and term.endswith("i") else term for term in ranker.weights)
        # Only letter-for-letter matches can lift a page from below the limit.
        spare = 0 if question.text.replace(" ", "").isalnum() else 10
        return own_first(store, scope, lambda within: ranker.pages(within, limit + spare))

    def order(hit: Hit) -> tuple[bool, float, str]:
        path, listing = hit.page.path, reader.listings[hit.page.path]
        is_named = names.loose(listing.title) == names.loose(query)
        return (
            listing.builtin,
            -hit.score - question.exactness(f"{listing.title}\n{reader.texts[path]}") - is_named,
            path,
        )

    hits = [hit for hit in reader.verified(rank) if not reader.is_padding(hit.page.path, question)]
    paths = [hit.page.path for hit in sorted(hits, key=order)[:limit]]
    return SearchResult(
        results=[result(reader.listings[path], reader.texts[path], reader.shown(path), terms) for path in paths]
    )


def _snippet(body: str, terms: Collection[str]) -> str:
    """The stretch that holds the most of the query, else the opening."""
    body = body.partition("\n")[2].lstrip() or body if body.startswith("# ") else body
    if ";base64," in body:
        from vaultmem.page.links import DATA_URI  # loads the Markdown parser

        body = DATA_URI.sub("", body)
    best = _densest(body, terms)
    start = max(min(best - _LEAD_CHARACTERS, len(body) - _SNIPPET_CHARACTERS), 0)
    if start and (space := body.find(" ", start, best)) >= 0:
        start = space + 1
    text = " ".join(body[start : start + 4 * _SNIPPET_CHARACTERS].split())
    end = _SNIPPET_CHARACTERS
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
        end = space
    return ("…" if start else "") + text[:end] + ("…" if end < len(text) else "")


def _densest(body: str, terms: Collection[str]) -> int:
    text = body.replace("İ", "i").lower() if terms else ""  # the one letter that is longer in lower case
    places = []
    for term in [term for term in terms if len(term) > 1] or terms:
        start = -1
        for _ in range(_MOST_PLACES):
            if (start := text.find(term, start + 1)) < 0:
                break
            places.append((start, term))
    places.sort()

    def weight(first: int) -> int:
        last = bisect_left(places, (places[first][0] + _SNIPPET_CHARACTERS - _LEAD_CHARACTERS,))
        return sum(map(len, {term for _, term in places[first:last]}))

    return places[max(range(len(places)), key=weight)][0] if places else 0
