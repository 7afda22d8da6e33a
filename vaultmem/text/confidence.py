"""Parse a fact's confidence: a word, a fraction or a percentage. Cheap enough to import in the prompt hook."""

import unicodedata

from vaultmem.base.regex import lazy

LEVELS = {"low": 0.3, "medium": 0.6, "high": 0.85, "verified": 1.0}
_NUMBER = lazy(r"([0-9]*\.?[0-9]+)\s*(%?)")


def confidence_of(value: object) -> float | None:
    """Return the confidence from 0 to 1, or None if the value is not one."""
    text = str(value).strip().casefold().replace(",", ".")
    found = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text))
    number = float(found[1]) / (100 if found[2] else 1) if found else LEVELS.get(text)
    return number if number is not None and number <= 1 else None
