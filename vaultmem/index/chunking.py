"""Cut a page into passages: the pieces of one section that recall ranks and returns."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from vaultmem.base import tokens
from vaultmem.index import analysis, layout
from vaultmem.index.layout import PROPERTIES, Chunk
from vaultmem.index.schema import BUILTIN
from vaultmem.settings import project_keys
from vaultmem.text import builtins, code_stamps, entries, escaping, facts, fields, links
from vaultmem.text.fields import confidence_of
from vaultmem.text.markdown import Span
from vaultmem.text.model import Page

TARGET_TOKENS = 128

_WHOLE_CODE_TOKENS = 400  # half a command is worse than a long passage
_WHOLE_ENTRY_TOKENS = 3000
_LABEL_KEYS = frozenset(
    {"type", "title", "id", "tags", "aliases", "status", "cssclasses", "builtin", "priority", "project"}
)
_MASK = "\ud800"  # in no page's text
_UNMASKED = re.compile(f"[^{_MASK}]+")
_SPLITTERS = (re.compile(r"\n(?=\S)"), re.compile(r"\n"), re.compile(r"[.!?]\s+|[。！？]"), re.compile(r"\s+"))


def chunks_of(page: Page) -> list[Chunk]:
    block = page.frontmatter
    found = []
    starts = [block.body_start, *(heading.span.end for heading in page.structure.headings)]
    ends = [*(section.start for section in page.sections), len(page.text)]
    labels = ["", *(section.label for section in page.sections)]
    alone = _entry_spans(page)
    block_starts = (page.text.rfind("\n", 0, span.start) + 1 for span in page.structure.blocks)
    boundaries = iter(sorted({*block_starts, *alone, *alone.values(), len(page.text)}))
    fences = {page.text.rfind("\n", 0, span.start) + 1 for span in page.structure.fences}
    unsplit = dict.fromkeys(fences, _WHOLE_CODE_TOKENS) | dict.fromkeys(alone, _WHOLE_ENTRY_TOKENS)
    boundary = next(boundaries)
    for start, end, label in zip(starts, ends, labels, strict=True):
        cuts = [start]
        while boundary < end:
            if boundary > cuts[-1]:
                cuts.append(boundary)
            boundary = next(boundaries, end)
        pieces = [
            piece
            for span in map(Span, cuts, [*cuts[1:], end])
            for piece in _pieces(page.text, span, unsplit.get(span.start, TARGET_TOKENS * 3 // 2))
        ]
        found += _gather(page.text, pieces, label, alone)
    if not found:  # only headings, or nothing
        found = _gather(page.text, list(_pieces(page.text, Span(block.body_start, len(page.text)), TARGET_TOKENS)), "")
    informative = any(entry.name not in _LABEL_KEYS and entry.node.value for entry in block.entries)
    if informative or block.problem or not found:
        stamps = [edge for line in code_stamps.LINE.finditer(page.text, block.start, block.end) for edge in line.span()]
        between = map(Span, [block.start, *stamps[1::2]], [*stamps[::2], block.end])
        found[:0] = [
            chunk
            for span in between
            for chunk in _gather(page.text, list(_pieces(page.text, span, TARGET_TOKENS)), PROPERTIES)
        ]
    return [_with_fields(page.text, chunk) for chunk in _without_data(page.text, found)] or [Chunk(0, 0, "")]


def entry_chunk(chunk: Chunk, entry: entries.Entry) -> Chunk:
    """Return the chunk with the entry's project, confidence and entity, so that no reader parses them again."""
    project, confidence = project_keys.current_key(entry.project, {}), confidence_of(entry.fields.get("confidence"))
    return chunk._replace(project=project, confidence=confidence, about=entry.about)


def _with_fields(text: str, chunk: Chunk) -> Chunk:
    entry = entries.parse(text, text.rfind("\n", 0, chunk.start) + 1) if chunk.is_entry else None
    return entry_chunk(chunk, entry) if entry else chunk


