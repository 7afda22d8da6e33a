"""One-line list entries with inline fields, as facts, observations and journal lines are written.

`- TEXT [key:: value] ^id`. The fields are Dataview's, and the id is an Obsidian block id.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from posixpath import commonprefix

from vaultmem.base.lines import CODE, one_line
from vaultmem.base.regex import lazy
from vaultmem.text.escaping import escape, unescape
from vaultmem.text.fields import BLOCK_ID, FIELD, SPACE, without_fields
from vaultmem.text.fields import KEYS as KEYS
from vaultmem.text.markdown import Span
from vaultmem.text.model import Page
from vaultmem.text.sections import Section, title_key

OWN_ID = "f[0-9a-f]{7}"

# One of ours anywhere but in code or a link, or anyone's at the end.
_INNER_ID = lazy(rf"{CODE}|(?<![#\[\\])\^(?P<id>{OWN_ID}(?![\w-])|(?<=\s\^)[A-Za-z0-9-]+(?=\s*\Z))")
_BULLET = r"(?:[-*+]|\d{1,9}[.)])"
_INDENT = rf"(?: (?=\S))?(?P<indent>{SPACE}*)"  # one space is no indent
_MARKER = lazy(rf"^{_INDENT}{_BULLET}{SPACE}+(?=\S)", re.M)
_ITEM = lazy(
    rf"^{_INDENT}{_BULLET}{SPACE}+(?P<lead>\S.*(?:\n(?!{SPACE}*(?:>|{_BULLET}){SPACE})[ \t]+\S.*)*)"
    r"(?:(?:\n[ \t]*(?=\n))*\n(?:(?P=indent)(?:  |\t)).*\S.*)*",
    re.M,
)
_SIGN_OF_FACT = lazy(rf"(?<![#\[\\])\^{OWN_ID}\b|\S{SPACE}*\[{SPACE}*(?i:confidence){SPACE}*::")
# A line that stands for a heading: bold, with hashes but no space, or ending in a colon.
_LABEL = lazy(rf"^(?!{_BULLET}\s)(?:(?:\*\*|__).+(?:\*\*|__):?|#{{2,6}}.+|\S.*[:：]){SPACE}*$", re.M)


@dataclass(frozen=True)
class Entry:
    text: str
    fields: Mapping[str, str]
    id: str  # empty if the line has none
    lead: Span  # its own lines, without the last line end
    span: Span  # with whatever is indented under it
    remark: str = ""  # what a person typed after a fact's id, as it stands

    @property
    def words(self) -> str:
        """The text with the remark, for showing."""
        return one_line(f"{self.text} {self.remark}")

    @property
    def project(self) -> str:
        return self.fields.get("project", "")

    @property
    def about(self) -> str:
        """The entity's name, whether or not it is a link."""
        value = self.fields.get("about", "")
        return value[2:-2].partition("|")[0].rpartition("/")[2] if value.startswith("[[") else value


def render(text: str, fields: Mapping[str, str], entry_id: str = "", *, marker: str = "- ") -> str:
    """Write an entry as one line, escaped so that whatever the text holds stays text."""
    parts = [f"[{key}:: {_value(value)}]" for key, value in fields.items() if value]
    return " ".join([marker + escape(one_line(text)), *parts, *([f"^{entry_id}"] if entry_id else [])])


def _value(value: str) -> str:
    value = one_line(value)
    return value if re.fullmatch(r"\[\[[^\[\]]+\]\]", value) else value.translate(str.maketrans("[]`", "()'"))


def rewrite(text: str, entry: Entry, words: str, fields: Mapping[str, str]) -> str:
    """Return the page's text with new words and fields in the entry. Its indent, marker, id and remark stay."""
    marker = _MARKER.match(text, entry.lead.start)
    line = render(words, fields, entry.id, marker=(bullet := marker[0] if marker else "- "))
    if entry.text in text[entry.lead.start : entry.lead.end] and escape(added := _added(entry.text, words)) == added:
        # The markup that a person typed stays markup, if it reads back the same.
        typed = render("", fields, entry.id, marker=bullet + words)
        is_kept = escape(entry.text) != entry.text and (read := parse(typed, 0)) and read.text == words
        line = typed if is_kept else line
    gap = " " if entry.remark[:1].strip() else ""
    return text[: entry.lead.start] + line + gap + entry.remark + text[entry.lead.end :]


def _added(old: str, new: str) -> str:
    """Return the part of `new` between the start and the end that it shares with `old`."""
    start = len(commonprefix([old, new]))
    return new[start : len(new) - len(commonprefix([old[start:][::-1], new[start:][::-1]]))]


def parse(text: str, start: int | None = None) -> Entry | None:
    """Parse the top-level item that `text` is, or the item of any depth whose line begins at `start`."""
    match = _ITEM.match(text, start or 0)
    return _entry(match) if match and (start is not None or not match["indent"]) else None


