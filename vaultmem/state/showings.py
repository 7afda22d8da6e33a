"""Which pages the hooks named on this machine, and which were then read. One log a day, with no path in it."""

import time
from collections.abc import Iterable
from contextlib import suppress

from vaultmem.base.times import date_of
from vaultmem.state.session_log import SHOWN, SessionLog, page_key

READ = "read"
DAYS = 30

_READ_WITHIN_SECONDS = 3600


def _log(state: str, days_ago: int = 0) -> SessionLog:
    return SessionLog(state, f"day-{date_of(time.time() - days_ago * 86400)}")


def record(state: str, kind: str, paths: Iterable[str]) -> None:
    """`kind` is SHOWN or READ. A failure is ignored, so that it never fails the call that it counts."""
    with suppress(OSError):
        if keys := set(map(page_key, paths)):
            _log(state).add(kind, *keys)


def totals(state: str) -> tuple[int, int]:
    """Return how often a page was shown in the last days, and how often it was read soon after."""
    shown = followed = 0
    waiting: dict[str, float] = {}
    for kind, key, stamp in (row for days in reversed(range(DAYS)) for row in _log(state, days).rows(SHOWN, READ)):
        if kind == SHOWN:
            shown, waiting[key] = shown + 1, float(stamp)
        elif float(stamp) - waiting.pop(key, 0) < _READ_WITHIN_SECONDS:
            followed += 1
    return shown, followed
