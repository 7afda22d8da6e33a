"""The text changes behind `edit`: replace one snippet, or append to a section."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from vaultmem.base.regex import lazy
from vaultmem.errors import AmbiguousError, InvalidInputError, NotFoundError
from vaultmem.text import code_stamps, escaping
from vaultmem.text.markdown import Span
from vaultmem.text.model import Page
from vaultmem.text.sections import find_section, title_key

_ITEM = lazy(r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)")
# ATX, setext, or a bold line.
_HEADING = lazy(
    r"\s*(?:#{1,6}(.+)|(.+)\n {0,3}(?:=+|-{2,})[ \t]*|((?:\*\*|__).+(?:\*\*|__):?)[ \t]*)(?:\n[ \t]*(?=\n))*(?:\n|\Z)"
)


def replace_snippet(page: Page, old: str, new: str, section: str | None) -> str:
    if not old:
        raise InvalidInputError("`old` is empty. Give the exact text to replace, or use append.")
    text = page.text
    start, end = 0, len(text)
    if section:
        found = find_section(page.sections, section)
        start, end = found.start, found.end
    searched = text if code_stamps.PREFIX.strip() in old else code_stamps.masked(text)
    first = searched.find(old, start, end)
    if first < 0 and (line := _escaped_line_with(old, searched[start:end])) and "\n" not in new:
        return replace_snippet(page, line, escaping.as_stored(escaping.as_given(line).replace(old, new, 1)), section)
    if first < 0:
        lines = [line for line in searched[start:end].split("\n") if len(line) < 2000]
        closest = get_close_matches(old.strip().partition("\n")[0][:2000], lines[:5000], n=1)
        advice = f" The closest line is: {closest[0][:300]}" if closest else ""
        raise NotFoundError(f"`old` is not in {page.path}. Read the page and copy the text exactly.{advice}")
    if (second := searched.find(old, first + 1, end)) >= 0:
        raise AmbiguousError(
            f"`old` occurs more than once in {page.path} (lines {page.line_of(first)} and "
            f"{page.line_of(second)}). Include more of the text around it, or name a section."
        )
    return text[:first] + new + text[first + len(old) :]


def _escaped_line_with(words: str, text: str) -> str:
    """Return the one line that has these words as recall gives them, or ""."""
    found = [line for line in text.split("\n") if "\\" in line and escaping.as_given(line).count(words) == 1]
    return found[0] if len(found) == 1 and escaping.as_stored(escaping.as_given(found[0])) == found[0] else ""


def append(page: Page, addition: str, section: str | None) -> str:
    """Add to the end of a section's own text, or of the page. A list or a table is continued."""
    if not addition.strip():
        raise InvalidInputError("`append` is empty. Give the text to add.")
    found = find_section(page.sections, section) if section else None
    if found:
        addition = _without_headings(addition, found.trail)
    elif page.sections and not _opens_outer_section(addition, page.structure.headings[-1].level):
        addition = _without_headings(addition, page.sections[-1].trail[-1:])
    addition = addition.strip("\n")
    text, end = page.text, len(page.text)
    if found:
        end = found.end if re.match(r"#{1,6} ", addition) else found.own_end
    last_character = len(text[:end].rstrip())
    if not last_character:
        return f"{text}{addition}\n"
    line_end = text.find("\n", last_character)
    before, after = (text, "") if line_end < 0 else (text[:line_end], text[line_end + 1 :])
    blocks = [block for block in page.structure.blocks if block.start < last_character]
    gap = "\n" if not blocks or _continues(page, blocks[-1], addition) else "\n\n"
    apart = "\n" if after.partition("\n")[0].strip() else ""
    return f"{before}{gap}{addition}\n{apart}{after}"


def _opens_outer_section(addition: str, level: int) -> bool:
    hashes = re.match(r"\s*(#+) ", addition)
    return bool(hashes and len(hashes[1]) < level)


def _without_headings(addition: str, trail: Sequence[str]) -> str:
    """Drop the section's own heading, with any of its parents' before it, from the start of the text.

    Models often repeat them, and a second copy would make the section's name ambiguous.
    """
    rest = addition
    for title in trail[:-1]:
        rest = rest[_heading_end(rest, title) :]
    for text in (rest, addition):
        if end := _heading_end(text, trail[-1]):
            if not text[end:].strip():
                raise InvalidInputError(
                    f"`append` holds only the heading {trail[-1][:100]!r}, which is there. Give the text to add."
                )
            return text[end:]
    return addition


def _heading_end(text: str, title: str) -> int:
    """Where a heading of that title ends, if the text starts with one; else 0."""
    heading = _HEADING.match(text)
    if not heading or re.fullmatch(r"\s*#[^\s#]+\s*", heading[0]):  # a #tag
        return 0
    found = re.sub(r"\s#+\Z", "", (heading[1] or heading[2] or heading[3]).rstrip())
    return heading.end() if title_key(found) == title_key(title) else 0


def with_fence_closed(page: Page) -> str:
    """Return the text with a final open code fence closed, since it would swallow whatever is appended."""
    fences = Page(page.path, f"{page.text}\n\nx").structure.fences
    opening = (
        re.match(r" *(`+|~+)", page.text[fences[-1].start :])
        if fences and fences[-1].end > len(page.text) + 2
        else None
    )
    return f"{page.text.rstrip()}\n{opening[1]}\n" if opening else page.text


def _continues(page: Page, block: Span, addition: str) -> bool:
    if block in page.structure.tables:
        return addition.lstrip().startswith("|")
    return bool(_ITEM.match(page.text, block.start) and _ITEM.match(addition))
