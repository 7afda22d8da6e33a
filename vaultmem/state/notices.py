"""Lines for the user that wait for a hook, since a tool's reply goes only to the model. Each is a file."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from vaultmem.base import appdata

_MAX_NOTICES = 5


def leave(state: str, session: str, line: str) -> None:
    """Leave a line for the user, which that session's next hook shows. With no session, any hook does."""
    appdata.save(os.path.join(state, "notices", f"{time.time_ns()}.{os.getpid()}.{session}.txt"), line)
    for file in _files(state)[: -10 * _MAX_NOTICES]:  # no hook may ever come
        with suppress(FileNotFoundError):
            os.unlink(file)


def take(state: str, session: str | None) -> list[str]:
    """Return and clear the lines for that session, oldest first. None takes those of every session."""
    lines = []
    for file in _files(state):
        if session is None or file.endswith(("..txt", f".{session}.txt")):
            with suppress(FileNotFoundError):
                line = appdata.load(file)
                os.unlink(file)
                lines.append(line)
    more = len(lines) - _MAX_NOTICES
    return [*lines[:_MAX_NOTICES], f"And {more} more: see `vaultmem history`."] if more > 0 else lines


def drop(state: str, is_meant: Callable[[str], bool]) -> None:
    for file in _files(state):
        with suppress(FileNotFoundError):
            if is_meant(appdata.load(file)):
                os.unlink(file)


def unsent_marker(state: str) -> str:
    """Return the file that exists while that vault has changes which wait to be sent to a team."""
    return os.path.join(state, "unsent")


def _files(state: str) -> list[str]:
    with suppress(FileNotFoundError):
        folder = os.path.join(state, "notices")
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".txt")]
    return []
