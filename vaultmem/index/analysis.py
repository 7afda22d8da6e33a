"""Turn text into terms, the same way for pages and queries."""

import re
import unicodedata
from functools import lru_cache
from operator import add

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from vaultmem.base.regex import by_script, lazy

ANALYZER_NAME = "vaultmem"

# Scripts written without spaces: Thai to Khmer, kana, Han, and Hangul for its attached particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = lazy(f"[{_UNSPACED}]+")
_WORD = by_script(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+", "[a-z0-9]+")
_COMPOUND = lazy(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?:(?:[_./-]|::)[A-Za-z0-9]++){1,5}")
_CAMEL = lazy(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{0,40}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))[A-Za-z0-9]{3,60}")
_HAS_HUMP = lazy(r"[A-Z](?:(?<=[a-z0-9].)|[A-Z][a-z]{2})")
_HUMP = lazy(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SYMBOL_NAME = lazy(r"\b([A-Za-z])(\+\+|#)(?![\w+#])")
_NOT_ALPHANUMERIC = lazy(r"[\W_]+")

# Dropped from a query that has other words. They stay in the index, so that "The Who" can be found.
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being between both but
        by can could d did do does doing during each for from had has have having he her here hers him his how
        i if in into is it its just ll m me might more most must my no nor not of on once only or other our out
        over own re s same shall she should so some such t than that the their them then there these they this
        those through to too under until up us ve very was we were what when where which while who whom whose
        why will with would you your""",
    )
)


def build_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(80), Filter.lowercase(), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


_ANALYZER = build_analyzer()


def prepare(text: str) -> str:
    """Return the text for Tantivy's tokenizer. Extra forms go last, so that phrases stay adjacent."""
    spaced, extras = _expand(text)
    return " ".join([spaced, *extras])


def _expand(text: str) -> tuple[str, list[str]]:
    extras: list[str] = []

    def unspaced(run: re.Match[str]) -> str:
        extras.extend(map(add, run[0], run[0][1:]))
        return f" {' '.join(run[0])} "

    def camel(word: re.Match[str]) -> str:
        extras.append(word[0])
        return _HUMP.sub(" ", word[0])

    if not text.isascii():
        text = _UNSPACED_RUN.sub(unspaced, unicodedata.normalize("NFKC", text).replace("ß", "ss"))
    extras += [_NOT_ALPHANUMERIC.sub("", compound) for compound in _COMPOUND.findall(text)]
    if "++" in text or "#" in text:
        extras += [letter + ("sharp" if symbol == "#" else "plusplus") for letter, symbol in _SYMBOL_NAME.findall(text)]
    return _CAMEL.sub(camel, text) if _HAS_HUMP.search(text) else text, extras


def query_terms(query: str) -> list[str]:
    prepared = prepare(query)
    filler = [word for word in _NOT_ALPHANUMERIC.split(prepared) if word and word.lower() in STOP_WORDS]
    stops = set(_ANALYZER.analyze(" ".join(filler)))
    terms = list(dict.fromkeys(_ANALYZER.analyze(prepared)))
    return [term for term in terms if term not in stops] or terms


@lru_cache(4096)  # each write to a page lists all of its facts again
def term_line(text: str) -> str:
    """Return the text's terms, each between spaces, so that SQL can look for one."""
    return f" {' '.join(query_terms(text))} "


def all_terms(text: str) -> list[str]:
    return _ANALYZER.analyze(prepare(text))


def phrase_terms(text: str) -> list[str]:
    return _ANALYZER.analyze(_expand(text)[0])


def stems(text: str) -> list[str]:
    """Stem plain words, which need no preparing."""
    return _ANALYZER.analyze(text)


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(_UNSPACED_RUN.match(term))


def head_of(name: list[str]) -> str:
    """Return the key under which a name is looked for in other pages' text."""
    return " ".join(name[:2])


def words(text: str) -> list[str]:
    """Split into unstemmed words, for spotting a page's name in another page."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
