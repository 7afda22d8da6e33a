"""Set a loop's findings against its assumptions. It goes by shared words; whether one held is the reader's to judge."""

import re

from vaultmem.index import analysis
from vaultmem.results.memory import Lesson
from vaultmem.text import loops
from vaultmem.text.model import Page

_MIN_SHARE = 0.3  # of an assumption's words
_BY_NUMBER = re.compile(r"(?:\b[Aa]ssumption #?|^A)(\d{1,3})\b")


def compare(page: Page) -> tuple[list[Lesson], list[str]]:
    """Return the lessons to propose, those that test an assumption first, and the untested assumptions."""
    assumptions = loops.notes_of(page, loops.ASSUMPTIONS)
    found = [
        Lesson(finding=text, assumption=_tested(text, assumptions)) for text in loops.notes_of(page, loops.FINDINGS)
    ]
    tested = {lesson.assumption for lesson in found}
    return sorted(found, key=lambda lesson: not lesson.assumption), [text for text in assumptions if text not in tested]


def _tested(finding: str, assumptions: list[str]) -> str:
    if (named := _BY_NUMBER.search(finding)) and 0 < int(named[1]) <= len(assumptions):
        return assumptions[int(named[1]) - 1]
    said = set(analysis.query_terms(finding))

    def share(assumption: str) -> float:
        terms = set(analysis.query_terms(assumption))
        return len(terms & said) / (len(terms) or 1)

    best = max(assumptions, key=share, default="")
    return best if share(best) >= _MIN_SHARE else ""
