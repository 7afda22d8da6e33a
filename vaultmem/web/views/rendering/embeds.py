"""The part of a page that `![[Page#Heading]]` or `![[Page#^id]]` means."""

import re
from contextlib import suppress

from vaultmem.errors import VaultError
from vaultmem.text import entries
from vaultmem.text.model import Page
from vaultmem.text.sections import find_section


def part_of(page: Page, heading: str) -> str | None:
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
