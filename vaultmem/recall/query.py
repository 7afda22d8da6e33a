"""A query as terms and phrases. It is never parsed, so no character in it is an operator."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall.common_words import specificity

_KEYWORD_WEIGHT = 0.7
_DATE_WEIGHT = 0.3
_LEAST_WEIGHT = 0.5  # of a common word
_CHARACTER_WEIGHT = 0.2  # in Chinese or Japanese, where the pairs carry the meaning
_CHARACTERS_A_WORD = 2  # in the same
_MAX_PHRASE_TERMS = 8
_IDENTIFIER = lazy(r"--?[A-Za-z][\w-]*|\w+(?:[_./:=\\]+\w+)+|[A-Za-z]+-\d\w*|\w\+\+|\b\w#")

_MONTHS = "january february march april may june july august september october november december"
_MONTH = (
    rf"(?P<name>{'|'.join(name[:3] for name in _MONTHS.split())})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
)
_FORMS = (
    lazy(r"(?<!\d)(?P<year>\d{4}) ?[-/年] ?(?P<month>\d\d?)(?: ?[-/月] ?(?P<day>\d\d?))?(?!\d)"),
    lazy(rf"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)? (?:of )?)?{_MONTH},? (?P<year>\d{{4}})\b"),
    lazy(rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})\b"),
)
_YEAR = lazy(r"(?:19|20)\d\d")
_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}


class Query:
    def __init__(self, text: str, keywords: Sequence[str] = ()) -> None:
        self.text = text
        extra = {term: _KEYWORD_WEIGHT for keyword in keywords if keyword for term in analysis.query_terms(keyword)}
        self.weights = extra | {term: _weight(term) for term in analysis.query_terms(text)}
        self.dates = _dates_in(text)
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


# The dates that a question names, so that "8 May 2023" finds 2023-05-08, and the other way round.


class Date(NamedTuple):
    year: int
    month: int
    day: int  # 0 for a whole month

    def iso(self) -> str:
        return f"{self.year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")

    def spellings(self) -> list[str]:
        name = _MONTHS.split()[self.month - 1]
        if not self.day:
            return [self.iso(), f"{name} {self.year}", f"{self.year}年{self.month}月"]
        english = [f"{self.day} {name} {self.year}", f"{name} {self.day}, {self.year}"]
        return [self.iso(), *english, f"{self.year}年{self.month}月{self.day}日"]


def _dates_in(text: str) -> list[Date]:
    text = text[:2000].lower()
    found = [Date(*time.localtime(time.time() - days * 86400)[:3]) for word, days in _DAYS_AGO.items() if word in text]
    for form in _FORMS if _YEAR.search(text) else ():
        for parts in (match.groupdict() for match in form.finditer(text)):
            month = int(parts.get("month") or [name[:3] for name in _MONTHS.split()].index(parts["name"]) + 1)
            if 1 <= month <= 12:
                found.append(Date(int(parts["year"]), month, int(parts["day"] or 0)))
    return list(dict.fromkeys(found))[:3]
