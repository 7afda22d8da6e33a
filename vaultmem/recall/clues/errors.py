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
from vaultmem.text.error_messages import ERROR, quoted_in, quotes_in

_MAX_ERRORS, _MAX_OTHERS, _MAX_TERMS = 6, 24, 40
_MAX_LINES, _LINE_CHARACTERS = 2000, 600
_MIN_SHARE, _MIN_QUOTE_SHARE = 0.75, 0.9  # of a line's weight, and of the weight of what a memory quotes
_MIN_WEIGHT, _MIN_OTHER_WEIGHT = 1.8, 4.0  # of a line that reads as an error, and of any other
_MIN_MESSAGE_WEIGHT = 1.6  # of a quotation that a line holds word for word
_VALUE_WEIGHT = 2.0
_BY_CODE = 0.65

_COLOURS = lazy(r"\x1b\[[0-9;?]*[A-Za-z]")
_LABELLED = lazy(r"(?ai)(?:error|exception|fatal|panic\w*)\b[^:]{0,12}:|^E {2,}", re.M)
_NO_DIGITS = dict.fromkeys(range(48, 58))
# Stack frames, passed tests, and what a test runner or a build tool says of any failure.
_NOISE = lazy(
    r"(?i)\W*(?:at \S.*[:(]|File \".*\", line |Traceback \(most|during handling of the|the above exception"
    r"|exit (?:code|status)|g?make(?:\[\d+\])?: (?:\*\*\* \[|entering|leaving)"
    r"|(?:tests?(?: files| suites)?|tasks):? +\d"
    r"|(?:error )?task failed|\d+ (?:failed|passed|errors?|issues?)\b"
    r"|ELIFECYCLE|short test summary|(?:failures|errors|failed|fail|build failed)\W*$"
    r"|npm (?:ERR!|error) +(?:a complete log|code E?LIFECYCLE|errno \d|path |command |lifecycle)|PASS(?:ED)?\s)"
    r"|\s*[✓✔√]|\$ "
    r"|.*(?:(?:exited|failed|completed) with (?:exit )?(?:code|status):? ?\d+\W*$|\(\d+ tests?\b|\d passed\b)"
)
_VARYING = lazy(
    r"(?<![\w@.~/\\-])(?:(?:\w+:)?(?:~|\.{1,2})?[/\\][^\s'\"`():,]+|[\w.~-]+[/\\][^\s'\"`():,]*\.\w{1,5}\b)"  # a path
    r"|(?<![\w@./-])(?:[a-z0-9-]+\.)+[a-z]{2,}/[\w./-]+|(?<![^\s])@[\w.-]+/[\w./-]+"  # a package's
    r"|\b(?:0x\w+|(?=[a-f]*\d)[0-9a-f]{6,}\b|v?\d\w*(?:\.\d\w*)*)"  # a number, a hash, a version or a duration
)
_VALUE = lazy(r"(?<!\w)['\"`‘“]([^\s'\"`’”]{1,80})['\"`’”](?!\w)")
_NAMED_VALUE = lazy(r"\b(\w{1,40})[ :(=]{1,3}['\"`‘“]([^\s'\"`’”]{1,80}) *['\"`’”](?!\w)")
_CODE = lazy(r"\b(?:E[A-Z]{4,14}|[A-Z]{1,6}-?\d{3,5}|ERR_[A-Z_]{3,60})\b")
_TASK = lazy(
    r"(?:\[[\w:@/. -]{1,40}\] |[\w.-]{1,40} +\| |@?[\w./-]{1,60}:[\w:-]{1,30}: (?<!\d: ))"
)  # a runner's prefix
_DIAGNOSTIC = lazy(r"\S+\.\w{1,5}(?::\d+|\(\d+,\d+\))\S* .*\w \w|\d+:\d+ +\w")  # as a compiler or a linter prints it
_PLACEHOLDER = lazy(r"<[\w -]{1,30}>|\{\w{0,30}\}|…|\.\.\.|%[sdvq]|(?<!\w)[NTXYZ](?!\w)")


class _Line(NamedTuple):
    text: str
    terms: list[str]
    weights: list[float]
    pairs: set[tuple[str, str]]


