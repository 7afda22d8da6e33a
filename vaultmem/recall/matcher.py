"""Pick at most one routine for a prompt and a folder, and none when unsure."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from vaultmem.recall import commands
from vaultmem.recall.phrases import Clause, Phrase, clauses_of
from vaultmem.text.types import Card

_THRESHOLD = 0.8
_OF_THE_PROMPT, _OF_THE_CLAUSE = 0.6, 0.5
_LONGEST_PROMPT = 4000
_COMMAND_WEIGHT = 0.25  # below any phrase's, which says more about the request


def match(cards: Iterable[Card], prompt: str, folder: str) -> Card | None:
    clauses = clauses_of(prompt := prompt[:_LONGEST_PROMPT])
    ranked = sorted(((rank, card) for card in cards if (rank := _rank(card, prompt, clauses, folder))), reverse=True)
    return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[0][0] > ranked[1][0]) else None


def _rank(card: Card, prompt: str, clauses: list[Clause], folder: str) -> tuple[float, bool, float] | None:
    """Return a sort key, or None for no match. The longer phrase wins, then a hinted folder, then closer wording."""
    hinted = any(_is_within(folder, hint) for hint in card.cwd_hints)
    names = [phrase for phrase in map(Phrase, [card.title, *card.aliases]) if phrase.is_distinctive]
    literal = list(filter(commands.is_command, card.trigger_phrases))
    ranks = [(_COMMAND_WEIGHT, hinted, float(len(text))) for text in literal if commands.is_given(text, prompt)]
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
