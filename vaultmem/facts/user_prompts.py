"""What the user has typed in a session, as far as it can bear out a rule or a change to one."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base import appdata
from vaultmem.recall import prompts
from vaultmem.recall.common_words import particular_terms
from vaultmem.state.session_log import SessionLog

_SAID = "said"
_PROMPT_CHARACTERS, _MAX_PROMPTS = 3000, 200
_MIN_SHARE, _MAX_NEW_TERMS = 0.6, 4
_CLAUSE_END = re.compile(r"[;；]|[.!?:](?:\s|$)|[。！？]| (?:and|but|then) ")
_ADDRESS = re.compile(
    r"\w+://\S+|\S+@\S+\.\w+|\b[\w-]+(?:\.[\w-]+)*\.(?:[a-z]{2,}/\S*|(?:com|org|net|io|dev|app|co|ai|xyz|info|ru|cn)\b)"
)
# What a prompt may do, each with the letter that stands for it in the log.
_SETS, _ENDS, _DROPS, _POINTS = "sedp"
_WORDS_FOR = {
    _ENDS: r"until|till|through|expire\w*|ends?|is over|bis|hasta|jusqu|até|до",
    _DROPS: r"forget|remove|delete|drop|unpin|archive|get rid|no longer|any ?more|outdated|obsolete|vergiss|lösch\w*"
    r"|olvida|borra|oublie|supprime|забудь|удали|\w*(?:忘|删|削除|삭제)\w*",
    _POINTS: r"(?:that|this|the|my) (?:rule|pin|memory|trigger|block)|^\W*(?:please )?forget (?:it|that)",
}


class _Sentence(NamedTuple):
    wanted: set[str]
    negated: set[str]
    is_negated: bool

    @property
    def terms(self) -> set[str]:
        return self.wanted | self.negated


class Heard(NamedTuple):
    """A prompt, together with the one before it."""

    abilities: str
    sentences: list[_Sentence]

    @property
    def forbids(self) -> bool:
        return any(sentence.is_negated for sentence in self.sentences)

    @property
    def sets_an_end(self) -> bool:
        return _ENDS in self.abilities

    def mentions(self, text: str, *, besides: str = "") -> bool:
        """Whether it has one of the text's own words."""
        return any(sentence.terms & (_terms(text) - _terms(besides)) for sentence in self.sentences)


def note(log: SessionLog, prompt: str) -> None:
    """Keep what is needed to check a rule against the user's words: checksums of their stems, and no text."""
    if not (prompt := prompts.typed_part(prompt)):
        return
    half = _PROMPT_CHARACTERS // 2
    said = prompts.own_statements(prompt if len(prompt) <= 2 * half else f"{prompt[:half]}\n{prompt[-half:]}")
    text = "\n".join(said)
    abilities = [letter for letter, words in _WORDS_FOR.items() if re.search(rf"(?i)\b(?:{words})\b", text)]
    parts = (
        "/".join([" ".join(one.wanted), " ".join(one.negated), "1" * one.is_negated]) for one in map(_sentence, said)
    )
    log.add(_SAID, "|".join(["".join(abilities) + _SETS * prompts.may_set_rule(text), *parts]))


def bearing_out(log: SessionLog, words: str, entity: str) -> Iterator[Heard]:
    """Yield each prompt that may set a rule and says the same."""
    return (one for one in _heard(log) if _SETS in one.abilities and _says(one.sentences, words, entity))


def ask_to_forget(log: SessionLog, words: str) -> bool:
    """Whether a prompt asks to forget something, and names this or points at a rule."""
    return any(_DROPS in one.abilities and (_POINTS in one.abilities or one.mentions(words)) for one in _heard(log))


def _heard(log: SessionLog) -> Iterator[Heard]:
    rows = [value.split("|") for _, value, _ in log.rows(_SAID)[-_MAX_PROMPTS:]]
    for earlier, (abilities, *own) in pairwise([[""], *rows]):
        parts = (part.split("/") for part in (*own, *earlier[1:]))
        yield Heard(abilities, [_Sentence(set(one.split()), set(other.split()), bool(no)) for one, other, no in parts])


def _sentence(text: str) -> _Sentence:
    wanted, negated = map(_terms, prompts.by_polarity(text))
    return _Sentence(wanted | (_terms(text) - negated), negated, prompts.is_negated(text))


def _says(said: list[_Sentence], words: str, entity: str) -> bool:
    """An agent may reword a rule a little. It may add no clause or address, and may not reverse it."""
    heard, own = {term for sentence in said for term in sentence.terms}, _terms(words)
    if not own or len(own & heard) < _MIN_SHARE * len(own) or len((own | _terms(entity)) - heard) > _MAX_NEW_TERMS:
        return False
    if not _terms(" ".join(_ADDRESS.findall(f"{entity} {words}"))) <= heard:
        return False
    for clause in _CLAUSE_END.split(words):
        if terms := _terms(clause):
            most = max(len(terms & sentence.terms) for sentence in said)
            nearest = [sentence for sentence in said if len(terms & sentence.terms) == most]
            # "Use pnpm" is a fair clause of "use pnpm, not npm", so only the whole rule must have the negation.
            if not most or not any(
                prompts.is_negated(words if one.is_negated else clause) == one.is_negated for one in nearest
            ):
                return False
    return not _reverses(_sentence(words), said)


def _reverses(rule: _Sentence, said: list[_Sentence]) -> bool:
    """Whether it asks for what the user ruled out, and rules out something else."""
    wanted, negated = {term for one in said for term in one.wanted}, {term for one in said for term in one.negated}
    is_allowing = (rule.wanted - rule.negated) & (negated - wanted)
    return bool(is_allowing and (not rule.negated & negated or (rule.negated - rule.wanted) & (wanted - negated)))


def _terms(text: str) -> set[str]:
    return {appdata.checksum(stem)[:6] for stem in particular_terms(text)}
