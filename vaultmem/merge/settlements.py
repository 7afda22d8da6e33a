"""Open a conflict again that the two sides settled differently.

Keeping the version in the text changes nothing but the callout, so the other side's choice would win unseen.
"""

from contextlib import suppress
from dataclasses import replace

from vaultmem.errors import InvalidInputError
from vaultmem.merge.outcome import Collision
from vaultmem.text import callouts, facts
from vaultmem.text.callouts import Callout, Keep
from vaultmem.text.model import Page

_CHOICES: tuple[Keep, ...] = ("text", "both", "callout")  # of two, the earlier stands


def reopen(base: str, a: str, b: str) -> tuple[str, list[Collision]]:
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


def located(merged: str, collisions: list[Collision]) -> list[Collision]:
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
