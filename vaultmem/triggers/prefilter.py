"""A rough first cut of the routines, so that most prompts need not load the matcher. It errs towards keeping."""

import unicodedata

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def worth_matching(cards: "list[list[Any]]", prompt: str) -> "list[list[Any]]":
    """The cards are as the catalog stores them."""
    text = _squashed(prompt[:4000]).replace(" ", "")
    return [card for card in cards if any(_is_cued(phrase, text) for phrase in (card[2], *card[3], *card[4]))]


def _squashed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("-", " ")


def _is_cued(phrase: str, text: str) -> bool:
    """At least half of its words begin somewhere in the text."""
    words = _squashed(phrase).split()
    if words and words[-1].endswith((":", "...")):  # a command, which is taken literally
        return all(any(choice in text for choice in word.rstrip(":.").split("|")) for word in words)
    cues = [cue for word in words for cue in ([word[:3]] * (len(word) > 3) if word.isascii() else word)]
    cues = cues or [word[:1] for word in words]
    return 2 * sum(cue in text for cue in cues) >= len(cues)
