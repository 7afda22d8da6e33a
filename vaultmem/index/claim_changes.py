"""Which claims one commit added to a page and took from it. Only the changed part is parsed."""

import re
from typing import NamedTuple

from vaultmem.index.history import Step
from vaultmem.text import claims, code_stamps, fields
from vaultmem.text.code_stamps import Stamp

# The operations that carry out a person's decision. A commit with no agent is one too.
REJECTING = ("forget", "correct", "accept", "undo-remember", "undo-correct", "undo-observe", "undo-episode")

_MAX_REMOVED_LENGTH = 2000  # characters, as of a fact
_OPENS_CLAIM = re.compile(r"\s*(?:$|[-*+] )")


class Removed(NamedTuple):
    key: str
    words: str
    project: str


class ClaimChanges(NamedTuple):
    added: set[str]  # their keys
    stamps: list[Stamp]  # that are new
    rejected: list[Removed]  # by a person
    revived: set[str]  # the keys of a page that was archived, and no longer is


def changes_of(path: str, step: Step) -> ClaimChanges:
    from vaultmem.text.model import Page

    (old_head, old_body), (new_head, new_body) = (_split(text) for text in (step.before, step.after))
    old_lines = set(old_head.split("\n"))
    was_retired, is_retired = ("archived" in head and Page(path, head).retired for head in (old_head, new_head))
    before, after = _changed_parts(old_body, new_body)
    is_rejecting = step.commit.operation in REJECTING or not step.commit.agent
    lost = (old_body, "") if is_retired and not was_retired else (before, after)
    return ClaimChanges(
        added=_keys(after) - _keys(before),
        stamps=code_stamps.parse("\n".join(line for line in new_head.split("\n") if line not in old_lines)),
        rejected=removed(*lost) if is_rejecting else [],
        revived=_keys(new_body) if was_retired and not is_retired else set(),
    )


def removed(before: str, after: str) -> list[Removed]:
    """Return the claims that one body has and the other lacks."""
    kept = _keys(after)
    return [
        Removed(claim.key, claim.words, fields.project_in(before[claim.start : claim.end]))
        for claim in claims.claims_of(before, 0)
        if claim.key not in kept and len(claim.words) <= _MAX_REMOVED_LENGTH
    ]


def _split(text: str) -> tuple[str, str]:
    start = claims.body_start(text)
    return text[:start], text[start:]


def _keys(body: str) -> set[str]:
    return {claim.key for claim in claims.claims_of(body, 0)}


def _changed_parts(before: str, after: str) -> tuple[str, str]:
    """Return both texts without the whole claims that they begin and end with alike."""
    if "```" in before + after or "~~~" in before + after:  # a part could begin inside a fence
        return before, after
    old, new = before.split("\n"), after.split("\n")
    shorter = min(len(old), len(new))
    start = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((count for count in range(shorter - start) if old[-1 - count] != new[-1 - count]), shorter - start)
    start = next((at for at in range(start - 1, 0, -1) if _OPENS_CLAIM.match(old[at])), 0)
    tail = next((count for count in range(tail, 0, -1) if _OPENS_CLAIM.match(old[-count])), 0)
    return "\n".join(old[start : len(old) - tail]), "\n".join(new[start : len(new) - tail])
