"""A query as terms and phrases. It is never parsed, so no character in it is an operator."""

import re
from collections.abc import Sequence

from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall import dates
from vaultmem.recall.common_words import specificity

_KEYWORD_WEIGHT = 0.7
_DATE_WEIGHT = 0.3
_LEAST_WEIGHT = 0.5  # of a common word
_CHARACTER_WEIGHT = 0.2  # in Chinese or Japanese, where the pairs carry the meaning
_CHARACTERS_A_WORD = 2  # in the same
_MAX_PHRASE_TERMS = 8
_IDENTIFIER = lazy(r"--?[A-Za-z][\w-]*|\w+(?:[_./:=\\]+\w+)+|[A-Za-z]+-\d\w*|\w\+\+|\b\w#")


class Query:
    def __init__(self, text: str, keywords: Sequence[str] = ()) -> None:
        self.text = text
        extra = {term: _KEYWORD_WEIGHT for keyword in keywords if keyword for term in analysis.query_terms(keyword)}
        self.weights = extra | {term: _weight(term) for term in analysis.query_terms(text)}
        self.dates = dates.named_in(text)
        self._spellings = [spelling for date in self.dates for spelling in date.spellings()]
        words = text.strip("\"'`?？ \n").lower().split()
        unspaced = sum(map(analysis.is_unspaced, text[:200])) // _CHARACTERS_A_WORD
        is_short = 0 < max(len(words), unspaced) <= 4 and (
            len(words) > 1 or not words[0].isalnum() or not words[0].isascii()
        )
        self._whole = " ".join(words) if is_short else ""
        self._identifiers = list(dict.fromkeys(_IDENTIFIER.findall(text.lower())))[:8]

    def phrases(self) -> dict[tuple[str, ...], float]:
        """Return the weighted phrases: the whole of a short query, and dates."""
        terms = analysis.phrase_terms(self.text[:2000])
        weight = 1.0 if self._whole else _DATE_WEIGHT
        found = {tuple(analysis.phrase_terms(spelling)): weight for spelling in self._spellings}
        return found | ({tuple(terms): 1.0} if 1 < len(terms) <= _MAX_PHRASE_TERMS else {})

    def exactness(self, text: str) -> float:
        """Return a bonus for holding a short query, or a long one's identifiers, letter for letter."""
        if not (self._whole or self._identifiers):
            return 0.0
        text = text.lower()
        whole = bool(self._whole) and (
            _holds(text, self._whole)
            or ("\n" in text and " " in self._whole and _holds(text.replace("\n", " "), self._whole))
        )
        dated = bool(self._whole) and any(_holds(text, spelling) for spelling in self._spellings)
        return (1.0 if whole else 0.7 if dated else 0.0) + 0.3 * sum(
            _holds(text, name) for name in self._identifiers
        ) / (len(self._identifiers) or 1)


def _weight(term: str) -> float:
    weight = max(specificity(term), _LEAST_WEIGHT)
    return weight * _CHARACTER_WEIGHT if len(term) == 1 and analysis.is_unspaced(term) else weight


def _holds(text: str, literal: str) -> bool:
    """Whether the text holds the literal, other than inside a longer word or version number."""
    start = text.find(literal)
    while start >= 0:
        before, after = text[start - 1 : start], text[start + len(literal) : start + len(literal) + 2]
        if not any(char.isascii() and char.isalnum() for char in (before, after[:1])) and not re.match(r"\.\d", after):
            return True
        start = text.find(literal, start + 1)
    return False
