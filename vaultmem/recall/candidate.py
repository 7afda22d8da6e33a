"""One possible result on its way through the pipeline, with the reasons for what became of it."""

from functools import cached_property
from typing import TYPE_CHECKING

from vaultmem.base.times import date_of
from vaultmem.index.layout import Chunk
from vaultmem.recall.source import SourcePage
from vaultmem.results.code import Finding
from vaultmem.text import fields

if TYPE_CHECKING:
    from vaultmem.text.entries import Entry


class Candidate:
    def __init__(self, page: SourcePage, chunk: Chunk, score: float, number: int = 0) -> None:
        """`number` is the chunk's place in its page."""
        self.page, self.chunk, self.number, self.score = page, chunk, number, score
        self.stored = page.text[chunk.start : chunk.end]
        self.text = page.as_given(self.stored, is_entry=chunk.is_entry)
        self.project = page.source.current_key(chunk.project or page.listing.project)
        self.confidence = page.listing.confidence if chunk.confidence is None else chunk.confidence
        self.fact: Entry | None = None  # where the unit is a fact
        self.is_foreign = False  # from another project than the caller's
        self.is_own = False  # from the caller's project, and not general
        self.stands_for_page = False  # as in a hook, which shows one passage of a page
        self.is_outdated = False  # the code that it cites has changed
        self.needs_project = False  # an entry of a project, for a caller that is in none
        self.parts: dict[str, float] = {}  # of its score, by name
        self.page_rank = 0.0  # its page's score among the pages
        self.cosine: float | None = None  # a fact's own, else the best of its page; None without the model
        self.relevance = 1.0  # a probability, if the policy has thresholds
        self.holds_clue = self.quotes_error = False
        self.dropped_because = ""
        self.kept_because = "nothing ruled it out"

    @property
    def words(self) -> str:
        """The text without an entry's fields, marks and id."""
        if not self.chunk.is_entry:
            return self.text
        first, *rest = fields.without_marks(fields.without_fields(self.text)).split("\n")
        return "\n".join([fields.BLOCK_ID.sub("", first), *rest])

    @property
    def id_suffix(self) -> str:
        """An entry's id as it is written after its words, if it has one."""
        found = fields.BLOCK_ID.search(self.stored.partition("\n")[0]) if self.chunk.is_entry else None
        return f" ^{found[1]}" if found else ""

    @property
    def labels(self) -> list[str]:
        """Its date, and an entry's marks."""
        return [self.date, *(fields.labels(self.text) if self.chunk.is_entry else [])]

    @cached_property
    def changed(self) -> float:
        """When a fact was written, or a page was last changed."""
        page = self.page
        return page.source.written(page, self.chunk.start) if self.chunk.is_entry else page.listing.changed

    @property
    def date(self) -> str:
        return date_of(self.changed)

    @cached_property
    def code(self) -> Finding | None:
        return self.page.source.check_code(self.page, self.chunk, is_own=self.is_own, for_page=self.stands_for_page)

    @property
    def code_warning(self) -> str:
        return self.page.redact(self.code.warning) if self.code and self.code.is_doubt else ""

    @property
    def is_doubtful(self) -> bool:
        return self.confidence is not None and self.confidence < 0.5

    def explain(self) -> str:
        place = f"{self.page.address} > {self.chunk.section}" if self.chunk.section else self.page.address
        parts = ", ".join(f"{name} {value:.2f}" for name, value in self.parts.items() if value)
        verdict = f"Dropped: {self.dropped_because}" if self.dropped_because else f"Kept: {self.kept_because}"
        return f"{place} scores {self.score:.2f} ({parts or 'by its date'}). {verdict}."
