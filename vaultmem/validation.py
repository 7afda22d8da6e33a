"""Checks on what a caller passes in."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import BinaryIO

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text import limits
from vaultmem.text.encoding import text_of
from vaultmem.text.fields import CONFIDENCE_LEVELS, confidence_of

TEXT_TOO_LARGE = f"The text is {limits.PAGE_TOO_LARGE}. Split it into linked pages."
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_NOT_TEXT = lazy("[\0\ud800-\udfff]")


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"The {what} must be text, not {type(value).__name__}.")
    if _NOT_TEXT.search(value):
        raise InvalidInputError(f"The {what} holds a NUL or is not valid Unicode. Send plain text as UTF-8.")
    return value


def read_at_most(stream: BinaryIO, size: int, refusal: str) -> bytes:
    """Read the stream. A longer stream is refused without being read to its end."""
    data = stream.read(size + 1)
    if len(data) > size:
        raise InvalidInputError(refusal)
    return data


def page_text(stream: BinaryIO) -> str:
    """Read a page's text. The stream may be in an encoding four times as wide as UTF-8, which the limit is on."""
    return text_of(read_at_most(stream, 4 * limits.PAGE_BYTES, TEXT_TOO_LARGE))


def one_line(value: str) -> str:
    """Collapse the text to one line without control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", value).split())


def summary(value: str) -> str:
    line = one_line(text(value, "summary"))
    if not line:
        raise InvalidInputError("The summary is empty. Say in one line what changed and why.")
    if len(line) > limits.SUMMARY_CHARACTERS:
        raise InvalidInputError(
            f"The summary is over the limit of {limits.SUMMARY_CHARACTERS:,} characters. Shorten it."
        )
    return line


def query(value: str) -> str:
    """Check a query's length, and blank whatever in it is not text."""
    if len(value) > limits.QUERY_CHARACTERS:
        raise InvalidInputError(f"The query is over the limit of {limits.QUERY_CHARACTERS:,} characters. Shorten it.")
    return _NOT_TEXT.sub(" ", value).strip()


def count(value: object, what: str) -> int:
    if not isinstance(value, int) or value < 1:
        raise InvalidInputError(f"The {what} must be a whole number of at least 1, not {value!r}.")
    return min(value, 10**9)


def day(given: object, what: str, *, ahead: bool = False) -> datetime | None:
    """Return the local start of a day, given as a date or as a number of days ago; or with `ahead`, from now."""
    if not (text := str(given or "").strip().lower()):
        return None
    try:
        if days := re.fullmatch(r"(\d{1,4})d", text):
            found = date.today() + timedelta(int(days[1]) * (1 if ahead else -1))
        elif text in _NAMED_DAYS:
            found = date.today() + timedelta(_NAMED_DAYS[text])
        else:
            found = datetime.fromisoformat(text.upper()).date()
    except ValueError:
        week = "in a week" if ahead else "a week ago"
        raise InvalidInputError(
            f"`{what}` takes a date such as 2026-03-31, or 7d for {week}, and not {text[:40]!r}."
        ) from None
    # Windows has no timestamp outside these years.
    return datetime.combine(min(max(found, date(1970, 1, 3)), date(2999, 1, 1)), datetime.min.time())


def as_of(given: object) -> float | None:
    """Return the first moment after that day, or after that second if a time is given."""
    if not (start := day(given, "as_of")):
        return None
    if ":" in (text := str(given).strip().upper()) and 1970 < start.year < 2999:
        return int(datetime.fromisoformat(text).timestamp()) + 1
    return (start + timedelta(days=1)).timestamp()


def texts(value: Sequence[str] | None) -> list[str]:
    """Take one text, given in place of a list, as a list of one."""
    return [value] if isinstance(value, str) else list(value or ())


def confidence(value: object) -> float | None:
    if value is not None and confidence_of(value) is None:
        raise InvalidInputError(
            f"{str(value)[:40]!r} is not a confidence. Use 0 to 1, or one of: {', '.join(CONFIDENCE_LEVELS)}."
        )
    return confidence_of(value)
