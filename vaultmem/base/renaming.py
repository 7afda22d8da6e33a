"""Replace or remove a file. Windows refuses while a virus scanner, an indexer or git has it open, so retry there."""

import os
import sys
import time
from collections.abc import Callable

TYPE_CHECKING = False  # typing is too slow to import in the prompt hook
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

_Path = str | bytes | os.PathLike[str]
_RETRY_DELAYS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)  # seconds


def replace(source: _Path, target: _Path, *, unless_changed: bool = False) -> None:
    """Rename `source` over `target`. `unless_changed` stops retrying if an editor saves the target meanwhile."""
    retry(lambda: os.replace(source, target), target if unless_changed else None)


def remove(path: _Path) -> None:
    """Remove a user's file, unless it changes between retries."""
    retry(lambda: os.unlink(path), path)


def retry(action: "Callable[[], T]", watched: _Path | None = None) -> "T":
    """Call `action`, retrying on Windows' PermissionError. Gives up if the `watched` file changes."""
    if sys.platform == "win32":
        before = _signature(watched)
        for delay in _RETRY_DELAYS:
            try:
                return action()
            except PermissionError:
                time.sleep(delay)
                if _signature(watched) != before:
                    raise
    return action()


def _signature(path: _Path | None) -> tuple[int, int] | None:
    try:
        return ((info := os.lstat(path)).st_size, info.st_mtime_ns) if path else None
    except FileNotFoundError:
        return None
