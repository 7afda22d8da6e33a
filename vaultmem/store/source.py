"""What `recall` and `search` share: the text of a hit is read from the disk, never from the index."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from vaultmem import validation
from vaultmem.errors import InvalidInputError
from vaultmem.index import analysis
from vaultmem.index.catalog import Listing
from vaultmem.page.encoding import rev_of, text_of
from vaultmem.page.types import FOLDERS, KINDS
from vaultmem.recall.lexical import Hit, IndexedPage, Scope
from vaultmem.recall.query import Query
from vaultmem.store.store import Store

if TYPE_CHECKING:
    from vaultmem.page.model import Page

_LEAST_BUILTIN_SHARE = 0.6  # of the best score
_LEAST_BUILTIN_WORDS = 0.7
_MOST_BUILTINS = 8


def own_first(store: Store, scope: Scope, rank: Callable[[Scope], list[Hit]]) -> list[Hit]:
    """The user's own hits as if there were no built-ins, then the built-ins that match well."""
    hits, builtins = rank(scope), store.catalog.builtins()
    if not (theirs := [hit for hit in hits if hit.page.path in builtins]):
        return hits
    good = [hit for hit in theirs if hit.score >= _LEAST_BUILTIN_SHARE * hits[0].score]
    return rank(scope._replace(builtins=False)) + good[:_MOST_BUILTINS]


class Reader:
    """The catalog's word on a page is taken if it is of the rev that was read, which spares parsing the page."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.data: dict[str, bytes] = {}
        self.texts: dict[str, str] = {}
        self.listings: dict[str, Listing] = {}
        self._pages: dict[str, Page] = {}
        self._revs: dict[str, str] = {}

    def verified(self, search: Callable[[], list[Hit]]) -> list[Hit]:
        """If a page has changed under the index, index it and search once more."""
        if outdated := self._read(hits := search()):
            self._store.index.check_files(outdated, reindex=True)
            self._store.index.index_text()
            outdated = self._read(hits := search())
        self.listings = self._store.catalog.listings(self.data)
        hits = [hit for hit in hits if hit.page.path in self.listings]
        # A page that changes faster than it can be indexed is still a hit, shown as it is now.
        if fresh := {path: self._as_it_is(path) for path in outdated & self.listings.keys()}:
            hits = [hit._replace(page=fresh.get(hit.page.path, hit.page)) for hit in hits]
            return [hit for hit in hits if hit.number < len(hit.page.chunks)]
        return hits

    def _as_it_is(self, path: str) -> IndexedPage:
        from vaultmem.index.chunking import chunks_of

        return IndexedPage(path, self._revs[path], json.dumps(chunks_of(self.page(path))))

    def _read(self, hits: list[Hit]) -> set[str]:
        """Returns the pages that are not as they were indexed."""
        self.data, outdated = {}, set()
        for path, rev in {hit.page.path: hit.page.rev for hit in hits}.items():
            if (data := self._store.worktree.read(path)) is not None:
                self.data[path], self.texts[path], self._revs[path] = data, text_of(data), rev_of(data)
            if data is None or self._revs[path] != rev:
                outdated.add(path)
        return outdated

    def page(self, path: str) -> "Page":
        from vaultmem.page.model import Page

        if path not in self._pages:
            self._pages[path] = Page(path, self.texts[path])
        return self._pages[path]

    def shown(self, path: str) -> str:
        listing = self.listings[path]
        is_clean = listing.rev == self._revs[path] and not listing.secrets
        return self.texts[path] if is_clean else self._store.redact(self.texts[path])

    def is_padding(self, path: str, question: Query) -> bool:
        """A built-in shares a word with nearly any question, so it must hold most of them."""
        if not self.listings[path].builtin:
            return False
        held = question.weights.keys() & analysis.all_terms(f"{path} {self.texts[path]}")
        return sum(question.weights[term] for term in held) < _LEAST_BUILTIN_WORDS * sum(question.weights.values())

    def text(self, hit: Hit) -> str:
        chunk = hit.page.chunks[hit.number]
        return self.texts[hit.page.path][chunk.start : chunk.end]


def checked_types(store: Store, page_type: str | None) -> tuple[str, ...]:
    """A mistyped filter would look like an empty memory."""
    wanted = validation.query(page_type or "").casefold()
    known = [*KINDS, *FOLDERS, *store.settings().types]
    if wanted and wanted not in known and not store.catalog.has_type(wanted):
        raise InvalidInputError(f"No page has the type {wanted[:60]!r}. The types are: {', '.join(known)}.")
    return (wanted, *KINDS.get(wanted, ())) if wanted else ()
