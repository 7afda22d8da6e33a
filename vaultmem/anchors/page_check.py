"""Check the part of a page that is shown, and find the names that memories have for a file."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from vaultmem.anchors.checkout import Checkout
from vaultmem.anchors.code_file import SKETCH_HASH, CodeFile
from vaultmem.results.code import Finding, worst_first
from vaultmem.text import claims, code_stamps
from vaultmem.text.claims import Claim
from vaultmem.text.code_stamps import Anchor, Stamp

_MAX_UNSTAMPED = 12

_ALIKE, _ALIKE_NAMESAKE = 0.6, 0.2  # the share of a sketch that the file must hold
_MIN_SAMPLE = 4  # identifiers


class PageCheck:
    def __init__(
        self,
        checkout: Checkout,
        text: str,
        stamps_of: Callable[[Iterable[str]], list[Stamp]],
        backfill: Callable[[Claim], Stamp | None] = lambda _: None,
    ) -> None:
        """`stamps_of` looks up the vault's stamps by their claims' keys.

        `backfill` makes the stamp of an older claim, which neither the vault nor this machine has yet.
        """
        self._checkout, self._text, self._look_up, self._backfill = checkout, text, stamps_of, backfill
        self._in_page = code_stamps.stamps_of(text)
        self._stamps: dict[str, list[Stamp]] = {}
        self._found: dict[tuple[Claim, bool], Finding | None] = {}

    def stored(self, found: Sequence[Claim]) -> dict[Claim, list[Stamp]]:
        """Return the stamps that the vault has, for those of the claims that have any."""
        keys = {claim: claim.key for claim in found}
        if new := {key: list[Stamp]() for key in keys.values() if key not in self._stamps}:
            for stamp in (*self._in_page, *self._look_up(new)):
                new.get(stamp.key, []).append(stamp)
            self._stamps |= new
        return {claim: self._stamps[key] for claim, key in keys.items() if self._stamps[key]}

    def of_entry(self, start: int, end: int, *, is_own: bool) -> Finding | None:
        """Check one fact with its details. `is_own` says that it belongs to the caller's project."""
        return _worst(self.findings(claims.claims_of(self._text, start, end), is_own=is_own))

    def of_passage(self, start: int, end: int, *, is_own: bool) -> Finding | None:
        return _worst(self.findings(self._overlapping(start, end), is_own=is_own))

    def files_of(self, start: int, end: int, *, is_own: bool) -> set[str]:
        """Return the files of this checkout that a passage was about when it was written, if they are still there."""
        stamps = (stamp for claim in self._overlapping(start, end) for stamp in self.stamps_of(claim, is_own=is_own))
        paths = {anchor.path for stamp in filter(self._checkout.owns, stamps) for anchor in stamp.anchors}
        return set(filter(self._checkout.tree.file, paths))

    def of_page(self, start: int, end: int, entries: Sequence[tuple[int, int]], *, is_own: bool) -> Finding | None:
        """Check a passage that stands for its page. If its own code is fine, tell of the rest, without the facts."""
        if (own := self.of_passage(start, end, is_own=is_own)) and own.is_doubt:
            return own
        found = _worst(self.findings([*self.stored(self.prose(entries))], is_own=is_own))
        return found._replace(note=f"elsewhere on the page, {found.note}") if found and found.is_doubt else own or found

    def prose(self, entries: Sequence[tuple[int, int]]) -> list[Claim]:
        """Return the claims outside these spans, which are in order."""
        starts = [start for start, _ in entries]
        return [
            one for one in self._claims if not ((at := bisect_left(starts, one.end)) and one.start < entries[at - 1][1])
        ]

    def _overlapping(self, start: int, end: int) -> list[Claim]:
        """Return the claims there, but only a few that have no stamp, since each costs a search of the history."""
        found = [one for one in self._claims if one.start < end and start < one.end]
        stamped = self.stored(found)
        return [claim for number, claim in enumerate(found) if number < _MAX_UNSTAMPED or claim in stamped]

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
        checkout = self._checkout
        stamps = self.stored([claim]).get(claim, [])
        if not is_own:  # if another project has the same words, the stamp from this checkout is not of this claim
            return [stamp for stamp in stamps if not checkout.owns(stamp)] or stamps
        if stamps or not checkout:
            return stamps
        with suppress(TimeoutError):
            return [stamp] if (stamp := checkout.local_stamp(claim) or self._backfill(claim)) else []
        return []


def _worst(found: Iterator[tuple[Claim, Finding]]) -> Finding | None:
    return next(iter(worst_first(finding for _, finding in found)), None)


# Find the paths under which memories know a file that has been moved or renamed.


def former_names(
    checkout: Checkout, paths: Sequence[str], cited: Sequence[str], stamps_citing: Callable[[Iterable[str]], list[str]]
) -> list[str]:
    """Return those of the `cited` paths that no longer exist, and whose code is in one of the files at `paths`."""
    tree = checkout.tree
    gone = {path for path in cited if tree.is_inside(path) and not os.path.lexists(os.path.join(tree.root, path))}
    stamps = filter(checkout.owns, code_stamps.parse("".join(stamps_citing(gone)))) if gone else ()
    anchors = {anchor for stamp in stamps for anchor in stamp.anchors if anchor.path in gone}
    files = [*filter(None, map(tree.file, paths))] if anchors else []
    return sorted({anchor.path for anchor in anchors for file in files if _is_in(anchor, file)})


def _is_in(anchor: Anchor, file: CodeFile) -> bool:
    if file.hash == anchor.content or (not anchor.symbol and anchor.sketch == file.sketch(file.whole) != ""):
        return True
    is_namesake = anchor.path.rpartition("/")[2] == file.path.rpartition("/")[2]
    if anchor.symbol:
        scopes = file.definitions(anchor.symbol.rpartition(".")[2])
        return any(is_namesake or file.share_of(anchor.sketch, scope) >= _ALIKE_NAMESAKE for scope in scopes)
    is_telling = is_namesake or len(anchor.sketch) >= _MIN_SAMPLE * SKETCH_HASH
    return is_telling and file.likeness(anchor.sketch, file.whole) >= (_ALIKE_NAMESAKE if is_namesake else _ALIKE)
