"""Put a callout into the merged text for each collision."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import takewhile

from vaultmem.merge.linediff import common_ends
from vaultmem.merge.matching import words
from vaultmem.merge.outcome import Collision
from vaultmem.merge.sentences import split_prefix
from vaultmem.text import callouts, markdown

_TOKEN = re.compile(r"\s*(?:[\u2e80-\ud7ff\uff00-\uffef]|[^\s\u2e80-\ud7ff\uff00-\uffef]+)")
_LONGEST_TOKEN = 20  # a longer one may be a credential, which must not be copied
_USUAL_TOKENS, _MAX_TOKENS = 6, 20


def with_callouts(text: str, collisions: list[Collision], body_start: int = 0) -> str:
    """Insert each collision's callout after the block that holds it, unless the callout is already there."""
    structure = markdown.scan(text, body_start)
    present = {callout.span.start: callout.span.end for callout in callouts.find(text, structure)}
    blocks = structure.blocks
    after: dict[int, list[str]] = defaultdict(list)
    for collision in collisions:
        last = collision.offset + len(collision.standing)
        number = bisect_right(blocks, last - 1, key=lambda block: block.start) - 1
        start, end = blocks[number] if number >= 0 else (0, body_start)
        end = len(text[: max(end, last)].rstrip())
        end = text.index("\n", end) if "\n" in text[end:] else len(text)
        callout = _callout(collision, text[min(start, collision.offset) : end])
        beyond = end
        while beyond + 2 in present:
            beyond = present[beyond + 2]
        if callout not in text[end:beyond] and callout not in after[end]:
            after[end].append(callout)
    for end in sorted(after, reverse=True):
        apart = "\n" if text[end + 1 :].partition("\n")[0].strip() and after[end] else ""
        text = text[:end] + "".join(f"\n\n{callout}" for callout in after[end]) + apart + text[end:]
    return text


def key_callout(collision: Collision) -> str:
    """The callout for a collision in frontmatter."""
    key = collision.standing.strip().partition("\n")[0].partition(":")[0]
    place = f"{callouts.quoted(key)} in the properties"
    return callouts.render(collision.standing, collision.other, place, language="yaml")


def _callout(collision: Collision, block: str) -> str:
    quote = _quote(collision, block)
    place = f"{callouts.quoted(quote)} above" if quote else "the text above"
    if "\n" in collision.standing and quote:
        place = f"the lines from {place}"
    if collision.remark:
        return callouts.render_remark(place, collision.remark)
    return callouts.render(collision.standing, collision.other, place, language="" if collision.code else None)


def _quote(collision: Collision, block: str) -> str:
    """Return enough of the kept text's first line to find it in its block.

    It prefers words that both versions share, so that a search for a disputed word finds it only once.
    """
    line, other = (
        _TOKEN.findall(split_prefix(text.strip().partition("\n")[0])[1].strip("# "))
        for text in (collision.standing, collision.other)
    )
    head, tail = common_ends(line, other) if other else (len(line) - 1, 0)
    opening = list(takewhile(lambda token: len(token) <= _LONGEST_TOKEN, line[:_MAX_TOKENS]))
    ending = list(takewhile(lambda token: len(token) <= _LONGEST_TOKEN, line[::-1][: min(tail, _USUAL_TOKENS)]))
    start = opening[: min(head, _USUAL_TOKENS)]
    quotes = [("", start, "…"), ("…", ending[::-1], "")]
    if block.strip() != collision.standing.strip() or len(line) > _MAX_TOKENS:
        lengths = range(min(max(len(start) + 1, 3), len(opening)), len(opening) + 1)
        quotes += [("", opening[:n], "…" if n < len(line) else "") for n in lengths]
    usable = [(lead, text, end) for lead, tokens, end in quotes if words(text := "".join(tokens).strip())]
    unique = [quote for quote in usable if block.count(quote[1]) == 1]
    return "".join(unique[0] if unique else usable[-1] if usable else ())
