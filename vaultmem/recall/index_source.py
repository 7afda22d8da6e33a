"""A vault's index as it is on disk, for a hook. It loads no git or YAML library, takes no lock and writes nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from vaultmem.base import appdata, charsets
from vaultmem.base.sqlite import Database
from vaultmem.index.catalog import Catalog, Listing
from vaultmem.index.freshness import Freshness
from vaultmem.index.schema import CATALOG, FOLDER, TEXT_FOLDER
from vaultmem.page import limits
from vaultmem.recall.source import Source, SourcePage
from vaultmem.results.code import CodeCheck
from vaultmem.settings.cache import Settings

if TYPE_CHECKING:
    from vaultmem.index.text_search import TextSearcher
    from vaultmem.index.vectors import Neighbours
    from vaultmem.index.vectors.channel import Question


class IndexSource(Source):
    def __init__(self, settings: Settings, code_check: Callable[[str], CodeCheck | None] = lambda _: None) -> None:
        self._settings, self._code_check = settings, code_check
        self._question: Question | None = None
        self._folder = os.path.join(appdata.vault_folder("cache", settings.root), FOLDER)
        self._database = Database(os.path.join(self._folder, "catalog.sqlite"), [CATALOG], timeout=0.2)
        self.freshness = Freshness(settings.root, self._folder, self._database)
        super().__init__(Catalog(self._database), settings.renamed_projects)

    def searcher(self) -> "TextSearcher | None":
        from vaultmem.index.text_search import TextSearcher

        if not self.freshness.is_searchable():
            return None
        return TextSearcher.open(os.path.join(self._folder, TEXT_FOLDER + self._database.meta("generation")))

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
        path = os.path.join(os.fsencode(self._settings.root), listing.path.encode())
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(limits.PAGE_BYTES)
            if os.lstat(path).st_mtime == listing.mtime:  # after the read, so that a save in between shows
                return listing.rev, charsets.text_of(data)
        return None

    def code_check(self, page: SourcePage) -> CodeCheck | None:
        return self._code_check(page.text)

    def is_unreviewed(self, page: SourcePage, lines: Sequence[str] | None = None, section: str = "") -> bool:
        """Whether the page differs from the accepted one. Only git could tell that for single lines."""
        is_on = self._settings.review or bool(self.catalog.accepted_commit())
        return is_on and not self.catalog.is_accepted(page.path, page.rev)