def error_lines(output: str) -> tuple[list[str], list[str]]:
    """Return the lines that read as errors, and the others. Of many, those at the start and at the end count."""
    lines = (line.strip()[:_LINE_CHARACTERS] for line in _COLOURS.sub("", output).splitlines())
    distinct: dict[str, str] = {}
    for line in (line[task.end() :].lstrip() if (task := _TASK.match(line)) else line for line in filter(None, lines)):
        distinct.setdefault(line.translate(_NO_DIGITS), line)  # once for all that differ only in their numbers
    errors: list[str] = []
    others: list[str] = []
    for line in _ends(list(distinct.values()), _MAX_LINES):
        if not _NOISE.match(line):
            (errors if ERROR.search(line) or _DIAGNOSTIC.match(line) else others).append(line)
    if len(errors) > 2 * _MAX_ERRORS:  # one of each kind, so that a flood of one hides no other
        errors = [*{_VALUE.sub("", _VARYING.sub("", line)): line for line in errors}.values()]
    named = [line for line in errors if _LABELLED.search(line) or _DIAGNOSTIC.match(line)]
    chosen = _ends(named, 2 * _MAX_ERRORS - min(len(errors) - len(named), _MAX_ERRORS // 2))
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
                return _BY_CODE, f"it names the code {code}"
        return 0.0, ""


class Quotation(Clue):
    candidates = 8
    is_error = True

    def __init__(self, lines: Sequence[str], *, are_errors: bool) -> None:
        self._are_errors, self._least = are_errors, _MIN_WEIGHT if are_errors else _MIN_OTHER_WEIGHT
        least = _MIN_MESSAGE_WEIGHT if are_errors else self._least
        self._lines = [line for line in map(_parse, lines) if sum(line.weights) >= least]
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
        if not share or self.rules_out(text):
            return 0.0, ""
        return (0.85 if self._are_errors else 0.75) + 0.14 * share, f"it quotes the line {line.text[:120]!r}"

    def rules_out(self, text: str) -> bool:
        """Whether the text has this error with another value, such as another missing module."""
        if not (own := self._values):
            return False
        theirs = {pair for pair in _NAMED_VALUE.findall(without_varying(text)) if not _PLACEHOLDER.fullmatch(pair[1])}
        return own.isdisjoint(theirs) and not dict(own).keys().isdisjoint(dict(theirs))

    def _match(self, line: _Line, text: str, pairs: Collection[tuple[str, str]]) -> float:
        """Return the share of the line that the text holds, if that is most of it or all of a message in quotes."""
        if any(_holds(line, quote) for quote in (quotes_in if self._are_errors else quoted_in)(text)):
            return 1.0
        held = _weight_held(line, pairs)
        if held < self._least:
            return 0.0
        share = held / sum(line.weights)
        if share >= (_MIN_SHARE if self._are_errors else _MIN_QUOTE_SHARE):
            return share
        # A log line may wrap the message in a prefix and details that no memory would keep.
        quoted = [*quotes_in(text), *text.splitlines()]
        messages = (_parse(quote) for quote in quoted if " " in quote.strip() and ERROR.search(quote))
        least = 1.5 * self._least
        is_whole = (
            _weight_held(one, line.pairs) >= max(least, _MIN_QUOTE_SHARE * sum(one.weights)) for one in messages
        )
        return share if any(is_whole) else 0.0


def _holds(line: _Line, quote: str) -> bool:
    """Whether the line has a quoted message word for word. Anything may stand for a placeholder such as X or <name>."""
    parts, rest = [_parse(part) for part in _PLACEHOLDER.split(quote)], f" {' '.join(line.terms)} "
    for words in (f" {' '.join(part.terms)} " for part in parts if part.terms):
        if (start := rest.find(words)) < 0:
            return False
        rest = rest[start + len(words) - 1 :]
    weight = sum(weight for part in parts for weight in part.weights)
    # Words that do not read as an error may be a command or a name that the line only mentions.
    return weight >= _MIN_MESSAGE_WEIGHT and (bool(ERROR.search(quote)) or weight >= sum(line.weights) / 2)


@lru_cache(1024)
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
