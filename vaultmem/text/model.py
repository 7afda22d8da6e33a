"""A parsed page. Each part is computed on first use."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from vaultmem.base.lines import one_line
from vaultmem.text import callouts, frontmatter, links, logseq, markdown, markers, names
from vaultmem.text.markdown import Span
from vaultmem.text.markers import Markers
from vaultmem.text.sections import Section, sections_of
from vaultmem.text.types import retirement

if TYPE_CHECKING:
    from vaultmem.text.entries import Entry


_LARGE = 50_000  # characters


def _no_parts(text: str) -> dict[str, object]:
    return {}


_parts, _large_parts = lru_cache(256)(_no_parts), lru_cache(4)(_no_parts)


class Page:
    """Recent pages with the same text share their parts, so no step parses what an earlier one has."""

    __slots__ = ("__dict__", "path")

    def __init__(self, path: str, text: str) -> None:
        self.__dict__ = _parts(text) if len(text) < _LARGE else _large_parts(text)
        self.path = path
        self.text = text

    @cached_property
    def entries(self) -> "dict[object, tuple[Entry, ...]]":
        """The lists that `in_section` and `facts_of` have read so far."""
        return {}

    @cached_property
    def frontmatter(self) -> frontmatter.Frontmatter:
        return frontmatter.parse(self.text)

    @cached_property
    def structure(self) -> markdown.Structure:
        text = markers.masked(self.text, self.markers) if self.markers else self.text
        return markdown.scan(text, self.frontmatter.body_start)

    @cached_property
    def sections(self) -> list[Section]:
        return sections_of(self.text, self.structure.headings)

    @cached_property
    def links(self) -> list[links.Link]:
        in_body = links.body_links(self.text, self.frontmatter.body_start, self.structure)
        return links.frontmatter_links(self.text, self.frontmatter) + in_body

    @cached_property
    def prose(self) -> str:
        """The text with frontmatter, code and links masked."""
        masked = [Span(0, self.frontmatter.body_start), *(link.span for link in self.structure.links)]
        return markdown.blank_out(self.text, masked + self.structure.literal)

    @cached_property
    def tags(self) -> list[str]:
        inline = links.inline_tags(self.prose.replace("\0", "`")) if "#" in self.text else []
        tags = (names.fold(tag.lstrip("#")) for tag in self._items("tags", "tags") + inline)
        return list(dict.fromkeys(filter(None, tags)))

    @cached_property
    def conflicts(self) -> list[callouts.Callout]:
        return callouts.find(self.text, self.structure) if "[!" in self.text else []

    @cached_property
    def markers(self) -> list[Markers]:
        """The conflicts that another tool left."""
        if not markers.may_have(self.text):
            return []
        return markers.find(self.text, markdown.scan(self.text, self.frontmatter.body_start).fences)

    @property
    def name(self) -> str:
        return names.name_of(self.path)

    @property
    def title(self) -> str:
        stated = self.frontmatter.text("title") or self._logseq.get("title", "").removeprefix("[[").removesuffix("]]")
        return one_line(stated or logseq.title_in_name(self.name)) or self.name

    @property
    def type(self) -> str:
        return self.frontmatter.text("type").casefold()

    @property
    def aliases(self) -> list[str]:
        return self._items("aliases", "alias")

    @cached_property
    def _logseq(self) -> dict[str, str]:
        return {} if self.frontmatter.body_start else logseq.properties(self.text)

    def _items(self, key: str, logseq_key: str) -> list[str]:
        return logseq.items(self._logseq[logseq_key]) if logseq_key in self._logseq else self.frontmatter.items(key)

    @property
    def retirement(self) -> str:
        """The words that retire the page, such as its status; empty for a page that is in force."""
        if self.path not in self._retirements:
            self._retirements[self.path] = retirement(self.path, self.text, self.frontmatter)
        return self._retirements[self.path]

    @cached_property
    def _retirements(self) -> dict[str, str]:
        return {}

    @property
    def retired(self) -> bool:
        return bool(self.retirement)

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1
