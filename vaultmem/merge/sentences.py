"""Merge one paragraph or list item by sentence. Two edits to one sentence always conflict."""

import re
from typing import NamedTuple

from vaultmem.merge import lines, matching
from vaultmem.merge.linediff import common_ends
from vaultmem.merge.outcome import Collision, Merged, choose, collide, differ

# Indentation, quote marks and a list marker. A checkbox belongs to the sentence: to tick an item
# that the other side reworded would claim something that nobody said.
PREFIX = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$))?")

_CLOSERS = r"""["'”’)\]*_~=」』）】》〉〕]*+"""
_ENDS_SENTENCE = re.compile(rf"[.!?…。！？]{_CLOSERS}\s*\Z")
_ENDS_CJK_SENTENCE = re.compile(rf"[。！？]{_CLOSERS}\Z")
# No sentence ends inside a span, or its closing mark could be parted from its opening one.
_LITERAL = r"`+[^`\n]*`+|\[[^\[\]\n]*\]|\([^()\n]*\)|\"[^\"\n]*\"|%%.*?%%|<!--.*?-->"
_QUOTED = "|".join(rf"{pair[0]}[^{pair}\n]*{pair[1]}" for pair in ("“”", "「」", "『』", "（）", "【】", "《》"))
_EMPHASISED = r"(?P<mark>\*{1,3}|(?<![A-Za-z0-9])_{1,3}|==|~~)(?![\s*_])[^\n]{1,500}?(?<!\s)(?P=mark)"
_BREAK = re.compile(
    rf"(?P<skip>{_LITERAL})|(?P<span>{_QUOTED}|{_EMPHASISED})|(?P<line>\n[\s>]*)"
    rf"""|(?P<stop>[.!?。！？]++["'”’)\]」』）】》〉〕]*+)"""
)
_SPACE = re.compile(r"[ \t]*+(?=\S)")
_HARD_BREAK = re.compile(r"(?<=\S) {2,}(?=\n|\Z)")
_LABEL = re.compile(r"(?:\[.\] )?[*_`]*([^\W\d][\w -]{0,30}?)[*_`]* ?(?::(?!//)|[：=])")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d]|vs|cf|ca|etc|incl|approx|mrs?|ms|dr|prof|st|no|fig|inc|ltd|jr|sr)|\.)\.\Z", re.I
)
_ORDINAL = re.compile(r"(?:^[-*+>\s]*|\b(?:am|ab|bis|vom|zum|im|de[mnr]) )\d+\.\Z", re.I)  # the 13. of "am 13. Mai"
_FIELD = re.compile(r"[*_`]*[\w -]{1,30}[*_`]*::?[*_]*\s")
_UNRELATED = 0.3


class Sentence(NamedTuple):
    gap: str  # the white space before it; empty for the first
    text: str


def key_of(text: str) -> str:
    """Return a comparison key that ignores spacing and line wrapping."""
    return re.sub(r"[ \t]*\n[ \t\n>]*|[ \t]+", " ", text).strip(" ")


def label_of(text: str) -> str:
    """The `Status` of `- Status: done`; empty for a line of another shape."""
    match = _LABEL.match(split_prefix(text)[1])
    return match[1].casefold() if match else ""


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text[-24:]))


def wraps(line: str, following: str, *, full_stop_ahead: bool) -> bool:
    """Whether a sentence runs on from `line` into `following`, as opposed to one note per line."""
    following = following.lstrip(" \t>")
    if ends_sentence(line) or line.endswith(("  ", "\\", ":", "：")) or _FIELD.match(following):
        return False
    if line.endswith((",", "，", "、")):
        return True
    runs_on = not following[:1].isupper()
    if full_stop_ahead:
        return len(line) >= 40 or (runs_on and len(matching.words(line)) >= 3)
    return len(line) >= 60 and following[:1].islower()


def wrapped_lines(lines: list[str]) -> list[bool]:
    """For each line of a paragraph, whether it runs on into the next."""
    flags = [False] * len(lines)
    ahead = False
    for number in range(len(lines) - 1, 0, -1):
        line = lines[number]
        ahead = ahead or ends_sentence(line) or ". " in line or "。" in line
        ahead = flags[number - 1] = wraps(lines[number - 1], line, full_stop_ahead=ahead)
    return flags


def split(text: str) -> list[Sentence]:
    wrapped = wrapped_lines(text.split("\n"))
    found = []
    gap, start, line = "", 0, 0
    for match in _BREAK.finditer(text):
        begin, end = match.span()
        if match["line"]:
            breaks = match[0].count("\n") > 1 or not wrapped[line]
            line += match[0].count("\n")
        elif not match["skip"] and (space := _SPACE.match(text, end)):
            begin, end = space.span()
            breaks = _is_boundary(text[max(start, match.start() - 12) : begin], space[0], text[end])
        else:
            continue
        if breaks:
            found.append(Sentence(gap, text[start:begin]))
            gap, start = text[begin:end], end
    return [*found, Sentence(gap, text[start:])]


