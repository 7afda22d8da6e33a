"""Find a trigger phrase in a prompt as people type it: inflected, with a word put in, or with its object first."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base.regex import by_script, lazy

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
        said = sum(_weight(_clause(_without_courtesy(clause.text)).tokens) for clause in clauses)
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
                around = PromptContext(clause.text[:start], clause.text[start:end], clause.text[end:], reordered)
                if _weight(extra) <= min(_MAX_BETWEEN, self.weight + 1) and _is_request(around, self._text):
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
        head = [token.stem for token in _clause(_without_courtesy(clause.text)).tokens]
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


# Decide whether a phrase found in a prompt is a request, or only a mention.
# The patterns cover English and Chinese. In other languages every occurrence counts as a request.


class PromptContext(NamedTuple):
    """One clause, cut around the words that were found."""

    before: str
    found: str
    after: str
    reordered: bool


def _words(text: str) -> str:
    return rf"\b(?:{'|'.join(text.split())})\b"


_ARTEFACTS = _words(
    """scripts? functions? methods? class buttons? commands? docs? documentation readme comments? flags? endpoints?
    jobs? workflows? labels? tooltips? variables? typos? tests? sections? headings? changelog messages? pages?"""
)
_CHINESE_ARTEFACTS = "脚本|函数|方法|按钮|文档|注释|变量|页面|字段|菜单|单测|单元测试|标题|命令"
_NEGATED = lazy(
    r"\b(?:\w+n't|dont|not|never|no need|nobody|without|stop|skip|avoid|instead of|hold off|cancel|rather than)\b"
    r"(?! forget| you| we)(?:\s+\S+){0,4}\s*$"
    r"|(?:不要|不用|不必|不需要|不准|不许|(?<!能)不能|先不|暂不|暂时不|不是|无需|禁止|取消|不想|不打算"
    r"|(?<![分特区识个级类])别(?!忘|人|的)).{0,8}$"
)
_REPORTED = lazy(
    _words("why who already when\\sdid did\\s(?:you|we|anyone|someone) how\\s(?:long|often|many|much) last\\stime")
    + r"|\b(?:i|we|he|she|they|someone) (?:have |had |just )*\w+ed\b(?<!need)(?! to\b)"
    + r"|为什么|为啥|谁|已经|刚才|上次|什么时候|多久"
)
_ABOUT_AN_ARTEFACT = lazy(
    rf"{_ARTEFACTS} (?:to|that|which|for|about|called|named|saying|on)\b(?:\s+\S+){{0,3}}\s*$"
    r"|\b(?:rename|document|translate|mock|grep|spell|define)(?:\s+\S+){0,4}\s*$"
)
_RUNS_IT = lazy(_words("run use follow"))
# After a request comes nothing, or one of these. Any other word makes the phrase part of a longer noun, or a subject.
_MAY_FOLLOW = lazy(
    r"\s*(?:$|[^\sa-z_/-]|\S*[\d_]|\w+ly\b|"
    + _words(
        """a about across after again against ahead all and anyway as asap at away because before both but by during
        every first for from here if in instead into like next now of off ok okay on once one onto or out over per
        please pls plz quick real right since so soon starting step straight thank thanks that the then there this
        thx till to today together tomorrow tonight too under until up using via when where whenever while with
        without work works you your my our i we back service server environment env cluster database db repo branch
        app project instance"""
    )
    + ")"
)
_ENGLISH = lazy(_words("the to of for is was and my our you it please can why how with this that"))
_CHINESE_SUBJECT = lazy(
    rf"\s*(?:的(?!流程|步骤|事|话)|时|[之以]?[后前](?!记得)|过(?![来去])|完|{_CHINESE_ARTEFACTS}|失败|报错|出错|太|很|[是有]什么|有哪些"
    r"|了(?:吗|没)|[这那](?:个|几|句|段)|功能|逻辑|日志|记录|耗时|模板|里|中|不)"
)
_CHINESE_NOT_NOW = lazy(r"不用|不要|不急|先别|先不|已经|就不|就别|算了")
_PASSIVE = lazy(r"\b(?:needs?|should|must|ha(?:s|ve) to|due)\b")
_COURTESY = lazy(
    _words(
        """please pls can could would you we i let's lets now ok okay go ahead and then just it them time do need
        want me thanks"""
    )
    + "|请|帮我|帮忙|麻烦|现在|给我|吧|你|先|再|来|去|就|一下"
)
_ENDS_IT = lazy(r"\s*(?:$|[^\u4e00-\u9fff]|怎么|如何|[一吧掉好到下上起出过了吗呢啊]|看看)")
_JUST_NOT = lazy(r"(?<![要能可])不[^如妨然过]?\s*$")


def _is_request(context: PromptContext, phrase: str) -> bool:
    before, found, after, reordered = context
    if _NEGATED.search(before) or _NEGATED.search(found[:-1]) or _REPORTED.search(before + found):
        return False
    if _ABOUT_AN_ARTEFACT.search(before) and not _RUNS_IT.search(before):
        return False
    if _JUST_NOT.search(before) or _is_statement(found, phrase):
        return False
    if not (found + after).isascii() and (_CHINESE_SUBJECT.match(after) or _CHINESE_NOT_NOW.search(found + after[:6])):
        return False
    if not found.isascii():
        # 发布的新版本 is "the version that was released", and a verb that came last must end the thought.
        return bool(_ENDS_IT.match(after)) or not (reordered or (found[2:3] == "的" and phrase[2:3] != "的"))
    if reordered and not (_PASSIVE.search(found) or re.search(r"\b(?:get|have|need|want)\b(?: \S+){0,2} $", before)):
        return False
    return bool(_MAY_FOLLOW.match(after)) or not _ENGLISH.search(f"{before}{found}{after} {phrase}")


def _without_courtesy(text: str) -> str:
    return _COURTESY.sub(" ", text)


def _is_statement(found: str, phrase: str) -> bool:
    """True if the phrase's verb is in the third person, as in "it fails over" for "fail over"."""
    said, verb = (re.match(r"[a-z]*", text.strip()) for text in (found, phrase))
    return bool(said and verb and verb[0] and said[0] in (f"{verb[0]}s", f"{verb[0]}es"))
