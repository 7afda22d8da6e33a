"""What agents were given on this machine in the last week, and why.

It holds checksums of the pages' lines and no text, so whatever leaves a page has left this log too.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.base.times import date_of
from vaultmem.state.session_log import folder_of

DAYS = 7

_MAX_DAY_BYTES, _MAX_ITEMS, _MAX_LINES = 4 << 20, 40, 12

Item = tuple[str, str, str]  # the page's address, the result of `keys_of`, and the reason
_KEYS = "lines:"  # release 0.2 wrote the text in their place


def _file(state: str, days_ago: int = 0) -> str:
    return os.path.join(folder_of(state), f"given-{date_of(time.time() - days_ago * 86400)}.log")


def keys_of(page: str, *spans: tuple[int, int]) -> str:
    """Return the checksums of the page's lines that these parts touch."""
    parts = (page[page.rfind("\n", 0, start) + 1 : end] + page[end:].partition("\n")[0] for start, end in spans)
    lines = [line for part in parts for line in part.split("\n") if line.strip()]
    return " ".join([_KEYS, *map(appdata.checksum, lines[:_MAX_LINES])])


def lines_in(page: str, keys: str) -> list[str] | None:
    """Return those of the lines that the page still has, or None if none were recorded."""
    if not keys.startswith(f"{_KEYS} "):
        return None
    present = {appdata.checksum(line): line for line in page.split("\n")}
    return [present[key] for key in keys.split() if key in present]


def record(state: str, agent: str, project: str, moment: str, items: Sequence[Item]) -> None:
    """A failure is ignored, so that it never fails the call that it records."""
    kept = items[:_MAX_ITEMS]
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


def drop_texts(state: str) -> None:
    """Delete the rows in which release 0.2 has left text."""
    for file in (_file(state, days) for days in range(DAYS)):
        rows = [row for row in appdata.load(file).split("\n") if row]
        if len(kept := [row for row in rows if f'", "{_KEYS}' in row]) < len(rows):
            appdata.save(file, "\n".join(kept))


def size(state: str) -> int:
    return os.path.getsize(file) if os.path.exists(file := _file(state)) else 0
