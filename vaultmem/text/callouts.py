"""Write, find and resolve conflict callouts.

The title line ends in a `%%mark%%`, an Obsidian comment that fingerprints the version kept in
the text. It lets `settle` swap the versions without the callout repeating that one.
"""

import re
import zlib
from bisect import bisect_right
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text.markdown import Span, Structure

Keep = Literal["text", "callout", "both"]

_QUOTED_CHARACTERS = 200
_CALLOUT = lazy(r"^ {0,3}> ?\[!conflict\]([^\n]*)((?:\n {0,3}>(?! ?\[!conflict\])[^\n]*)*)", re.M | re.I)
_MARK = lazy(r"%%(text|code|page|note)-([a-z]{1,5})-([a-z]{1,7})%%")
_FENCED = lazy(r"(`{3,})\w*\n(.*)\n\1", re.S)
_SEARCH_STARTS = lazy(r"(?<![^\W\u2e80-\uffff])(?=.)|^", re.M)


@dataclass(frozen=True)
class Callout:
    span: Span
    other: str  # the version in the callout; empty if that side removed the text
    kind: str  # "text", "code", "page", "note", or "" if the mark is gone
    length: int
    checksum: int
    block: Span  # the block that the callout follows

    def standing(self, text: str) -> Span | None:
        """Locate the version that was kept in the text. None if it has changed since."""
        if self.kind not in ("text", "code"):
            return None
        for first in (self.block.start, 0):
            starts = [match.start() for match in _SEARCH_STARTS.finditer(text, first, self.span.start)]
            found = [
                Span(start, start + self.length)
                for start in starts
                if zlib.crc32(text[start : start + self.length].encode()) == self.checksum
            ]
            # Equal text in two places: only a whole line is a safe guess.
            if len(found) > 1:
                found = [span for span in found if _is_whole_lines(text, span)]
            if found:
                return found[0] if len(found) == 1 else None
        return None


def quoted(text: str) -> str:
    """The text as one code span for a callout's title, where it can open no link, tag or comment."""
    return "`" + " ".join(re.sub("%+", "%", text.replace("`", "'")).split())[:_QUOTED_CHARACTERS] + "`"


def render(standing: str, other: str, place: str, *, language: str | None = None) -> str:
    """Return a callout, with no final newline, for the kept text at `place`. A `language` fences `other` as code."""
    what = f"Another version of {place}" if other else f"Another edit removed {place}"
    kind = "text" if language is None else "code"
    mark = f"%%{kind}-{_letters(len(standing))}-{_letters(zlib.crc32(standing.encode()))}%%"
    if other and language is not None:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", other))])
        other = f"{fence}{language}\n{other}\n{fence}"
    lines = "".join(f"\n> {line}" if line else "\n>" for line in other.split("\n")) if other else ""
    return f"> [!conflict] {what}; either may be the newer {mark}{lines}"


def render_remark(place: str, remark: str) -> str:
    return f"> [!conflict] Check {place}: it {remark} %%note-a-a%%"


def remark_of(text: str, callout: Callout) -> str:
    return _MARK.sub("", text[callout.span.start : callout.span.end].partition("]")[2]).strip()


def render_deleted_page() -> str:
    return "> [!conflict] This page was also removed; either change may be the newer %%page-a-a%%"


def open_body(text: str, body_start: int, callouts: list[str]) -> str:
    """Insert the callouts at the start of the body, except those that it has already."""
    head, body = text[:body_start], text[body_start:]
    new = "\n\n".join(callout for callout in callouts if callout not in body)
    if not new:
        return text
    head += "\n" if head and not head.endswith("\n") else ""
    return f"{head}{new}\n\n{body}" if body else f"{head}{new}\n"


def find(text: str, structure: Structure) -> list[Callout]:
    literal = structure.fences + structure.html_blocks
    matches = [
        match
        for match in _CALLOUT.finditer(text, structure.blocks[0].start if structure.blocks else len(text))
        if not any(span.start <= match.start() < span.end for span in literal)
    ]
    starts = {match.start() for match in matches}
    blocks = [block for block in structure.blocks if block.start not in starts]
    found = []
    for match in matches:
        other = re.sub(r"\n {0,3}> ?", "\n", match[2])[1:]
        mark = _MARK.search(match[1])
        kind, length, checksum = (mark[1], _number(mark[2]), _number(mark[3])) if mark else ("", 0, 0)
        if kind == "code" and (fenced := _FENCED.fullmatch(other)):
            other = fenced[2]
        before = bisect_right(blocks, match.start(), key=lambda block: block.start)
        block = blocks[before - 1] if before else Span(0, match.start())
        block = Span(text.rfind("\n", 0, block.start) + 1, min(block.end, match.start()))
        found.append(Callout(Span(*match.span()), other, kind, length, checksum, block))
    return found


def settle(text: str, callout: Callout, keep: Keep) -> str:
    """Resolve a conflict: return the page without the callout, and with the version or versions to keep."""
    before, after = text[: callout.span.start], text[callout.span.end :]
    if after.strip():
        without = before + after.removeprefix("\n").removeprefix("\n")
    else:
        without = before.rstrip("\n") + after[:1] if before else ""
    if keep == "text" or (keep == "both" and not callout.other):
        return without
    if callout.kind == "note":
        raise InvalidInputError("This callout holds no other version. Edit the page as it says, and remove it.")
    span = callout.standing(text)
    if span is None:
        raise InvalidInputError(
            "The text that this conflict concerns has changed since, so it cannot be swapped safely. "
            "Edit the page to what it should say, and remove the callout."
        )
    whole_lines = _is_whole_lines(text, span)
    before, standing, after = without[: span.start], text[span.start : span.end], without[span.end :]
    if keep == "both":
        return before + standing + ("\n" if whole_lines else " ") + callout.other + after
    if callout.other:
        return before + callout.other + after
    if not whole_lines:
        return before + after.lstrip(" ") if after.startswith(" ") else before.rstrip(" ") + after
    after = after.removeprefix("\n")
    if not before or before.endswith("\n\n"):
        return before + after.removeprefix("\n") if after else before.removesuffix("\n")
    return before + after


def _is_whole_lines(text: str, span: Span) -> bool:
    return text[span.start - 1 : span.start] in ("", "\n") and text[span.end : span.end + 1] in ("", "\n")


def _letters(number: int) -> str:
    """Encode a number in base 26, so that a search for a number in the page never hits a mark."""
    rest, digit = divmod(number, 26)
    return (_letters(rest) if rest else "") + ascii_lowercase[digit]


def _number(letters: str) -> int:
    return sum(ascii_lowercase.index(letter) * 26**power for power, letter in enumerate(reversed(letters)))
