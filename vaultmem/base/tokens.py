"""Estimate a model's token count without a vocabulary. docs/architecture.md says how the weights were fitted."""

import math
from functools import lru_cache

from vaultmem.base.lines import one_line


def _table(kinds: dict[str, bytes], default: bytes) -> bytes:
    table = bytearray(default * 256)
    for kind, members in kinds.items():
        for byte in members:
            table[byte] = ord(kind)
    return bytes(table)


def _span(first: int, last: int) -> bytes:
    return bytes(range(first, last + 1))


# The kind of each character, by its first byte in UTF-8.
_KINDS = _table(
    {
        "a": _span(97, 122),
        "A": _span(65, 90),
        "0": _span(48, 57),
        " ": b" \t",
        "n": b"\n",
        "l": _span(0xC2, 0xCD),  # accented Latin
        "g": _span(0xCE, 0xDF),  # Greek, Cyrillic, Hebrew and Arabic
        "i": b"\xe0\xe1",  # Indic scripts and Thai
        "s": b"\xe2\xee\xef",  # symbols
        "k": b"\xe3",  # kana and CJK punctuation
        "h": _span(0xE4, 0xE9),  # Han
        "o": _span(0xEA, 0xED),  # Hangul
        "e": _span(0xF0, 0xFF),  # emoji
    },
    b".",
)
_CONTINUATION = _span(0x80, 0xBF)
_WEIGHTS = {
    b"a": 0.21,
    b"0": 0.48,
    b"n": 0.77,
    b".": 0.83,
    b" a": 0.15,
    b" A": 0.47,
    b" 0": 1.06,
    b" .": 0.32,
    b".A": 0.85,
    b"aA": 0.93,
    b"AA": 0.56,
    b"a0": 0.76,
    b"0a": 0.7,
    b"A0": 1.82,
    b"0A": 1.76,
    b"  ": 0.14,
    b"nn": -0.8,
    b"..": -0.51,
    b".n": -0.65,
}
_BEYOND_ASCII = {
    b"l": 1.0,
    b"g": 0.35,
    b"i": 0.45,
    b"s": 1.2,
    b"k": 0.64,
    b"h": 1.04,
    b"o": 0.82,
    b"e": 2.5,
    b" h": 0.8,
    b" g": 0.59,
}
# English needs few tokens. Rare letters and final vowels suggest another language, or an invented name.
_ENGLISH = {b"ing": -0.5, b" you": -0.38, b" to ": -0.5, b"y ": -0.33}
_SOUNDS = _table({"v": b"aiou", "z": b"jkqz", " ": b" .,\n"}, b"x")
_FOREIGN = {b"v ": 0.31, b"z": 0.85}
_RARE_HAN = 1.4
_ASCII, _COMMON_HAN = _span(0, 127), _span(0xB0, 0xD7)  # the first level of GB 2312


def count(text: str) -> int:
    return _count_short(text) if len(text) < _SHORT else _count(text)


def _count(text: str) -> int:
    data = text.encode(errors="replace")
    kinds = data.translate(_KINDS, _CONTINUATION)
    total = _weighted(kinds, _WEIGHTS) + _weighted(data, _ENGLISH) + _weighted(data.translate(_SOUNDS), _FOREIGN)
    if not text.isascii():
        total += _weighted(kinds, _BEYOND_ASCII)
        if han := kinds.count(b"h"):
            leads = text.encode("gb2312", "ignore").translate(None, _ASCII)[::2]
            total += _RARE_HAN * (han - len(leads) + len(leads.translate(None, _COMMON_HAN)))
    return max(math.ceil(total), bool(text))


_SHORT, _count_short = 1000, lru_cache(2048)(_count)  # the same headings and lines come up again and again


def _weighted(data: bytes, weights: dict[bytes, float]) -> float:
    return sum(map(float.__mul__, weights.values(), map(data.count, weights)))


def safe(budget: int) -> int:
    """Return `budget` less a margin for estimation error. The margin grows slowly, since errors average out."""
    return max(budget - min(math.isqrt(budget), 15 + budget // 200), 0)


def roughly(text: str) -> int:
    """Estimate tokens from length alone. Much faster than `count`, and accurate enough for chunking."""
    return len(text) // 4 + (0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) * 3 // 10)


def cut(text: str, budget: int) -> str:
    """The longest start of `text` within `budget`, ending between words where it can."""
    if len(text.encode(errors="replace")) <= budget:  # a token is at least a byte
        return text
    low, high = 0, min(len(text), max(budget, 0) * 20)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if count(text[:middle]) <= budget else (low, middle - 1)
    if low == len(text):
        return text
    space = max(text.rfind(" ", 0, low + 1), text.rfind("\n", 0, low + 1))
    return text[: space if space > low * 0.7 else low]


def line(text: str, budget: int) -> str:
    """Return the text as one line of about `budget` tokens, with an ellipsis if it was cut."""
    text = one_line("".join(char if char.isprintable() or char.isspace() else " " for char in text[: budget * 20 + 1]))
    start = cut(text, budget)
    return text if start == text else f"{start} …"
