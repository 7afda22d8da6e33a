"""Trigger phrases that match only as a command, since their words are common: `loop:` and `review my ...`.

One that ends in a colon must be a whole clause. One that ends in dots must open a clause. A word may be
several, as in `this|that`.
"""

import re
import unicodedata

from vaultmem.base.regex import lazy

_SENTENCE_END = lazy(r"[.!?](?=\s|$)|[\n。]")
_CLAUSE_END = lazy(r"[,;:—]| - ")
_LEAD_IN = lazy(
    r"(?:\s*(?:please|pls|ok|okay|now|then|and|also|so|just|hey|hi|great|good|nice|thanks|go ahead|let'?s|time to"
    r"|(?:can|could|would|will) you|i(?: want| need|'d like) you to)\b[\s,]*)*"
)
_POLITE_END = lazy(r"(?:\s+(?:please|pls|now|again|first|too|for me|thanks))*\s*")
_PATH_OR_NUMBER = lazy(r"\s+(?:@?[\w.-]*/[\w./-]*|@?[\w-]+\.[a-z]{1,4}\b|#\d+|https?://\S+)")
_CODE = lazy(r"```.*?(?:```|\Z)|\"[^\"\n]*\"|“[^”\n]*”", re.S)


def is_command(phrase: str) -> bool:
    return phrase.rstrip().endswith((":", "：", "...", "…"))


def words_of(phrase: str) -> str:
    """Return the phrase with the first alternative of each word."""
    return " ".join(choices[0] for choices in _choices(phrase))


def is_given(phrase: str, prompt: str) -> bool:
    wanted, is_open = _choices(phrase), _normal(phrase).rstrip().endswith(".")
    text = _CODE.sub(" … ", _normal(prompt)).strip()
    sentences = [
        [clause for part in _CLAUSE_END.split(sentence) if (clause := _LEAD_IN.sub("", part, count=1).split())]
        for sentence in _SENTENCE_END.split(text)
    ]
    sentences = [clauses for clauses in sentences if clauses]
    clauses = [clause for sentence in sentences for clause in sentence]
    if len(wanted) == 1:  # one word in the middle of a text is more often code, or an item of a list
        outer = sentences[:1] if "\n" in text else sentences[:1] + sentences[-1:]
        clauses = [sentence[0] for sentence in outer]
    return any(_opens(clause, wanted, is_open=is_open) for clause in clauses)


def _opens(clause: list[str], wanted: list[list[str]], *, is_open: bool) -> bool:
    if len(clause) < len(wanted):
        return False
    if is_open and not wanted[-1][0].isascii():  # it may have no space after it
        clause = [*clause[: len(wanted) - 1], clause[len(wanted) - 1][: len(wanted[-1][0])]]
    rest = "".join(f" {word}" for word in clause[len(wanted) :])
    may_follow = is_open or _POLITE_END.fullmatch(rest) or _PATH_OR_NUMBER.match(rest)
    return bool(may_follow) and all(word in choices for word, choices in zip(clause, wanted, strict=False))


def _choices(phrase: str) -> list[list[str]]:
    return [word.split("|") for word in _normal(phrase).rstrip(":. ").split()] or [[""]]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
