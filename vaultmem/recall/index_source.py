"""A vault's index as it is on disk, for a hook. It loads no git or YAML library, takes no lock and writes nothing."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from vaultmem.base import appdata, charsets
from vaultmem.base.sqlite import Database
from vaultmem.index.catalog import Catalog, Listing
from vaultmem.index.freshness import DocsFreshness, Freshness
from vaultmem.index.schema import CATALOG, FOLDER, TEXT_FOLDER, DamagedIndexError
from vaultmem.recall.source import Source, SourcePage
from vaultmem.results.code import CodeCheck
from vaultmem.settings import doc_folders
from vaultmem.settings.cache import Place
from vaultmem.text import limits

if TYPE_CHECKING:
    from vaultmem.index.text_search import TextSearcher
    from vaultmem.index.vectors import Neighbours
    from vaultmem.index.vectors.channel import Question


class IndexSource(Source):
    def __init__(self, place: Place, code_check: Callable[[str], CodeCheck | None] = lambda _: None) -> None:
        self._place, self._code_check = place, code_check
        self._question: Question | None = None
        cache = doc_folders.cache_folder(place.root) if place.docs else appdata.vault_folder("cache", place.root)
        # Where a server announces that it lends its model.
        self.channel_folder = cache if place.docs else appdata.vault_folder("state", place.root)
        self._folder = os.path.join(cache, FOLDER)
        self._database = Database(os.path.join(self._folder, "catalog.sqlite"), [CATALOG], timeout=0.2)
        index = place.root, self._folder, self._database
        self.freshness = DocsFreshness(*index, place.docs) if place.docs else Freshness(*index)
        super().__init__(Catalog(self._database), place.renamed_projects, place.name, place.prefix)

    def searcher(self) -> "TextSearcher | None":
        from vaultmem.index.text_search import TextSearcher

        if not self.freshness.is_searchable():
            return None
        return TextSearcher.open(os.path.join(self._folder, TEXT_FOLDER + self._database.meta("generation")))

    def is_usable(self) -> bool:
        """Whether its index opens. One that is locked or damaged must not stop the others."""
        try:
            self.searcher()
        except (DamagedIndexError, sqlite3.Error, OSError):
            return False
        return True

    @contextmanager
    def asking(self, question: "Question") -> Iterator[None]:
        """Answer `nearest` with a question that is already on its way to a server's model."""
        self._question = question
        try:
            yield
        finally:
            question.close()

    def nearest(self, text: str) -> "Neighbours | None":
        return self._question.answer() if self._question else None

    def read(self, listing: Listing) -> tuple[str, str] | None:
        """Return None unless the file, and the ignore rules above it, are as the catalog knows them."""
        if self.freshness.have_rules_changed(listing.path.rpartition("/")[0]):
            return None
        path = os.path.join(os.fsencode(self._place.root), listing.path.encode())
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(limits.PAGE_BYTES)
            if os.lstat(path).st_mtime == listing.mtime:  # after the read, so that a save in between shows
                return listing.rev, charsets.text_of(data)
        return None

    def code_check(self, page: SourcePage) -> CodeCheck | None:
        return self._code_check(page.text)

    def is_unreviewed(self, page: SourcePage, lines: Sequence[str] | None = None, section: str = "") -> bool:
        """Whether the page differs from the accepted one. Only git could tell that for single lines."""
        is_on = self._place.review or bool(self.catalog.accepted_commit())
        return is_on and not self.catalog.is_accepted(page.path, page.rev)
