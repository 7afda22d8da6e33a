"""A cheap prefilter for routines, so that most prompts need not load the matcher. It may give false positives."""

import unicodedata

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
