"""What happened in a session, whichever client wrote its transcript."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

Line = dict[str, Any]


class Step(NamedTuple):
    kind: Literal["prompt", "answer", "command", "edit"]
    id: str  # the same in every copy of the session
    text: str  # what was typed, said or run, or the path of the file
    output: str = ""
    code: int | None = 0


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