def _is_boundary(before: str, space: str, following: str) -> bool:
    if _ENDS_CJK_SENTENCE.search(before):
        return True
    is_short_form = _ABBREVIATION.search(before[-12:]) or _ORDINAL.search(before)
    return bool(space) and ends_sentence(before) and not following.islower() and not is_short_form


def split_prefix(text: str) -> tuple[str, str]:
    match = PREFIX.match(text)
    end = match.end() if match else 0
    return text[:end], text[end:]


def merge_prose(base: str, a: str, b: str, *, ordinal: bool) -> Merged:
    """Merge the list marker, the sentences and a final hard break, each on its own.

    With `ordinal` the item's number only counts its place. Any other number, such as a day, is part of the sentence.
    """
    texts = [text.rstrip(" \t") for text in (base, a, b)]
    prefixes, bodies = zip(*map(split_prefix, texts), strict=True)
    if not ordinal and len({re.sub(r"\D", "", prefix) for prefix in prefixes} - {""}) > 1:
        prefixes, bodies = ("", "", ""), tuple(texts)
    if differ(*(re.sub(r"\d+", "1", prefix) for prefix in prefixes)):
        return collide(a, b)
    merged = _merge_sentences(choose(*prefixes), *map(split, bodies))
    ending = choose(*(whole[len(text) :] for whole, text in zip((base, a, b), texts, strict=True)))
    if not merged or (ending and merged.text.endswith("\\") and len({text[-1:] for text in texts}) > 1):
        return collide(a, b)  # with both kinds of hard break, the backslash would be visible
    return Merged(merged.text + ending, merged.collisions)


def _keys(sentences: list[Sentence]) -> list[str]:
    return [key_of(_HARD_BREAK.sub("\\\\", sentence.text)) for sentence in sentences]


def _merge_sentences(prefix: str, old: list[Sentence], first: list[Sentence], second: list[Sentence]) -> Merged | None:
    """Merge sentence by sentence. Returns None if the texts collide as a whole."""
    keys = [_keys(version) for version in (old, first, second)]
    if differ(*keys) and any(_replaced(keys[0], side) for side in keys[1:]):
        return None
    pieces: list[tuple[list[Sentence], list[Sentence] | None]] = []
    for region in lines.regions(*keys, by_similarity=True):
        standing, rival = _pick(old[region.base], first[region.a], second[region.b])
        if standing:
            pieces.append((standing, rival))
    if len(pieces) == 1 and pieces[0][1]:
        return None
    return _assemble(prefix, pieces)


def _replaced(base: list[str], side: list[str]) -> bool:
    """True if `side` is a wholly new text, which the other side's sentences would not fit."""
    return not set(base) & set(side) and matching.similarity(" ".join(base), " ".join(side)) < _UNRELATED


def _pick(base: list[Sentence], a: list[Sentence], b: list[Sentence]) -> tuple[list[Sentence], list[Sentence] | None]:
    old, first, second = map(_keys, (base, a, b))
    if not differ(old, first, second):
        winner = b if first == old and (second != old or a == base) else a
        if len(base) == len(a) == len(b) == 1:
            return [Sentence(choose(base[0].gap, a[0].gap, b[0].gap), winner[0].text)], None
        return winner, None
    if not base:
        shared, _ = common_ends(first, second)
        if set(first[shared:]).isdisjoint(second[shared:]):
            return a + b[shared:], None
    return (a, b) if a else (b, a)


def _assemble(prefix: str, pieces: list[tuple[list[Sentence], list[Sentence] | None]]) -> Merged | None:
    """Join the merged sentences. Returns None if nothing is left, or if two sentences would run together."""
    text = prefix
    collisions = []
    previous = None
    for standing, rival in pieces:
        if previous is not None:
            text += _gap(text, standing[0])
        if rival is not None:
            collisions.append(Collision(_joined(standing), _joined(rival), len(text)))
        for sentence in standing:
            if previous is not None and "\n" not in sentence.gap and not ends_sentence(previous):
                return None
            previous = sentence.text
        text += _joined(standing)
    return Merged(text, collisions) if pieces else None


def _joined(sentences: list[Sentence]) -> str:
    text = sentences[0].text if sentences else ""
    for sentence in sentences[1:]:
        text += _gap(text, sentence) + sentence.text
    return text


def _gap(before: str, sentence: Sentence) -> str:
    return sentence.gap or ("" if _ENDS_CJK_SENTENCE.search(before[-64:]) else " ")
