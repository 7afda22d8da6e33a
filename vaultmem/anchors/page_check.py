"""Check the part of a page that is shown. Light enough for the prompt hook."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from vaultmem.anchors.checkout import Checkout
from vaultmem.results.code import Finding, worst_first
from vaultmem.text import claims, code_stamps
from vaultmem.text.claims import Claim
from vaultmem.text.code_stamps import Stamp

_MAX_UNSTAMPED = 12


class PageCheck:
    def __init__(
        self, checkout: Checkout, text: str, backfill: Callable[[Claim], Stamp | None] = lambda _: None
    ) -> None:
        """`backfill` makes the stamp of an older claim, which neither the page nor this machine has yet."""
        self._checkout, self._text, self._backfill = checkout, text, backfill
        self._stamps = code_stamps.stamps_of(text)
        self._found: dict[tuple[Claim, bool], Finding | None] = {}

    def of_entry(self, start: int, end: int, *, is_own: bool) -> Finding | None:
        """Check one fact with its details. `is_own` says that it belongs to the caller's project."""
        return _worst(self.findings(claims.claims_of(self._text, start, end), is_own=is_own))

    def of_passage(self, start: int, end: int, *, is_own: bool) -> Finding | None:
        if not (self._stamps or (is_own and self._checkout)):
            return None
        return _worst(self.findings(self._overlapping(start, end), is_own=is_own))

    def of_page(self, start: int, end: int, entries: Sequence[tuple[int, int]], *, is_own: bool) -> Finding | None:
        """Check a passage that stands for its page. If its own code is fine, tell of the rest, without the facts."""
        if (own := self.of_passage(start, end, is_own=is_own)) and own.is_doubt:
            return own
        stamped = {stamp.key for stamp in self._stamps}
        others = [claim for claim in (self.prose(entries) if stamped else ()) if claim.key in stamped]
        found = _worst(self.findings(others, is_own=is_own))
        return found._replace(note=f"elsewhere on the page, {found.note}") if found and found.is_doubt else own or found

    def prose(self, entries: Sequence[tuple[int, int]]) -> list[Claim]:
        return [one for one in self._claims if not any(one.start < end and start < one.end for start, end in entries)]

    def _overlapping(self, start: int, end: int) -> list[Claim]:
        """Return the claims there, but only a few that have no stamp, since each costs a search of the history."""
        found, stamped = (
            [one for one in self._claims if one.start < end and start < one.end],
            {stamp.key for stamp in self._stamps},
        )
        return [claim for number, claim in enumerate(found) if number < _MAX_UNSTAMPED or claim.key in stamped]

    @cached_property
    def _claims(self) -> list[Claim]:
        return claims.claims_of(self._text)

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
