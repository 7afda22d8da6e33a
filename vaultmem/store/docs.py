"""A project's own docs, open for reading, and as a source for the recall pipeline."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.index.catalog import Listing
from vaultmem.index.docs import DocsIndex
from vaultmem.index.text_search import TextSearcher
from vaultmem.index.vectors import Neighbours
from vaultmem.index.vectors.loading import EmbedderSlot, Models
from vaultmem.recall.source import Source
from vaultmem.settings.added import DOCS
from vaultmem.settings.config import UserConfig
from vaultmem.text.encoding import rev_of, text_of

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder


class Docs:
    def __init__(self, root: Path, models: Models, on_backlog: Callable[[], None]) -> None:
        self.index = DocsIndex(root)
        self._embedder = EmbedderSlot(self.index, models, on_backlog)

    def embedder(self, user: UserConfig) -> "Embedder | None":
        return self._embedder.get(user)

    def close(self) -> None:
        self._embedder.close()
        self.index.close()


class DocsSource(Source):
    def __init__(self, docs: Docs, nearest: Callable[[str], Neighbours | None]) -> None:
        super().__init__(docs.index.catalog, {}, DOCS, f"{DOCS}:")
        self._docs, self._nearest = docs, nearest

    def searcher(self) -> TextSearcher:
        return self._docs.index.fulltext.searcher()

    def read(self, listing: Listing) -> tuple[str, str] | None:
        data = self._docs.index.read(listing.path)
        return None if data is None else (rev_of(data), text_of(data))

    def nearest(self, text: str) -> Neighbours | None:
        return self._nearest(text)
