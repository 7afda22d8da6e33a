"""Find the lines of a command's output that tell its error, and the memories that quote one of them."""

import errno
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall.common_words import CONVERSATION, specificity
from vaultmem.recall.policy import Clue

_MAX_ERRORS, _MAX_OTHERS, _MAX_TERMS = 6, 24, 40
_MAX_LINES, _LINE_CHARACTERS = 2000, 600
_MIN_SHARE, _MIN_QUOTE_SHARE = 0.75, 0.9  # of a line's weight, and of the weight of what a memory quotes
_MIN_WEIGHT, _MIN_OTHER_WEIGHT = 1.8, 4.0  # of a line that reads as an error, and of any other
_VALUE_WEIGHT = 2.0
_UNSURE = 0.65  # enough for a pointer

_COLOURS = lazy(r"\x1b\[[0-9;?]*[A-Za-z]")
_ERROR = lazy(
    r"(?ai)err(?:or|no|!)|exception|fail|fatal|panic|abort|can(?:not|'t| not)|could ?n.?t|unable|denied|refused|reject"
    r"|invalid|illegal|expected|undefined|unknown|unresolved|unsupported|unrecogni|missing|no such|timed? ?out|exceed"
    r"|\b(?:not|must|required?s?|already|violat\w+|mismatch|conflicts?|fault|killed|too (?:many|long|large))\b|n't\b"
    r"|错误|失败|エラー|失敗"
)
_LABELLED = lazy(r"(?ai)(?:error|exception|fatal|panic\w*)\b[^:]{0,12}:|^E {2,}", re.M)
_NO_DIGITS = dict.fromkeys(range(48, 58))
# Stack frames, passed tests, and what a test runner or a build tool says of any failure.
_NOISE = lazy(
    r"(?i)\W*(?:at \S.*[:(]|File \".*\", line |Traceback \(most|during handling of the|the above exception"
    r"|exit (?:code|status)|g?make(?:\[\d+\])?: (?:\*\*\* \[|entering|leaving)"
    r"|(?:tests?(?: files| suites)?|tasks):? +\d"
    r"|\d+ (?:failed|passed|errors?)\b|ELIFECYCLE|short test summary|(?:failures|errors|failed|fail|build failed)\W*$"
    r"|npm (?:ERR!|error) +(?:a complete log|code E?LIFECYCLE|errno \d|path |command |lifecycle)|PASS(?:ED)?\s)"
    r"|\s*[✓✔√]|.*(?:(?:exited|failed|completed) with (?:exit )?(?:code|status):? ?\d+\W*$|\(\d+ tests?\b|\d passed\b)"
)
_VARYING = lazy(
    r"(?<![\w@.~/\\-])(?:(?:\w+:)?(?:~|\.{1,2})?[/\\][^\s'\"`():,]+|[\w.~-]+[/\\][^\s'\"`():,]*\.\w{1,5}\b)"  # a path
    r"|\b(?:0x\w+|(?=[a-f]*\d)[0-9a-f]{6,}\b|v?\d\w*(?:\.\d\w*)*)"  # a number, a hash, a version or a duration
)
_VALUE = lazy(r"(?<!\w)['\"`‘“]([^\s'\"`’”]{1,80})['\"`’”](?!\w)")
_NAMED_VALUE = lazy(r"\b(\w{1,40})[ :(=]{1,3}['\"`‘“]([^\s'\"`’”]{1,80}) *['\"`’”](?!\w)")
_CODE = lazy(r"\b(?:E[A-Z]{4,14}|[A-Z]{1,6}-?\d{3,5}|ERR_[A-Z_]{3,60})\b")
_QUOTE = lazy(r"`([^`\n]{12,300})`|[\"“]([^\"“”\n]{12,300})[\"”]")


class _Line(NamedTuple):
    text: str
    terms: list[str]
    weights: list[float]
    pairs: set[tuple[str, str]]


def error_lines(output: str) -> tuple[list[str], list[str]]:
    """Return the lines that read as errors, and the others. Of many, those at the start and at the end count."""
    lines = (line.strip()[:_LINE_CHARACTERS] for line in _COLOURS.sub("", output).splitlines())
    distinct: dict[str, str] = {}
    for line in filter(None, lines):
        distinct.setdefault(line.translate(_NO_DIGITS), line)  # once for all that differ only in their numbers
    errors: list[str] = []
    others: list[str] = []
    for line in _ends(list(distinct.values()), _MAX_LINES):
        if not _NOISE.match(line):
            (errors if _ERROR.search(line) else others).append(line)
    named = [line for line in errors if _LABELLED.search(line)]
    chosen = _ends(named, _MAX_ERRORS)
    rest = [line for line in errors if line not in chosen]
    return chosen + _ends(rest, 2 * _MAX_ERRORS - len(chosen)), _ends(others, _MAX_OTHERS)


def has_error(text: str) -> bool:
    """Whether a program's error message is in the text."""
    return bool(_LABELLED.search(text))


def without_noise(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if not _NOISE.match(line[:_LINE_CHARACTERS]))


