"""The structure of a Markdown body, as character ranges in the page's text."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyromark

from vaultmem.base.regex import lazy

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_WIKILINKS | pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
)
_ATX = lazy(r"\s*#{1,6}(?:[ \t]+(.*?))??(?:[ \t]+#+)?\s*", re.S)
_RECORDED = frozenset({"Heading", "CodeBlock", "HtmlBlock", "Table", "Link", "Image"})


class Span(NamedTuple):
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Heading(NamedTuple):
    level: int
    title: str
    span: Span


class RawLink(NamedTuple):
    wiki: bool
    span: Span


@dataclass
class Structure:
    blocks: list[Span] = field(default_factory=list)  # top level only
    headings: list[Heading] = field(default_factory=list)  # top level only
    fences: list[Span] = field(default_factory=list)
    indented_code: list[Span] = field(default_factory=list)
    html_blocks: list[Span] = field(default_factory=list)
    inline_code: list[Span] = field(default_factory=list)  # with inline HTML
    tables: list[Span] = field(default_factory=list)
    links: list[RawLink] = field(default_factory=list)

    @property
    def literal(self) -> list[Span]:
        """The code and HTML spans, where link and tag syntax is not interpreted."""
        return sorted(self.fences + self.indented_code + self.html_blocks + self.inline_code)


def scan(text: str, start: int = 0) -> Structure:
    """The structure of `text[start:]`."""
    body = text[start:]
    found = _events(body)
    offsets = _character_offsets(body, {offset for *_, begin, end in found for offset in (begin, end)})
    structure = Structure()
    for kind, detail, depth, begin, end in found:
        span = Span(start + offsets[begin], start + offsets[end])
        if depth == 0:
            structure.blocks.append(span)
        if kind == "Heading" and depth == 0:
            structure.headings.append(Heading(int(detail["level"][1]), _title(text[span.start : span.end]), span))
        elif kind == "CodeBlock":
            (structure.indented_code if detail == "Indented" else structure.fences).append(span)
        elif kind == "HtmlBlock":
            structure.html_blocks.append(span)
        elif kind == "Table":
            structure.tables.append(span)
        elif kind == "Code":
            structure.inline_code.append(span)
        elif kind in ("Link", "Image") and (detail["link_type"] == "Inline" or "WikiLink" in detail["link_type"]):
            structure.links.append(RawLink(detail["link_type"] != "Inline", span))
    return structure


def _events(body: str) -> list[tuple[str, Any, int, int, int]]:
    found: list[tuple[str, Any, int, int, int]] = []
    depth = 0
    events: Any = _PARSER.events_with_range(body)
    for event, where in events:
        if event == "Rule":
            found.append(("Rule", None, depth, where["start"], where["end"]))
        elif isinstance(event, str) or "Text" in event:
            continue
        elif "End" in event:
            depth -= 1
        elif "Start" in event:
            tag = event["Start"]
            kind, detail = (tag, None) if isinstance(tag, str) else next(iter(tag.items()))
            if depth == 0 or kind in _RECORDED:
                found.append((kind, detail, depth, where["start"], where["end"]))
            depth += 1
        elif "Code" in event or "InlineHtml" in event:
            found.append(("Code", None, depth, where["start"], where["end"]))
    return found


def _character_offsets(body: str, byte_offsets: set[int]) -> dict[int, int]:
    data = body.encode()
    offsets = {}
    previous = characters = 0
    for offset in sorted(byte_offsets):
        characters += len(data[previous:offset].decode())
        offsets[offset] = characters
        previous = offset
    return offsets


def _title(source: str) -> str:
    source = re.sub(r"[ \t]+", " ", source.rstrip())
    if "\n" in source:
        return " ".join(source.rpartition("\n")[0].split())  # underlined with === or ---
    match = _ATX.fullmatch(source)
    return (match[1] or "").strip() if match else source


def blank_out(text: str, spans: list[Span]) -> str:
    """`text` with the spans masked, so that a search skips them and positions still hold."""
    parts = []
    position = 0
    for start, end in sorted(spans):
        if end > position:
            start = max(start, position)
            parts += [text[position:start], re.sub(r"[^\n]", "\0", text[start:end])]
            position = end
    return "".join(parts) + text[position:]