def _entry(match: re.Match[str]) -> Entry:
    return Entry(*_read_lead(match["lead"]), Span(match.start(), match.end("lead")), Span(*match.span()))


@lru_cache(4096)  # a write changes one line of a page that may have hundreds
def _read_lead(lead: str) -> tuple[str, Mapping[str, str], str]:
    """Return an entry's words, fields and id."""
    text = one_line(lead)
    if block_id := BLOCK_ID.search(text):
        text = text[: block_id.start()]
    fields = {
        found["key"].strip(": ").lower(): found["value"].strip() for found in FIELD.finditer(text) if found["key"]
    }
    entry_id = block_id[1] if block_id else ""
    return unescape(without_fields(text).strip(), entry_id, fields.get("project", "")), fields, entry_id


def with_inner_id(text: str, entry: Entry) -> Entry:
    """Return the entry with the id that fields or words follow, if it has one. `text` is the page's."""
    lead = without_fields(_MARKER.sub("", text[entry.lead.start : entry.lead.end], count=1))
    found = next((found for found in _INNER_ID.finditer(lead) if found["id"]), None)
    if not found or not (words := unescape(one_line(lead[: found.start()]))):
        return entry
    remark = lead[found.end() :]
    return replace(entry, text=words, id=found["id"], remark=remark if remark.strip() else "")


def sections_titled(page: Page, title: str) -> list[Section]:
    return [section for section in page.sections if title_key(section.trail[-1]) == title.casefold()]


def in_section(page: Page, title: str | None) -> tuple[Entry, ...]:
    """Return the items under every heading of that title, or in the whole body. Of nested ones, only facts count."""
    if title not in page.entries:
        page.entries[title] = tuple(_read_section(page, title))
    return page.entries[title]


def _read_section(page: Page, title: str | None) -> Iterator[Entry]:
    areas = _areas(page, title) if title else [Span(page.frontmatter.body_start, len(page.text))]
    for block in page.structure.blocks if areas else ():
        overlapping = [area for area in areas if block.overlaps(area)]
        if overlapping and (_is_list(page, block) or (title and _is_loosely_typed_list(page, block))):
            start = max(page.text.rfind("\n", 0, block.start) + 1, min(area.start for area in overlapping))
            yield from _items(page, Span(start, min(block.end, max(area.end for area in overlapping))))


def _areas(page: Page, title: str) -> list[Span]:
    """Return the sections of that title, and what follows a line such as `**Facts**`."""
    areas = [Span(section.start, section.end) for section in sections_titled(page, title)]
    if title.casefold() not in page.text.casefold():
        return areas
    for block in page.structure.blocks:
        label = _LABEL.match(page.text, block.start)
        if label and title_key(label[0].strip().strip("#")) == title.casefold() and not any(map(block.overlaps, areas)):
            end = next((found.start for found in page.sections if found.start > block.start), len(page.text))
            following = _LABEL.search(page.text, label.end(), end)
            areas.append(Span(block.start, following.start() if following else end))
    return areas


def _is_list(page: Page, block: Span) -> bool:
    return bool(re.match(rf" {{0,3}}{_BULLET}\s", page.text[block.start : block.start + 14]))


def _is_loosely_typed_list(page: Page, block: Span) -> bool:
    """Whether the block is a list that Markdown takes for code or a paragraph, because of its spaces."""
    if block in page.structure.indented_code:
        return bool(_MARKER.match(page.text, page.text.rfind("\n", 0, block.start) + 1))
    return block not in page.structure.fences and block not in page.structure.html_blocks


def _items(page: Page, area: Span) -> Iterator[Entry]:
    text, starts = page.text, []
    nested_from = None  # the indent at which an item is under the last top-level one
    for marker in _MARKER.finditer(text, area.start, area.end):
        indent = len(marker["indent"].expandtabs(4))
        if nested_from is None or indent < nested_from:
            nested_from = indent + 2
            starts.append(marker.start())
        elif _is_nested_fact(page, marker):
            starts.append(marker.start())
    for start, end in zip(starts, [*starts[1:], area.end], strict=False):
        if match := _ITEM.match(text, start, end):
            yield _entry(match)


def _is_nested_fact(page: Page, marker: re.Match[str]) -> bool:
    """Whether a nested item has its own id or confidence. If not, it is a detail of the one above."""
    line_end = page.text.find("\n", marker.end())
    line = Span(marker.end(), len(page.text) if line_end < 0 else line_end)
    return bool(_SIGN_OF_FACT.search(page.text, *line)) and not any(map(line.overlaps, page.structure.fences))


def without(text: str, spans: list[Span]) -> str:
    """Return the text without these whole lines."""
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end + 1 :]
    return text


def replaced(text: str, new: Mapping[Span, str]) -> str:
    for (start, end), words in sorted(new.items(), reverse=True):
        text = text[:start] + words + text[end:]
    return text
