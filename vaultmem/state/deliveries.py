"""What agents were given on this machine in the last week, and why. It holds memories, and no prompt or output."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.base.times import date_of
from vaultmem.state.session_log import folder_of

DAYS = 7

_MAX_DAY_BYTES, _MAX_ITEMS, _MAX_CHARACTERS = 4 << 20, 40, 400

Item = tuple[str, str, str]  # the page's address, the text, and the reason


def _file(state: str, days_ago: int = 0) -> str:
    return os.path.join(folder_of(state), f"given-{date_of(time.time() - days_ago * 86400)}.log")


def record(state: str, agent: str, project: str, moment: str, items: Sequence[Item]) -> None:
    """A failure is ignored, so that it never fails the call that it records."""
    kept = [(address, text[:_MAX_CHARACTERS], why) for address, text, why in items[:_MAX_ITEMS]]
    with suppress(OSError):
        if not os.path.exists(file := _file(state)):
            os.makedirs(folder := folder_of(state), mode=0o700, exist_ok=True)
            for old in (os.path.join(folder, name) for name in os.listdir(folder) if name.startswith("given-")):
                if old <= _file(state, DAYS):
                    os.unlink(old)
        with open(file, "ab", buffering=0) as log:
            if kept and log.tell() < _MAX_DAY_BYTES:
                log.write(f"\n{json.dumps([time.time(), agent, project, moment, kept])}".encode())


def newest_first(state: str) -> Iterator[tuple[float, str, str, str, list[Item]]]:
    for days in range(DAYS):
        for line in reversed(appdata.load(_file(state, days)).split("\n")):
            with suppress(ValueError):  # a crash cut it short
                moment, agent, project, kind, items = json.loads(line)
                yield moment, agent, project, kind, items


def size(state: str) -> int:
    return os.path.getsize(file) if os.path.exists(file := _file(state)) else 0
