"""What the pipeline reads from: a catalog, a full-text index, and the text of pages. It hides git."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from vaultmem.index.catalog import Catalog, Listing
from vaultmem.index.layout import Chunk
from vaultmem.results.code import CodeCheck, Finding
from vaultmem.settings import project_keys
from vaultmem.settings.added import DOCS
from vaultmem.text import claims, escaping
from vaultmem.text.types import PAST_TYPES, holds_entries, undecided

if TYPE_CHECKING:  # a prompt that names a routine loads none of these
    from vaultmem.index.text_search import TextSearcher
    from vaultmem.index.vectors import Neighbours
    from vaultmem.text.model import Page


class Source(ABC):
    def __init__(self, catalog: Catalog, renamed_projects: Mapping[str, str], name: str, prefix: str) -> None:
        """`prefix` goes before a path to say which vault has it, and is empty if only one is in play."""
        self.catalog, self.name, self.prefix = catalog, name, prefix
        self.is_docs = name == DOCS and bool(prefix)
        self._renamed_projects = renamed_projects

    @abstractmethod
    def searcher(self) -> "TextSearcher | None":
        """Return the full-text index, or None while it is being built."""

    @abstractmethod
    def read(self, listing: Listing) -> tuple[str, str] | None:
        """Return a page's rev and text as they are now, or None if it is gone or may not be shown."""

    def reindex(self, paths: Collection[str]) -> bool:
        """Index these pages again. Returns False if this source cannot."""
        return False

    def nearest(self, text: str) -> "Neighbours | None":
        """Return the passages that are nearest in meaning, or None if this source has no vectors."""
        return None

    def read_counts(self, paths: Collection[str]) -> Mapping[str, int]:
        return {}

    def is_unreviewed(self, page: "SourcePage", lines: Sequence[str] | None = None, section: str = "") -> bool:
        """Whether the team has yet to accept the page, or these lines of one of its sections."""
        return False

    def written(self, page: "SourcePage", start: int) -> float:
        """Return when the entry that begins there was written."""
        return min(self.catalog.written(page.path, claims.key_at(page.text, start)) or 2**40, page.listing.changed)

    def check_code(self, page: "SourcePage", chunk: Chunk, *, is_own: bool, for_page: bool) -> Finding | None:
        """Check the code that a passage cites. `is_own` says that it belongs to the caller's project.

        `for_page` says that it is shown in place of its page, so that a doubt about the rest is told too.
        """
        if page.listing.type in PAST_TYPES or not (is_own or page.code_check or self.may_have_stamps(page)):
            return None
        if not (check := page.code_check or self.code_check(page)):
            return None
        page.code_check = check
        if chunk.is_entry:
            return check.of_entry(chunk.start, chunk.end, is_own=is_own)
        if not for_page:
            return check.of_passage(chunk.start, chunk.end, is_own=is_own)
        entries = [(other.start, other.end) for other in page.chunks if other.is_entry]
        return check.of_page(chunk.start, chunk.end, entries, is_own=is_own)

    def may_have_stamps(self, page: "SourcePage") -> bool:
        return False

    def code_check(self, page: "SourcePage") -> CodeCheck | None:
        return None

    def redact(self, text: str) -> str:
        from vaultmem.text import secrets

        return secrets.blanked(text, ())

    def current_key(self, project: str) -> str:
        return project_keys.current_key(project, self._renamed_projects)

    def applicable_keys(self, project: str) -> list[str]:
        """Return the keys of what applies in a project: its own, its earlier ones, and "" for what is general."""
        return [*project_keys.all_keys(project, self._renamed_projects), ""]

    def load(self, listing: Listing, chunks: Sequence[Chunk] = ()) -> "SourcePage | None":
        return SourcePage(self, listing, *found, chunks) if (found := self.read(listing)) else None


class SourcePage:
    """One rev of one page of one source."""

    def __init__(self, source: Source, listing: Listing, rev: str, text: str, chunks: Sequence[Chunk]) -> None:
        self.source, self.listing, self.path = source, listing, listing.path
        self.rev, self.text, self.chunks = rev, text, chunks
        self.address = source.prefix + listing.path
        self.code_check: CodeCheck | None = None
        # The catalog's flags spare parsing the page, but they hold only for the rev that it has seen.
        self.may_have_conflicts = bool(listing.conflicts) or rev != listing.rev
        self.may_have_secrets = bool(listing.secrets) or rev != listing.rev

    @cached_property
    def parsed(self) -> "Page":
        from vaultmem.text.model import Page

        return Page(self.path, self.text)

    @cached_property
    def undecided(self) -> str:
        return undecided(self.path, self.text, self.listing.body)

    @cached_property
    def redacted(self) -> str:
        """The text with its credentials blanked. Positions stay the same."""
        return self.redact(self.text)

    def as_given(self, text: str, *, is_entry: bool) -> str:
        """Undo the escapes in a part that vaultmem wrote. Any other text stays as it is in the file."""
        return escaping.as_given(text) if is_entry or holds_entries(self.listing.type, self.path) else text

    def redact(self, text: str) -> str:
        """Blank the credentials in a text that comes from this page. The patterns are slow to load."""
        return self.source.redact(text) if self.may_have_secrets else text
