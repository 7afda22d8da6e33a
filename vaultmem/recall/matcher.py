"""Pick at most one routine for a prompt and a folder, and none when unsure."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from vaultmem.base.regex import lazy
from vaultmem.recall.phrases import Clause, Phrase, clauses_of
from vaultmem.text.types import Card

if TYPE_CHECKING:
    from typing import Any


_THRESHOLD = 0.8
_OF_THE_PROMPT, _OF_THE_CLAUSE = 0.6, 0.5
_LONGEST_PROMPT = 4000
_COMMAND_WEIGHT = 0.25  # below any phrase's, which says more about the request

_SENTENCE_END = lazy(r"[.!?](?=\s|$)|[\n。]")
_CLAUSE_END = lazy(r"[,;:—]| - ")
_LEAD_IN = lazy(
    r"(?:\s*(?:please|pls|ok|okay|now|then|and|also|so|just|hey|hi|great|good|nice|thanks|go ahead|let'?s|time to"
    r"|(?:can|could|would|will) you|i(?: want| need|'d like) you to)\b[\s,]*)*"
)
_POLITE_END = lazy(r"(?:\s+(?:please|pls|now|again|first|too|for me|thanks))*\s*")
_PATH_OR_NUMBER = lazy(r"\s+(?:@?[\w.-]*/[\w./-]*|@?[\w-]+\.[a-z]{1,4}\b|#\d+|https?://\S+)")
_CODE = lazy(r"```.*?(?:```|\Z)|\"[^\"\n]*\"|“[^”\n]*”", re.S)


def match(cards: Iterable[Card], prompt: str, folder: str) -> Card | None:
    clauses = clauses_of(prompt := prompt[:_LONGEST_PROMPT])
    ranked = sorted(((rank, card) for card in cards if (rank := _rank(card, prompt, clauses, folder))), reverse=True)
    return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[0][0] > ranked[1][0]) else None


def _rank(card: Card, prompt: str, clauses: list[Clause], folder: str) -> tuple[float, bool, float] | None:
    """Return a sort key, or None for no match. The longer phrase wins, then a hinted folder, then closer wording."""
    hinted = any(_is_within(folder, hint) for hint in card.cwd_hints)
    names = [phrase for phrase in map(Phrase, [card.title, *card.aliases]) if phrase.is_distinctive]
    literal = list(filter(_is_command, card.trigger_phrases))
    ranks = [(_COMMAND_WEIGHT, hinted, float(len(text))) for text in literal if _is_given(text, prompt)]
    for phrase in [*(Phrase(text) for text in card.trigger_phrases if text not in literal), *names]:
        for number, clause in enumerate(clauses):
            fit = phrase.fit(clause, clauses[:number])
            if fit >= _THRESHOLD and (phrase.is_distinctive or _dominates_prompt(phrase, clause, clauses, hinted)):
                ranks.append((phrase.weight, hinted, fit))
    return max(ranks, default=None)


def _dominates_prompt(phrase: Phrase, clause: Clause, clauses: list[Clause], hinted: bool) -> bool:
    """True if the phrase is most of the prompt, or in a hinted folder half of one clause."""
    return phrase.share_of(clauses) >= _OF_THE_PROMPT or (hinted and phrase.share_of([clause]) >= _OF_THE_CLAUSE)


def _is_within(folder: str, hint: str) -> bool:
    """True if the folder matches the hint by whole names, ignoring slash style, drive letter and `~`."""
    folder, hint = (
        re.sub(r"^(~|[a-z]:|/mnt/[a-z](?=/))", "", re.sub(r"[\\/]+", "/", path.casefold())).strip("/")
        for path in (folder, hint)
    )
    return bool(hint) and (
        f"/{hint}/" in f"/{folder}/" or fnmatchcase(f"/{folder}/", f"*/{hint.removesuffix('/**')}/*")
    )


# Trigger phrases that match only as a command, since their words are common: `loop:` and `review my ...`.
# One that ends in a colon must be a whole clause. One that ends in dots must open a clause. A word may be
# several, as in `this|that`.


def _is_command(phrase: str) -> bool:
    return phrase.rstrip().endswith((":", "：", "...", "…"))


def command_words(phrase: str) -> str:
    """Return the phrase with the first alternative of each word."""
    return " ".join(choices[0] for choices in _choices(phrase))


def _is_given(phrase: str, prompt: str) -> bool:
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


# A cheap prefilter for routines, so that most prompts need not load the matcher. It may give false positives.


def worth_matching(cards: "list[list[Any]]", prompt: str) -> "list[list[Any]]":
    """Return the cards that might match the prompt. Cards are in the catalog's stored form."""
    text = _normalised(prompt[:4000]).replace(" ", "")
    return [card for card in cards if any(_might_match(phrase, text) for phrase in (card[2], *card[3], *card[4]))]


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("-", " ")


def _might_match(phrase: str, text: str) -> bool:
    """True if the start of at least half of the phrase's words occurs in the text."""
    words = _normalised(phrase).split()
    if words and words[-1].endswith((":", "...")):  # a command, which is taken literally
        return all(any(choice in text for choice in word.rstrip(":.").split("|")) for word in words)
    cues = [cue for word in words for cue in (word if not word.isascii() else [word[:3]] if len(word) > 3 else [])]
    cues = cues or [word[:1] for word in words]
    return 2 * sum(cue in text for cue in cues) >= len(cues)
