"""The dates that a question names, so that "8 May 2023" finds 2023-05-08, and the other way round."""

import time
from typing import NamedTuple

from vaultmem.base.regex import lazy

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


def named_in(text: str) -> list[Date]:
    text = text[:2000].lower()
    found = [Date(*time.localtime(time.time() - days * 86400)[:3]) for word, days in _DAYS_AGO.items() if word in text]
    for form in _FORMS if _YEAR.search(text) else ():
        for parts in (match.groupdict() for match in form.finditer(text)):
            month = int(parts.get("month") or [name[:3] for name in _MONTHS.split()].index(parts["name"]) + 1)
            if 1 <= month <= 12:
                found.append(Date(int(parts["year"]), month, int(parts["day"] or 0)))
    return list(dict.fromkeys(found))[:3]
