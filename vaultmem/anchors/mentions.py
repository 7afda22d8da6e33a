"""What a memory says that code could say too: paths, names, numbers and plain words."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache, reduce
from typing import Literal, NamedTuple

from vaultmem.base.hashes import short_hash
from vaultmem.base.regex import lazy
from vaultmem.text.error_messages import quoted_in

TERM_HASH = 3  # characters

_EXTENSIONS = """bash c cc cfg cjs conf cpp cs css dart env erl ex exs go gradle graphql h hpp hs html ini java js json
    jsx kt lock lua md mjs mod mts php pl proto ps1 py pyi rb rs rst scala scss sh sql svelte swift tf toml ts tsx txt
    vue xml yaml yml zig"""
_PATH = lazy(
    rf"(?a)(?<![\w./\\@-])(?:[\w.@\[\]-]+[/\\])*(?:[\w.\[\]-]*[\w\]]\.(?:{'|'.join(_EXTENSIONS.split())})"
    r"|Makefile|Dockerfile|Gemfile|Justfile)(?![\w(/-]|\.\w)"
    r"|(?<![\w./\\@-])(?:[\w.@-]+/)+[\w.-]*\w(?![\w(])|(?<![\w./\\@*-])\.[a-z][\w.-]{3,}\w(?![\w(])"
)
# With letters of any script, or in backticks with spaces too. Chinese sets no space around a path, hence the two.
_OTHER_PATH = lazy(r"`([^`]{1,200})`|(?<![\w./-])([\w./-]{1,200}\w)(?![\w(/])")
_NOT_CODE = lazy(r"\w+://\S+|\[\[[^\[\]]*\]\]")
_QUOTED = lazy(r"`[^`]+`|\"[^\"]+\"|(?<!\w)'[^']+'(?!\w)")
_TOKEN = lazy(
    r"(?a)(?P<flag>(?<![\w-])--[A-Za-z][\w-]*\w)|(?<![\w.])(?<![A-Za-z]-)v?(?P<number>\d+(?:[,_]\d{3})*(?:\.\d+)*)(?![xX]\w)"
    r"|(?P<word>[\w$]+(?:-[A-Za-z]\w*)*)"
)
_CODE_SHAPE = lazy(r"_|[a-z0-9][A-Z]|\A[A-Z]{4,}\Z|[A-Z]{2}[a-z]{2}|[a-z]\d|[A-Z]\w*-[A-Z]|0x")
_MORE_THAN_WORDS = lazy(r"""[`"'_/\\(=\d]|\.\w|--|[\w-][A-Z]|file\b""")
_ENDING = lazy(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)\Z")
_NUMBER_WORDS = "zero . two three four five six seven eight nine ten eleven twelve"
_CONSTANTS = ("true", "false", "none", "null", "nil", "undefined")
_STOP_WORDS = """about after all also always and any anything are back because been before being both but call called
    calls can cannot come comes does doesn don each either else even ever every everything for from get gets give gives
    goes had has have here how instead into its just keep keeps like live lives made make makes may more most must need
    needs never nor not nothing now off once one only other otherwise our out over own pass per rather same see set sets
    should since still such take takes than that the their them then there these they this those though through too
    under unless until use used uses using via want was way were what when whenever where whether which while who why
    will with without would yet you your"""
_EXCLUSIVE = lazy(r"(?i)\b(?:only|just|exactly|nothing (?:else|but))\b")
_NEGATIVE = lazy(
    r"(?i)\b(?:no|not|never|cannot|without|only|nothing|none|ignores?|lacks?|un(?:supported|known))\b|n['’]t\b"
)
_SWITCH = lazy(r"(?i)\b(?:(?:is|are|turns?) on|off|enabled|disabled|by default|defaults? to)\b")
_MEMBER = lazy(r"([\w$]+)(?:\.|::)(?=([\w$]+))")

Kind = Literal["name", "value", "word"]


class Term(NamedTuple):
    text: str  # as it is looked for: a word's stem, or a number without separators
    kind: Kind
    typed: str  # as the memory has it

    @property
    def hash(self) -> str:
        return short_hash(self.text, TERM_HASH)


class Mentions:
    def __init__(self, text: str) -> None:
        self._text = _NOT_CODE.sub(" ", text[:4000])

    @cached_property
    def paths(self) -> list[str]:
        """Whatever is shaped like a file's path. Only the repository can tell whether it is one."""
        others = [path for pair in _OTHER_PATH.findall(self._text) for path in pair if _is_file(path)]
        found = (path.replace("\\", "/").removeprefix("./") for path in _PATH.findall(self._text) + others)
        return list(dict.fromkeys(found))

    @cached_property
    def terms(self) -> list[Term]:
        found: dict[str, Term] = {}
        for term in self._terms():
            if term.kind == "name" or term.text not in found:
                found[term.text] = term
        return list(found.values())

    @cached_property
    def names(self) -> list[str]:
        return [term.text for term in self.terms if term.kind == "name"]

    @cached_property
    def cited_names(self) -> list[str]:
        """The names, other than those that stand only in a quoted error. Any code might print that."""
        rest = reduce(lambda text, quote: text.replace(quote, " "), quoted_in(self._text), self._text)
        return [name for name in self.names if name in rest]

    @cached_property
    def capitalised(self) -> list[str]:
        """The words that may be the names of classes."""
        return [term.typed for term in self.terms if term.kind == "word" and term.typed.istitle()]

    @cached_property
    def numbers(self) -> list[str]:
        return [term.text for term in self.terms if term.text[0].isdigit() and term.kind == "value"]

    @cached_property
    def owners(self) -> dict[str, str]:
        """For each name that is given as `owner.name`, the owner."""
        return {name: owner for owner, name in _MEMBER.findall(self._text)}

    @cached_property
    def subjects(self) -> list[str]:
        """The names, without those that only say whose another is."""
        return [name for name in self.names if name not in self.owners.values()]

    @property
    def may_cite_code(self) -> bool:
        if not _MORE_THAN_WORDS.search(self._text):
            return False
        has_version = any("." in number for number in self.numbers)
        return bool(self.paths or self.names or has_version or (self.numbers and self.capitalised))

    @property
    def states_value(self) -> bool:
        return any(term.kind == "value" for term in self.terms) or bool(_SWITCH.search(self._text))

    @property
    def is_exclusive(self) -> bool:
        """Whether it says that a list is complete."""
        return bool(_EXCLUSIVE.search(self._text))

    @property
    def is_negative(self) -> bool:
        """Whether it may say that the code lacks something."""
        return bool(_NEGATIVE.search(self._text))

    def words_among(self, words: Collection[str]) -> list[Term]:
        """Return the terms that are one of these words, which are in lower case."""
        if not any(word in words for word in re.findall(r"[\w-]+", self._text.lower())):
            return []
        return [term for term in self.terms if term.typed.lower() in words]

    def names_file(self, path: str) -> bool:
        return any(f"/{path}".endswith(f"/{mention}") for mention in self.paths)

    def cites(self, path: str, symbol: str) -> bool:
        """Whether it names this file, or this definition."""
        return self.names_file(path) or symbol.rpartition(".")[2] in self.cited_names + self.capitalised

    def _terms(self) -> Iterator[Term]:
        text = _PATH.sub(lambda path: " " if _is_file(path[0]) else path[0], self._text)
        quoted = [found.span() for found in _QUOTED.finditer(text)]
        stop_words, number_words = set(_STOP_WORDS.split()), _NUMBER_WORDS.split()
        for token in _TOKEN.finditer(text):
            word, (start, end) = token[0], token.span()
            is_quoted = any(first < start < last for first, last in quoted)
            is_member = re.match(r"\(|\.[A-Za-z_]{2}|=\S", text[end : end + 3]) or re.fullmatch(
                r"\w\w\.", text[max(start - 3, 0) : start]
            )
            if token["number"]:
                yield Term(re.sub("[,_]", "", token["number"]), "value", word)
            elif word.lower() in _CONSTANTS:
                yield Term(word.lower(), "value", word)
            elif len(word) > 1 and (token["flag"] or is_quoted or is_member or _CODE_SHAPE.search(word)):
                yield Term(word, "name", word)
            elif word.lower() in number_words:
                yield Term(str(number_words.index(word.lower())), "value", word)
            else:
                yield from [Term(word.lower(), "word", word)] if "-" in word else []
                parts = (part for part in word.split("-") if len(part) > 2 and part.lower() not in stop_words)
                yield from (Term(_ENDING.sub("", part.lower()), "word", part) for part in parts)


def _is_file(mention: str) -> bool:
    """Whether it has a file's extension, unlike `application/json`."""
    return mention.rpartition(".")[2] in _EXTENSIONS.split() and "." in mention[1:]


mentions_of = lru_cache(256)(Mentions)
