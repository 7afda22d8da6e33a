"""What happened in a session, whichever client wrote its transcript."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

Line = dict[str, Any]
MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)


class Step(NamedTuple):
    kind: Literal["prompt", "answer", "command", "edit", "tool"]
    id: str  # the same in every copy of the session
    text: str  # what was typed, said or run, the path of the file, or the name of another tool
    output: str = ""  # of a rejected call: the user's words, if any
    code: int | None = 0
    is_rejected: bool = False


class UnknownLineError(Exception):
    pass


class Reader(NamedTuple):
    agent: str
    folders: Callable[[], list[Path]]
    place: Callable[[Line], tuple[str, str]]  # the session's folder and its remote's URL, as far as the line has them
    steps: Callable[[Line, dict[str, Any]], Iterable[Step]]  # the second argument is kept from line to line


def texts(content: Any) -> str:
    """Return the text of a message, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if block.get("type") in ("text", "Text"))