def _without_data(text: str, chunks: list[Chunk]) -> list[Chunk]:
    """Cut the base64 of inline images out of the passages."""
    if ";base64," not in text:
        return chunks
    masked = links.DATA_URI.sub(lambda data: _MASK * len(data[0]), text)
    return [
        chunk._replace(start=piece.start(), end=piece.end())
        for chunk in chunks
        for piece in _UNMASKED.finditer(masked, chunk.start, chunk.end)
        if piece[0].strip()
    ]


def _entry_spans(page: Page) -> dict[int, int]:
    with_fields = [entry for entry in entries.in_section(page, None) if entry.fields] if "::" in page.text else []
    return {entry.span.start: entry.span.end for entry in (*with_fields, *entries.in_section(page, facts.HEADING))}


def _pieces(text: str, span: Span, most: int, depth: int = 0) -> Iterator[tuple[Span, int]]:
    """Split at list items, then lines, sentences and words, until each piece is small enough."""
    size = tokens.roughly(text[span.start : span.end]) + 1
    if size <= most or depth > len(_SPLITTERS):
        yield span, size
        return
    if depth < len(_SPLITTERS):
        cuts = [match.end() for match in _SPLITTERS[depth].finditer(text, span.start, span.end)]
    else:
        cuts = list(range(span.start + TARGET_TOKENS, span.end, TARGET_TOKENS))
    for inner in map(Span, [span.start, *cuts], [*cuts, span.end]):
        yield from _pieces(text, inner, TARGET_TOKENS, depth + 1)


def _gather(text: str, pieces: list[tuple[Span, int]], label: str, alone: Collection[int] = ()) -> list[Chunk]:
    groups: list[Chunk] = []
    held = 0
    for (start, end), size in pieces:
        joinable = groups and start not in alone and not groups[-1].is_entry
        if joinable and (held + size <= TARGET_TOKENS or held < TARGET_TOKENS // 4):
            groups[-1], held = Chunk(groups[-1].start, end, label), held + size
        else:
            groups.append(Chunk(start, end, label, start in alone))
            held = size
    trimmed = []
    for chunk in groups:
        content = text[chunk.start : chunk.end]
        if content.strip():
            start = chunk.end - len(content.lstrip("\n"))
            trimmed.append(chunk._replace(start=start, end=chunk.start + len(content.rstrip())))
    return trimmed


# What the full-text index holds of a page. It is plain data, so that another process can build it.


class Document(NamedTuple):
    rev: str
    number: int
    types: list[str]
    title: str
    text: str
    passages: list[str]
    layout: bytes


def document_of(page: Page, rev: str) -> Document:
    names = dict.fromkeys([page.name, page.title, *page.aliases, page.frontmatter.text("id")])
    title = analysis.prepare("\n".join(names))
    tags = analysis.prepare(" ".join(page.frontmatter.items("tags")))
    headings = {section.label: analysis.prepare(section.trail[-1]) for section in page.sections}
    chunks = chunks_of(page)
    texts = [
        analysis.prepare(escaping.as_given(fields.searchable(page.text[chunk.start : chunk.end]))) for chunk in chunks
    ]
    # A heading with no text of its own is in no passage, so the first one carries it.
    bare = " ".join(headings[label] for label in headings.keys() - {chunk.section for chunk in chunks})
    labels = [f"{title}\n{headings.get(chunk.section, '')}" for chunk in chunks]
    labels[0] += f"\n{tags}\n{bare}"
    return Document(
        rev=rev,
        number=layout.number_of(page.path, rev),
        types=[builtins.type_of(page), *([BUILTIN] if builtins.is_builtin(page) else [])],
        title=title,
        text="\n".join([title, tags, *headings.values(), *texts]),
        passages=[f"{label}\n{text}" for label, text in zip(labels, texts, strict=True)],
        layout=layout.encode(rev, chunks),
    )
