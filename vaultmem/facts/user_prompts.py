"""What the user has typed in a session, as far as it can bear out a rule."""

import re
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base import appdata
from vaultmem.index import analysis
from vaultmem.recall import prompts
from vaultmem.recall.common_words import CONVERSATION, specificity
from vaultmem.state.session_log import SessionLog

_SAID = "said"
_PROMPT_CHARACTERS, _MAX_PROMPTS = 3000, 200
_MIN_SHARE, _MAX_NEW_TERMS = 0.6, 4
_CLAUSE_END = re.compile(r"[;；]|[.!?:](?:\s|$)|[。！？]| (?:and|but|then) ")
_ADDRESS = re.compile(r"\w+://\S+|\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/\S*|\S+@\S+\.\w+")


class _Sentence(NamedTuple):
    terms: set[str]
    is_negated: bool


def note(log: SessionLog, prompt: str) -> None:
    """Keep what is needed to check a rule against the user's words: checksums of their stems, and no text."""
    if not (prompt := prompts.typed_part(prompt)):
        return
    half = _PROMPT_CHARACTERS // 2
    said = prompts.sentences(prompt if len(prompt) <= 2 * half else f"{prompt[:half]}\n{prompt[-half:]}")
    parts = (" ".join([f"{prompts.is_negated(sentence):d}", *_terms(sentence)]) for sentence in said)
    log.add(_SAID, "|".join([f"{prompts.may_set_rule(chr(10).join(said)):d}", *parts]))


def is_borne_out(log: SessionLog, words: str, entity: str, *, blocks: bool) -> bool:
    """Whether a prompt that may set a rule says the same, alone or with the prompt before it."""
    rows = [value.split("|") for _, value, _ in log.rows(_SAID)[-_MAX_PROMPTS:]]
    for earlier, (may_set_rule, *own) in pairwise([[""], *rows]):
        said = [_Sentence(set(part.split()[1:]), part.startswith("1")) for part in (*own, *earlier[1:])]
        if may_set_rule == "1" and _says(said, words, entity) and (not blocks or any(one.is_negated for one in said)):
            return True
    return False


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
    return True


def _terms(text: str) -> set[str]:
    stems = analysis.stems(" ".join(set(analysis.words(text)) - analysis.STOP_WORDS))
    return {appdata.checksum(stem)[:6] for stem in stems if specificity(stem) > CONVERSATION}
