"""Put the rules together, and render a page's body with the pages that it embeds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from markdown_it import MarkdownIt

from vaultmem.errors import VaultError
from vaultmem.text import entries
from vaultmem.text.model import Page
from vaultmem.text.sections import find_section
from vaultmem.web.views.rendering import raw_html, syntax
from vaultmem.web.views.rendering.renderer import Context, Renderer, sanitised
from vaultmem.web.views.rendering.targets import Target, Targets, is_allowed

_MAX_EMBEDS, _MAX_DEPTH, _MAX_EMBEDDED_CHARACTERS = 40, 3, 100_000  # beyond these, an embed is a link


class Parser(MarkdownIt):
    """Leaves addresses as they were written."""

    def validateLink(self, url: str) -> bool:
        return is_allowed(url.strip())

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


_OPTIONS = {"html": True, "breaks": True, "maxNesting": syntax.MAX_NESTING}
_MARKDOWN = Parser("js-default", _OPTIONS, renderer_cls=Renderer).disable("html_block")
_MARKDOWN.use(syntax.links).use(syntax.others).use(syntax.blocks)
_MARKDOWN.core.ruler.after("inline", "raw_html", raw_html.classify)


def to_html(page: Page, targets: Targets) -> str:
    """Each block has the number of its line in `data-line`."""
    start, text = page.frontmatter.body_start, page.text
    for line in reversed([line for conflict in page.markers for line in conflict.lines if line.start >= start]):
        text = text[: line.start] + re.sub(r"[<=>|]", r"\\\g<0>", text[line.start : line.end]) + text[line.end :]
    return sanitised(_render(text[start:], page.line_of(start), [(page.path, "")], targets, count()))


def _render(text: str, first_line: int, trail: list[tuple[str, str]], targets: Targets, embedded: Iterator[int]) -> str:
    def embed(target: Target) -> str | None:
        place = target.path or "", target.heading
        may = place not in trail and len(trail) <= _MAX_DEPTH and next(embedded) < _MAX_EMBEDS
        page = targets.load(place[0]) if may else None
        part = _embedded_part(page, target.heading) if page else None
        if part is None or len(part) > _MAX_EMBEDDED_CHARACTERS:
            return None
        # Its lines are not this page's, so it must not offer them for ticking.
        return re.sub(r' data-line="\d+"', "", sanitised(_render(part, 1, [*trail, place], targets, embedded)))

    html: str = _MARKDOWN.render(text, {"context": Context(trail[-1][0], targets, embed), "first_line": first_line})
    return html


# The part of a page that `![[Page#Heading]]` or `![[Page#^id]]` means.


def _embedded_part(page: Page, heading: str) -> str | None:
    if not heading:
        return page.text[page.frontmatter.body_start :]
    if heading.startswith("^"):
        return _block(page, heading)
    with suppress(VaultError):
        section = find_section(page.sections, heading)
        return page.text[section.start : section.end]
    return None


def _block(page: Page, mark: str) -> str | None:
    """Return the list item or the block that ends in the id. An id on its own line names the block before it."""
    if not (found := re.search(rf"(?m)(?<!\S){re.escape(mark)}[ \t]*$", page.text)):
        return None
    line = page.text.rfind("\n", 0, found.start()) + 1
    if item := entries.parse(page.text, line):
        return page.text[item.span.start : item.span.end].lstrip()
    blocks = [block for block in page.structure.blocks if block.start < found.start()]
    return page.text[blocks[-1].start : blocks[-1].end] if blocks else None
