"""Read one transcript, a line at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.importers.sessions import claude, codex
from vaultmem.importers.sessions.steps import MALFORMED, Line, Reader, Step, UnknownLineError

READERS = (claude.READER, codex.READER)

_LINE_BYTES = 8 << 20  # parsed, a line can take many times as much memory
_HEAD_LINES = 300


def place_of(file: Path) -> tuple[Reader, str, str] | None:
    """Return the transcript's reader, its session's folder, and its remote's URL if it has that."""
    with open(file, "rb") as stream:
        for data in islice(_lines(stream), _HEAD_LINES):
            with suppress(*MALFORMED):
                line = json.loads(data)
                for reader in READERS:
                    if (place := reader.place(line))[0]:
                        return reader, str(place[0]), str(place[1])
    return None


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield each line. Of one that is too long, only a stand-in that does not parse."""
    while data := stream.readline(_LINE_BYTES):
        if len(data) == _LINE_BYTES and not data.endswith(b"\n"):
            while (data := stream.readline(_LINE_BYTES)) and not data.endswith(b"\n"):
                pass
            data = b"?" + data[-1:]
        yield data


def steps_of(
    file: Path, reader: Reader, is_ours: Callable[[str], bool], counts: Counter[str]
) -> Iterator[tuple[Step, str]]:
    """Yield each step that was taken in one of the project's folders, with its date.

    `counts` gets each line, under the reason why it was skipped or under "".
    """
    session: dict[str, Any] = {}
    date = ""
    with open(file, "rb") as stream:
        for data in _lines(stream):
            fault = ""
            try:
                line: Line = json.loads(data.decode("utf-8", "replace").lstrip("\ufeff"))
                steps = [step for step in reader.steps(line, session) if "cwd" not in line or is_ours(line["cwd"])]
                date = str(line.get("timestamp") or date)[:10] if steps else date
            except UnknownLineError:
                steps, fault = [], "unknown"
            except MALFORMED:
                steps, fault = [], "" if not data.strip() else "damaged" if data.endswith(b"\n") else "cut"
            counts[fault] += 1
            yield from ((step, date) for step in steps if isinstance(step.text, str))
