"""Check the part of a page that is shown. Light enough for the prompt hook."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from vaultmem.anchors.checkout import Checkout
from vaultmem.page import claims, code_stamps
from vaultmem.page.claims import Claim
from vaultmem.page.code_stamps import Stamp
from vaultmem.results.code import Finding, worst_first

_MAX_CHARACTERS = 100_000  # of a page without stamps


class PageCheck:
    def __init__(
        self, checkout: Checkout, text: str, backfill: Callable[[Claim], Stamp | None] = lambda _: None
    ) -> None:
        """`backfill` makes the stamp of an older claim, which neither the page nor this machine has yet."""
        self._checkout, self._text, self._backfill = checkout, text, backfill
        self._stamps = code_stamps.stamps_of(text)
        self._found: dict[tuple[Claim, bool], Finding | None] = {}
        self._claims: list[Claim] | None = None

    def of_entry(self, start: int, end: int, *, is_own: bool) -> Finding | None:
        """Check one fact with its details. `is_own` says that it belongs to the caller's project."""
        if not (self._stamps or (is_own and self._checkout)):
            return None
        return _worst(self.findings(claims.claims_of(self._text, start, end), is_own=is_own))

    def of_prose(self, start: int, end: int, entries: Sequence[tuple[int, int]], *, is_own: bool) -> Finding | None:
        """Check the page without its facts. Of several doubts, one about the text from `start` to `end` is told."""
        if not (self._stamps or (is_own and self._checkout)):
            return None
        nearest = sorted(self.prose(entries), key=lambda claim: not (claim.start < end and start < claim.end))
        return _worst(self.findings(nearest, is_own=is_own))

    def prose(self, entries: Sequence[tuple[int, int]]) -> list[Claim]:
        if self._claims is None:
            self._claims = claims.claims_of(self._text, None, None if self._stamps else _MAX_CHARACTERS)
        return [one for one in self._claims if not any(one.start < end and start < one.end for start, end in entries)]

    def findings(self, found: Sequence[Claim], *, is_own: bool) -> Iterator[tuple[Claim, Finding]]:
        """Yield the claims that cite code, each with its finding."""
        for claim in found:
            if (claim, is_own) not in self._found:
                self._found[claim, is_own] = self._checkout.check(claim, self.stamps_of(claim, is_own=is_own))
            if finding := self._found[claim, is_own]:
                yield claim, finding

    def stamps_of(self, claim: Claim, *, is_own: bool) -> list[Stamp]:
        key, checkout = claim.key, self._checkout
        if (stamps := [stamp for stamp in self._stamps if stamp.key == key]) or not (is_own and checkout):
            return stamps
        with suppress(TimeoutError):
            return [stamp] if (stamp := checkout.local_stamp(claim) or self._backfill(claim)) else []
        return []


def _worst(found: Iterator[tuple[Claim, Finding]]) -> Finding | None:
    return next(iter(worst_first(finding for _, finding in found)), None)
