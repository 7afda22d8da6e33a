"""Choose the stretch of a page that `search` shows."""

import re
from bisect import bisect_left
from collections.abc import Collection

from vaultmem.base.lines import one_line

_SNIPPET_CHARACTERS = 160
_LEAD_CHARACTERS = 40
_MAX_PLACES = 12  # of one term


def snippet(body: str, terms: Collection[str]) -> str:
    """Return the stretch that holds the most of the terms, else the opening."""
    terms = _starts(terms)
    body = body.partition("\n")[2].lstrip() or body if body.startswith("# ") else body
    if ";base64," in body:
        from vaultmem.text.links import DATA_URI  # loads the Markdown parser

        body = DATA_URI.sub("", body)
    if "[!conflict]" in body:
        body = re.sub(r"(?m)^> \[!conflict\].*((?:\n>.*)*)", _other_version, body)
    best = _densest(body, terms)
    start = max(min(best - _LEAD_CHARACTERS, len(body) - _SNIPPET_CHARACTERS), 0)
    if start and (space := body.find(" ", start, best)) >= 0:
        start = space + 1
    text = one_line(body[start : start + 4 * _SNIPPET_CHARACTERS])
    end = _SNIPPET_CHARACTERS
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
        end = space
    return ("…" if start else "") + text[:end] + ("…" if end < len(text) else "")


def has_any(text: str, terms: Collection[str]) -> bool:
    return any(start in text.lower() for start in _starts(terms))


def _starts(terms: Collection[str]) -> list[str]:
    """A stem is near enough to the start of its word, save for the y that became an i."""
    return [term[:-1] if len(term) > 3 and term.endswith("i") else term for term in terms]


def _other_version(callout: re.Match[str]) -> str:
    words = re.sub(r"\n> ?(?:```.*)?", " ", callout[1]).strip()
    return f"(in conflict with: {words})" if words else "(in conflict)"


def _densest(body: str, terms: Collection[str]) -> int:
    text = body.replace("İ", "i").lower() if terms else ""  # the one letter that is longer in lower case
    places = []
    for term in [term for term in terms if len(term) > 1] or terms:
        start = -1
        for _ in range(_MAX_PLACES):
            if (start := text.find(term, start + 1)) < 0:
                break
            places.append((start, term))
    places.sort()

    def weight(first: int) -> int:
        last = bisect_left(places, (places[first][0] + _SNIPPET_CHARACTERS - _LEAD_CHARACTERS,))
        return sum(map(len, {term for _, term in places[first:last]}))

    return places[max(range(len(places)), key=weight)][0] if places else 0
