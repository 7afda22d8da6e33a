"""Mark the words in which two texts differ."""

import re
from difflib import SequenceMatcher

Marked = list[tuple[str, bool]]  # stretches of a text, and whether the other text lacks each

_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+|\s+|.")
_MAX_WORDS = 3000  # more are compared by lines, which is quicker


def marked(one: str, other: str) -> tuple[Marked, Marked]:
    sides = [_WORD.findall(text) for text in (one, other)]
    a, b = sides if max(map(len, sides)) <= _MAX_WORDS else (one.splitlines(True), other.splitlines(True))
    steps = SequenceMatcher(None, a, b, autojunk=len(a) > _MAX_WORDS // 5).get_opcodes()
    return (
        [("".join(a[start:end]), kind != "equal") for kind, start, end, _, _ in steps if end > start],
        [("".join(b[start:end]), kind != "equal") for kind, _, _, start, end in steps if end > start],
    )
