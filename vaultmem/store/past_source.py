"""The vault as it was at a past moment, as a source for the recall pipeline."""

from collections.abc import Collection

from vaultmem.anchors.checkout import Checkout
from vaultmem.index.catalog import Listing
from vaultmem.index.text_search import TextSearcher
from vaultmem.index.vectors import Neighbours
from vaultmem.recall.source import SourcePage
from vaultmem.store.source import StoreSource
from vaultmem.store.store import Store
from vaultmem.text.encoding import text_of


class PastSource(StoreSource):
    def __init__(self, store: Store, checkout: Checkout | None, prefix: str, moment: float) -> None:
        super().__init__(store, checkout, prefix)
        self._past = store.index.as_of(moment)
        self.catalog, self._claims = self._past.catalog, self._past.claims

    def searcher(self) -> TextSearcher:
        return self._past.fulltext.searcher()

    def read(self, listing: Listing) -> tuple[str, str] | None:
        """Return None for a page that git has since been told to ignore, which is private now."""
        data = None if self.store.index.is_ignored(listing.path) else self._past.read(listing.path, listing.rev)
        return None if data is None else (listing.rev, text_of(data))

    def reindex(self, paths: Collection[str]) -> bool:
        return False

    def nearest(self, text: str) -> Neighbours | None:
        """Only today's pages have vectors. Those that were different then go by their words."""
        if not (found := super().nearest(text)):
            return None
        return found._replace(missing=found.missing | self._past.restored)

    def is_unreviewed(self, page: SourcePage, lines: object = None, section: str = "") -> bool:
        return False
