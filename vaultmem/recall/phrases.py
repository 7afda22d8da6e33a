"""Find a trigger phrase in a prompt as people type it: inflected, with a word put in, or with its object first."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base.regex import by_script, lazy
from vaultmem.recall import intent

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = by_script(
    rf"(?P<unspaced>[{_UNSPACED}])|[^\W{_UNSPACED}]+(?:['.][^\W{_UNSPACED}]+)*", r"(?P<unspaced>(?!))|\w+(?:['.]\w+)*"
)
_CLAUSE_END = lazy(r"[,;!?:、。\n—]|\.(?=\s|$)| - ")
_QUOTED = lazy(r"```.*?(?:```|\Z)|`[^`\n]* [^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|「[^」\n]*」|(?<!\w)'[^'\n]*'(?!\w)", re.S)
_CHINESE_FILLER = lazy(r"一[下遍次个份条张轮]|[这那][个次]|[的了个把将]")
_SAME_WORD = {
    "built": "build",
    "ran": "run",
    "written": "write",
    "wrote": "write",
    "made": "make",
    "sent": "send",
    "成": "为",
    "至": "到",
}
_MAX_BETWEEN = 3  # words


@lru_cache(4096)
def _stem(word: str) -> str:
    word = _SAME_WORD.get(word, word)
    if not word.isascii() or len(word) < 4:
        return word
    word = re.sub(r"(?<=\w{3})(?:'s|ing|ed|(?<![su])s)$", "", re.sub(r"ie[sd]$", "y", word))
    return re.sub(r"(?<=\w\w)(?:e|(\w)\1)$", r"\1", word)


_FILLER = frozenset(
    re.findall(r"\w+", "a an the to of for on in into onto our my your this that these those its some all another")
)
# Words of nearly any coding prompt. A phrase of nothing else is not distinctive.
_COMMON = frozenset(
    map(
        _stem,
        re.findall(
            r"\w+",
            """add app bug build change check clean code commit config create data debug delete deploy do doc error
            file fix function get go help install issue it lint log make merge migrate new project publish pull push
            refactor release remove reset restart restore review run set setup ship start stop sync test up update
            upgrade write""",
        ),
    )
)
_PARTICLES = ("back", "up", "down", "out", "off", "over")


class Token(NamedTuple):
    stem: str
    start: int
    end: int
    unspaced: bool


class Clause(NamedTuple):
    text: str
    tokens: list[Token]


def clauses_of(prompt: str) -> list[Clause]:
    """Split a prompt into clauses. Quoted text and code are left out, unless there is nothing else."""
    text = _normal(prompt)
    spoken = _QUOTED.sub(" … ", text)
    return [_clause(part) for part in _CLAUSE_END.split(spoken if _TOKEN.search(spoken) else text) if part.strip()]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _clause(text: str) -> Clause:
    masked = text if text.isascii() else _CHINESE_FILLER.sub(lambda filler: " " * len(filler[0]), text)
    words = (word for word in _TOKEN.finditer(masked) if word[0] not in _FILLER)
    return Clause(text, [Token(_stem(word[0]), *word.span(), bool(word["unspaced"])) for word in words])


def _weight(tokens: Sequence[Token]) -> float:
    """Return the length in words. Two characters of an unspaced script count as one."""
    return sum(0.5 if token.unspaced else 1 for token in tokens)


class Phrase:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = _clause(_normal(text))
        self._stems = [token.stem for token in self._tokens]
        self._is_unspaced = any(token.unspaced for token in self._tokens)
        self._joined = {
            _stem(one + other): [_stem(word) for word in (one, other) if word not in _FILLER]
            for one, other in pairwise(re.findall("[a-z]+", self._text))
        }
        self.weight = _weight(self._tokens)
        uncommon = [stem for stem in self._stems if stem not in _COMMON]
        self.is_distinctive = bool(uncommon) and (self.weight >= 1.5 or len(uncommon[0]) >= 9)

    def share_of(self, clauses: Sequence[Clause]) -> float:
        """How much of what these clauses say is this phrase."""
        said = sum(_weight(_clause(intent.without_courtesy(clause.text)).tokens) for clause in clauses)
        return self.weight / max(said, self.weight, 0.5)

    def fit(self, clause: Clause, earlier: Sequence[Clause]) -> float:
        """Score from 0 to 1 how closely the clause asks for this phrase."""
        tokens = self._respelled(clause)
        fits = [0.0]
        has_every_word = set(self._stems) <= {token.stem for token in tokens}
        for order, reordered in self._orders() if has_every_word else ():
            for places in _occurrences(tokens, order):
                extra = [tokens[n] for n in range(places[0], places[-1]) if n not in places]
                start, end = tokens[places[0]].start, tokens[places[-1]].end
                around = intent.Context(clause.text[:start], clause.text[start:end], clause.text[end:], reordered)
                if _weight(extra) <= min(_MAX_BETWEEN, self.weight + 1) and intent.is_request(around, self._text):
                    fits.append(1 - 0.04 * _weight(extra) - (0.04 if reordered else 0))
        return max(*fits, 0.85 if self._follows_its_object(clause, earlier) else 0.0)

    def _orders(self) -> Iterator[tuple[list[str], bool]]:
        stems = self._stems
        yield stems, False
        if len(stems) > 2 and stems[1] in _PARTICLES:
            yield [stems[0], *stems[2:], stems[1]], False
        if self._is_unspaced:  # the verb, of one, two or four characters, may go last
            cuts = [(start, start + size) for start in (0, 2, 4) for size in (1, 2, 4) if start == 0 or size == 2]
            cuts += [(0, len(stems) - size) for size in (2, 3) if len(stems) - size > 2]
        else:
            cuts = [(0, 1), (0, 2)]
        for start, end in cuts:
            if _weight(self._tokens[end:]) >= 1:
                yield stems[:start] + stems[end:] + stems[start:end], True

    def _respelled(self, clause: Clause) -> list[Token]:
        """Return the clause's tokens with compounds spelt as in the phrase: "rollback" or "roll back"."""
        tokens: list[Token] = []
        for token in clause.tokens:
            whole = _stem(re.sub("[ -]", "", clause.text[tokens[-1].start : token.end])) if tokens else ""
            if whole in self._stems:
                tokens[-1] = tokens[-1]._replace(stem=whole, end=token.end)
            else:
                tokens += [token._replace(stem=stem) for stem in self._joined.get(token.stem, [token.stem])]
        return tokens

    def _follows_its_object(self, clause: Clause, earlier: Sequence[Clause]) -> bool:
        """True if the object is in the previous clause, as in "there are pending migrations, apply them"."""
        if not earlier or self.weight < 3:
            return False
        head = [token.stem for token in _clause(intent.without_courtesy(clause.text)).tokens]
        rest = self._stems[len(head) :]
        if not (head and rest and head == self._stems[: len(head)]):
            return False
        said = [token.stem for token in earlier[-1].tokens]
        return any(_occurrences(earlier[-1].tokens, rest)) if self._is_unspaced else set(rest) <= set(said)


def _occurrences(tokens: list[Token], stems: list[str]) -> Iterator[list[int]]:
    """Yield the positions at which these stems occur in order and near each other."""
    present = [token.stem for token in tokens]
    for start in (n for n, stem in enumerate(present) if stems and stem == stems[0]):
        places = [start]
        for stem in stems[1:]:
            if stem not in (ahead := present[places[-1] + 1 : places[-1] + 2 + 2 * _MAX_BETWEEN]):
                break
            places.append(places[-1] + 1 + ahead.index(stem))
        else:
            yield places