def _ends(lines: Sequence[str], most: int) -> list[str]:
    return list(lines) if len(lines) <= most else [*lines[: most // 2], *lines[most // 2 - most :]]


@lru_cache(128)  # each clue looks at each candidate
def without_varying(text: str) -> str:
    """Return the text without the paths and numbers, which differ between two runs into one error."""
    return _VARYING.sub(" ", text)


def clues_of(errors: Sequence[str], others: Sequence[str] = ()) -> list[Clue]:
    """Return a clue for each error, so that each has its own candidates, one for other lines, and one for codes."""
    found: list[Clue] = [Quotation([line], are_errors=True) for line in errors]
    found += [Quotation(others, are_errors=False), Codes(errors)]
    return [clue for clue in found if clue.phrases]


class Codes(Clue):
    """Names such as EADDRINUSE, TS2307 or ERR_REQUIRE_ESM, by which a short lesson may know an error."""

    candidates = 8
    is_error = True

    def __init__(self, errors: Sequence[str]) -> None:
        self._codes = {code for line in errors for code in _CODE.findall(line) if specificity(code.lower()) == 1}
        self.phrases = {tuple(analysis.phrase_terms(code)): 1.0 for code in self._codes}

    def found_in(self, text: str) -> tuple[float, str]:
        """A code that has its message after it is a quotation, and matches as one or not at all."""
        for found in _CODE.finditer(text):
            code = found[0]
            is_word = code.isalpha() and not hasattr(errno, code) and f"`{code}`" not in text
            if code in self._codes and not is_word and not text.startswith((":", "]"), found.end()):
                return _UNSURE, f"it names the code {code}"
        return 0.0, ""


class Quotation(Clue):
    candidates = 8
    is_error = True

    def __init__(self, lines: Sequence[str], *, are_errors: bool) -> None:
        self._are_errors, self._least = are_errors, _MIN_WEIGHT if are_errors else _MIN_OTHER_WEIGHT
        self._lines = [line for line in map(_parse, lines) if sum(line.weights) >= self._least]
        named = (_NAMED_VALUE.findall(without_varying(line.text)) for line in self._lines if are_errors)
        self._values = {pair for pairs in named for pair in pairs}
        # Any other line must be held nearly whole, so one pair finds it.
        most = None if are_errors else 1
        self.phrases = {
            pair: 1.0
            for line in self._lines
            for pair in sorted(pairwise(line.terms), key=lambda pair: -min(map(len, pair)))[:most]
        }

    def found_in(self, text: str) -> tuple[float, str]:
        pairs = _pairs_of(text)
        matches = [(self._match(line, text, pairs), line) for line in self._lines]
        share, line = max(matches, key=lambda match: match[0])
        if not share:
            return 0.0, ""
        if self.rules_out(text):
            return _UNSURE, f"it quotes the line {line.text[:120]!r} with another value"
        return (0.85 if self._are_errors else 0.75) + 0.14 * share, f"it quotes the line {line.text[:120]!r}"

    def rules_out(self, text: str) -> bool:
        """Whether the text has this error with another value, such as another missing module."""
        if not (own := self._values):
            return False
        theirs = set(_NAMED_VALUE.findall(without_varying(text)))
        return own.isdisjoint(theirs) and not dict(own).keys().isdisjoint(dict(theirs))

    def _match(self, line: _Line, text: str, pairs: Collection[tuple[str, str]]) -> float:
        """Return the share of the line that the text holds, if that is most of it or all of a message in quotes."""
        held = _weight_held(line, pairs)
        if held < self._least:
            return 0.0
        share = held / sum(line.weights)
        if share >= (_MIN_SHARE if self._are_errors else _MIN_QUOTE_SHARE):
            return share
        # A log line may wrap the message in a prefix and details that no memory would keep.
        quoted = [*(one or other for one, other in _QUOTE.findall(text)), *text.splitlines()]
        messages = (_parse(quote) for quote in quoted if " " in quote.strip() and _ERROR.search(quote))
        least = 1.5 * self._least
        is_whole = (
            _weight_held(one, line.pairs) >= max(least, _MIN_QUOTE_SHARE * sum(one.weights)) for one in messages
        )
        return share if any(is_whole) else 0.0


def _parse(line: str) -> _Line:
    """Weigh the line's terms. A value in quotes, such as a missing module's name, tells two like errors apart."""
    text = without_varying(line)
    terms = analysis.phrase_terms(text)[:_MAX_TERMS]
    values = {term for value in _VALUE.findall(text) for term in analysis.phrase_terms(value)}
    stops = set(analysis.stems(" ".join(analysis.STOP_WORDS.intersection(analysis.words(text)))))
    weights = [
        _VALUE_WEIGHT if term in values else 2 * CONVERSATION if term in stops else max(specificity(term), 0.46)
        for term in terms
    ]
    return _Line(line, terms, weights, _pairs(terms))


@lru_cache(128)
def _pairs_of(text: str) -> set[tuple[str, str]]:
    return _pairs(analysis.phrase_terms(without_varying(text)))


def _pairs(terms: Sequence[str]) -> set[tuple[str, str]]:
    """Return the terms that follow each other, also with one between them."""
    return {*pairwise(terms), *zip(terms, terms[2:], strict=False)}


def _weight_held(line: _Line, pairs: Collection[tuple[str, str]]) -> float:
    """Return the weight of the terms that the other text has beside one of their neighbours."""
    starts = [number for number, pair in enumerate(pairwise(line.terms)) if pair in pairs]
    return sum(line.weights[number] for number in {*starts, *(start + 1 for start in starts)})


def quoted_in(text: str) -> list[str]:
    return [quote for pair in _QUOTE.findall(text) for quote in pair if " " in quote.strip() and _ERROR.search(quote)]
