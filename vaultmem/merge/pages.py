"""Merge whole pages: frontmatter, body, and the way the file is saved."""

from contextlib import suppress
from dataclasses import replace

from vaultmem.errors import InvalidInputError
from vaultmem.merge import annotation, soundness, whole_facts
from vaultmem.merge.body import merge_body
from vaultmem.merge.keys import merge_keys
from vaultmem.merge.lines import merge_code, merge_lines
from vaultmem.merge.outcome import Collision, Merged, choose, differ
from vaultmem.merge.soundness import is_valid_merge
from vaultmem.text import callouts, facts, frontmatter
from vaultmem.text.callouts import Callout, Keep
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

_FENCE = "---\n"

_CHOICES: tuple[Keep, ...] = ("text", "both", "callout")  # of two, the earlier stands


def merge_text(base: str, a: str, b: str) -> Merged:
    """Merge two pages with LF line ends. Swapping `a` and `b` gives the same result."""
    if not differ(base, a, b):
        return Merged(choose(base, a, b))
    base, reopened = _reopen(base, a, b)
    # Every later tie goes to the first side, so this order makes the result symmetric.
    versions, losers = whole_facts.settle(base, *sorted((a, b)))
    merged = _merge(*versions)
    added = _located(merged.text, reopened) + whole_facts.collisions(merged.text, losers)
    if not added:
        return merged
    start = frontmatter.parse(merged.text).body_start
    text = annotation.with_callouts(merged.text, [one for one in added if one.offset >= start], start)
    notes = [annotation.key_callout(one) for one in added if one.offset < start]
    return Merged(callouts.open_body(text, start, notes), merged.collisions + added)


def _merge(base: str, a: str, b: str) -> Merged:
    if not differ(base, a, b):
        return Merged(choose(base, a, b))
    if (by_line := merge_lines(base, a, b)) is not None and is_valid_merge(base, a, b, by_line):
        return Merged(by_line)
    if soundness.reclassified_across_frontmatter(base, a, b):
        merged = merge_code(base, a, b)
        body_start = frontmatter.parse(merged.text).body_start
        return Merged(annotation.with_callouts(merged.text, merged.collisions, body_start), merged.collisions)
    openings, blocks, closings, bodies = zip(*map(_parts, (base, a, b)), strict=True)
    keys, body = merge_keys(*blocks), merge_body(*bodies)
    head = ""
    if keys.text or choose(*openings):
        closing = (choose(*closings) or _FENCE).removesuffix("\n")
        head = f"{choose(*openings) or _FENCE}{keys.text}{closing}\n"
    notes = [annotation.key_callout(collision) for collision in keys.collisions]
    return Merged(callouts.open_body(head + body.text, len(head), notes), keys.collisions + body.collisions)


def merge_bytes(base: bytes, a: bytes, b: bytes) -> tuple[bytes, list[Collision]]:
    """Merge a page's bytes, keeping its encoding. Raises InvalidInputError if saving would damage the text."""
    if not differ(base, a, b):
        return choose(base, a, b), []
    old, first, second = decode(base), decode(min(a, b)), decode(max(a, b))
    merged = merge_text(old.text, first.text, second.text)
    if (by_line := merge_lines(base, a, b)) is not None and decode(by_line).text == merged.text:
        return by_line, []  # with each line's own ending
    for source in (first, second):
        source.encode(merged.text)  # refuses text that was read in a doubtful encoding
    return (second if first.style == old.style else first).encode(merged.text), merged.collisions


def _parts(text: str) -> tuple[str, str, str, str]:
    block = frontmatter.parse(text)
    return (
        text[: block.start],
        text[block.start : block.end],
        text[block.end : block.body_start],
        text[block.body_start :],
    )


# Open a conflict again that the two sides settled differently.
# Keeping the version in the text changes nothing but the callout, so the other side's choice would win unseen.


def _reopen(base: str, a: str, b: str) -> tuple[str, list[Collision]]:
    """Return the base as if it had the choice that is to lose, and the conflicts to put back."""
    found = []
    for number in reversed(range(len(Page("", base).conflicts))):
        callout = Page("", base).conflicts[number]
        title = base[callout.span.start : callout.span.end].partition("\n")[0]
        if title in a or title in b or not (span := callout.standing(base)):
            continue
        standing = base[span.start : span.end]
        first, second = (_choice(base, callout, standing, side) for side in (a, b))
        if first and second and first != second:
            kept, lost = sorted((first, second), key=_CHOICES.index)
            base = _settled(base, callout, lost)
            found.append(Collision(standing, callout.other if kept == "text" else "", code=callout.kind == "code"))
    return base, found


def _located(merged: str, collisions: list[Collision]) -> list[Collision]:
    """Give each its place. One whose text a side has edited since has been settled by that."""
    return [replace(one, offset=merged.index(one.standing)) for one in collisions if one.standing in merged]


def _settled(base: str, callout: Callout, keep: Keep) -> str:
    return facts.with_unique_ids(Page("", callouts.settle(base, callout, keep)), Page("", base))


def _choice(base: str, callout: Callout, standing: str, side: str) -> Keep | None:
    """Return the choice that leaves each version as often as the side has it."""

    def counts(text: str) -> tuple[int, ...]:
        text = facts.OWN_ID.sub("", text)
        return tuple(text.count(facts.OWN_ID.sub("", version)) for version in (standing, callout.other) if version)

    with suppress(InvalidInputError):
        return next((keep for keep in _CHOICES if counts(_settled(base, callout, keep)) == counts(side)), None)
    return None
