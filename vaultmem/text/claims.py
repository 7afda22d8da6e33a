"""Cut a page's body into claims: paragraphs, list items and table rows.

A claim is what has a date of its own and a code stamp. It is known by a hash of its words.
"""

import re
from typing import NamedTuple

from vaultmem.base.hashes import short_hash
from vaultmem.base.lines import one_line
from vaultmem.base.regex import lazy
from vaultmem.text import escaping, fields

_OPENER = r"(?:[-*+]|\d{1,9}[.)])[^\S\n]"
_BLOCK = lazy(
    r"^[ \t>]*+(?P<fence>```++|~~~++)[^`\n]*+$(?s:.*?)(?:^[ \t>]*+(?P=fence)|\Z)"
    r"|^ {0,3}#{1,6}[ \t].*"
    rf"|^[^\S\n]*+(?:{_OPENER}[^\S\n]*+)?(?P<words>\S.*(?:\n[^\S\n]*+(?!{_OPENER}|[|#]|```|~~~|> ?\[!)\S.*)*)",
    re.M,
)
# A move rewrites links, and the claim stays the same. Signs, comparisons and decimal points are words.
_NOT_WORDS = lazy(r"\[\[[^\[\]]*\]\]|\]\([^()]*\)|(?<![#\[])\^f[0-9a-f]{7}\b.*|(?!-\d|(?<=\d)[.,:]\d|[<>=])[\W_]")
_OPENS_CLAIM = lazy(r"\s*(?:$|[-*+] )")
_FRONTMATTER = lazy(r"\s*+(?<![^\n])---[ \t]*\n(?s:.*?)^---[ \t]*$", re.M)


class Claim(NamedTuple):
    start: int
    end: int
    words: str  # on one line, without the list marker, fields and id

    @property
    def key(self) -> str:
        return key_of(self.words)


def key_of(words: str) -> str:
    return short_hash(_NOT_WORDS.sub("", words).casefold() or words, 6)


def claims_of(text: str, start: int | None = None, end: int | None = None) -> list[Claim]:
    """Return the claims of the body, or of the part that begins with the line at `start`."""
    start = body_start(text) if start is None else text.rfind("\n", 0, start) + 1
    return [
        Claim(*block.span(), _plain(one_line(block["words"])))
        for block in _BLOCK.finditer(text, start, len(text) if end is None else end)
        if block["words"]
    ]


def _plain(line: str) -> str:
    return escaping.unescape(fields.BLOCK_ID.sub("", fields.without_fields(line)))


def key_at(text: str, start: int) -> str:
    """Return the key of the claim that begins on the line at `start`."""
    end = text.find("\n\n", start)
    block = _BLOCK.search(text, text.rfind("\n", 0, start) + 1, len(text) if end < 0 else end)
    return next((claim.key for claim in claims_of(text, *block.span())), "") if block else ""


def body_start(text: str) -> int:
    return block.end() + 1 if (block := _FRONTMATTER.match(text)) else 0


def changed_parts(before: str, after: str) -> tuple[str, str]:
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


def difference(before: str, after: str) -> tuple[list[Claim], list[Claim]]:
    """Return the claims that only one version of a page has, and those that only the other has.

    Only the changed part is parsed, so a claim's place is in that part, and a repeated one may be among them.
    """
    old, new = (claims_of(part, 0) for part in changed_parts(before[body_start(before) :], after[body_start(after) :]))
    common = {claim.key for claim in old} & {claim.key for claim in new} if old and new else set()
    return [claim for claim in old if claim.key not in common], [claim for claim in new if claim.key not in common]
