"""Choose which part of a page a hook quotes. An agent that has the symptom already is given the remedy."""

from collections.abc import Collection, Sequence
from itertools import takewhile

from vaultmem.base import tokens
from vaultmem.base.lines import one_line
from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.index.layout import PROPERTIES, Chunk
from vaultmem.recall.common_words import specificity
from vaultmem.recall.policy import Request

_SENTENCE_END = lazy(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\d\.)\s+|(?<=[。！？])|\n\s*(?:\n\s*|(?=[-*+|#] |\d+[.)] |```))"
)
_NO_PROSE = lazy(r"(?m)^\s*(?:#{1,6} .*|```.*|~~~.*|---|[|: -]+)$")
_MARKER = lazy(r"^(?:[-*+>]|\d+[.)])\s+")
_MAX_CHUNKS = 4
_HEADING = lazy(r"(?m)^(#{1,6})[ \t]+(.*\S)")
_REMEDY = lazy(r"(?a)\W*(?:\w+\W+){0,2}?(?:solution|fix|resolution|workaround|remedy|guidance|worked|to do)\b")
_DEAD_END = lazy(r"(?a)\b(?:not|no|failed|attempt\w*|tried|wrong|bad|rejected|old)\b|n.t\b")
_SYMPTOM = lazy(r"(?a)\W*(?:the )?(?:symptom|problem|error|issue)s?\W*$")


def whole_sentences(text: str, most: int) -> str:
    """Return as many of the first sentences as fit in that many tokens. Only a first one that is too long is cut."""
    if (start := tokens.cut(text, most)) == text:
        return text
    ends = [end.start() for end in _SENTENCE_END.finditer(text, 0, len(start) + 1) if end.start()]
    return text[: ends[-1]] if ends else f"{start} …"


def gist(text: str, request: Request, most: int) -> str:
    """Return on one line the sentence that bears most on the request, and the next if that fits too."""
    parts = _SENTENCE_END.split(_NO_PROSE.sub("", text))
    sentences = [line for part in parts if (line := _MARKER.sub("", one_line(part)))]
    asked = set(analysis.query_terms(request.text))

    def bearing(sentence: str) -> tuple[float, float]:
        clue = max((clue.found_in(sentence)[0] for clue in request.clues), default=0.0)
        return clue, sum(map(specificity, asked.intersection(analysis.all_terms(sentence))))

    best = sentences.index(max(sentences, key=bearing)) if sentences else 0
    both = " ".join(sentences[best : best + 2])
    return both if tokens.count(both) <= most else whole_sentences(sentences[best], most)


def worth_quoting(text: str, chunks: Sequence[Chunk], number: int, *, quotes_error: bool) -> list[Chunk]:
    """Return a run of the page's passages, given the one that matched."""
    if chunks[number].is_entry:
        return [chunks[number]]
    nested = _with_outer_headings(text, chunks)
    return [chunks[nested.index(chunk)] for chunk in _choose(text, nested, number, quotes_error=quotes_error)]


def _with_outer_headings(text: str, chunks: Sequence[Chunk]) -> list[Chunk]:
    """Return the chunks with each section named as "Outer > Inner", by the headings between them."""
    headings: dict[int, str] = {}
    nested, end = [], 0
    for chunk in chunks:
        for marks, title in _HEADING.findall(text[end : chunk.start]):
            headings = {level: outer for level, outer in headings.items() if level < len(marks)} | {len(marks): title}
        nested.append(chunk._replace(section=" > ".join(headings.values()) or chunk.section))
        end = chunk.end
    return nested


def _choose(text: str, chunks: Sequence[Chunk], number: int, *, quotes_error: bool) -> list[Chunk]:
    match = chunks[number]
    is_labelled = match.section == PROPERTIES or bool(_SYMPTOM.match(_heading(match)))
    if not (quotes_error or is_labelled) or _is_remedy(match):
        return _run(text, chunks[number:], {match.section})
    later = [chunk for chunk in chunks[number:] if chunk.section != PROPERTIES] or [match]
    for at, chunk in enumerate(later):
        if _is_remedy(chunk) and not chunk.is_entry and _is_in_lesson(chunk, match):
            return _run(text, later[at:], {chunk.section})
    # With no remedy by that name, what follows the symptom is likely to hold it.
    own = {chunk.section for chunk in later if is_labelled and _is_in_lesson(chunk, match)}
    own |= {chunk.section for chunk in later if f"{chunk.section} > ".startswith(f"{later[0].section} > ")}
    return _run(text, later, own)


def _heading(chunk: Chunk) -> str:
    return chunk.section.rpartition(" > ")[2].casefold()


def _is_remedy(chunk: Chunk) -> bool:
    return bool(_REMEDY.match(_heading(chunk))) and not _DEAD_END.search(_heading(chunk))


def _is_in_lesson(chunk: Chunk, match: Chunk) -> bool:
    """Whether its heading is beside or right below one of the match's. A page may hold many lessons."""
    parent = chunk.section.rpartition(" > ")[0]
    if match.section in ("", PROPERTIES):
        return " > " not in parent
    return not parent or f"{match.section} > ".startswith(f"{parent} > ")


def _run(text: str, chunks: Sequence[Chunk], sections: Collection[str]) -> list[Chunk]:
    """Return the first passage, and those after it in these sections that only headings part from it."""

    def goes_on(at: int) -> bool:
        between = text[chunks[at - 1].end : chunks[at].start].splitlines()
        is_adjacent = all(line.startswith("#") or not line.strip() for line in between)
        return is_adjacent and chunks[at].section in sections and not chunks[at].is_entry

    return [chunks[0], *(chunks[at] for at in takewhile(goes_on, range(1, min(len(chunks), _MAX_CHUNKS))))]
