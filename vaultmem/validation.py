"""Checks on what a caller passes in."""

from typing import BinaryIO

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.git.commits import one_line
from vaultmem.page import limits
from vaultmem.page.encoding import text_of

TEXT_TOO_LARGE = f"The text is {limits.PAGE_TOO_LARGE}. Split it into linked pages."
_NOT_TEXT = lazy("[\0\ud800-\udfff]")


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"The {what} must be text, not {type(value).__name__}.")
    if _NOT_TEXT.search(value):
        raise InvalidInputError(f"The {what} holds a NUL or is not valid Unicode. Send plain text as UTF-8.")
    return value


def read_at_most(stream: BinaryIO, size: int, refusal: str) -> bytes:
    """The stream's content. A longer stream is refused without being read to its end."""
    data = stream.read(size + 1)
    if len(data) > size:
        raise InvalidInputError(refusal)
    return data


def page_text(stream: BinaryIO) -> str:
    """The limit is on a page's UTF-8, and the stream may be in an encoding that is four times as wide."""
    return text_of(read_at_most(stream, 4 * limits.PAGE_BYTES, TEXT_TOO_LARGE))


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
    """Never refused for what it holds: whatever is not text matches nothing."""
    if len(value) > limits.QUERY_CHARACTERS:
        raise InvalidInputError(f"The query is over the limit of {limits.QUERY_CHARACTERS:,} characters. Shorten it.")
    return _NOT_TEXT.sub(" ", value).strip()


def count(value: object, what: str) -> int:
    if not isinstance(value, int) or value < 1:
        raise InvalidInputError(f"The {what} must be a whole number of at least 1, not {value!r}.")
    return min(value, 10**9)
