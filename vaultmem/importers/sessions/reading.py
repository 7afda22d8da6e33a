"""Read one transcript a line at a time, from where the last run stopped."""

import json
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from vaultmem.base import commands
from vaultmem.importers.sessions import claude, codex
from vaultmem.importers.sessions.findings import Findings, Learnt, instructions_in
from vaultmem.importers.sessions.fixes import Failure, Fixes
from vaultmem.importers.sessions.steps import Line, Reader, UnknownLineError
from vaultmem.text import secrets

READERS = (claude.READER, codex.READER)

_LINE_BYTES = 8 << 20  # parsed, a line can take many times as much memory
_HEAD_BYTES, _HEAD_LINES = 1024, 300
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)

Position = dict[str, Any]  # how far a file was read, and what was open there


def place_of(file: Path) -> tuple[Reader, str, str] | None:
    """Return the transcript's reader, its session's folder, and its remote's URL if it has that."""
    with open(file, "rb") as stream:
        for data in islice(_lines(stream), _HEAD_LINES):
            with suppress(*_MALFORMED):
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


class Transcript:
    def __init__(self, reader: Reader, folder: str, findings: Findings, is_ours: Callable[[str], bool]) -> None:
        """`folder` is the root of the session's checkout. `is_ours` tells the project's folders from others."""
        self._reader, self._folder, self._findings, self._is_ours = reader, folder, findings, is_ours

    def read(self, file: Path, position: Position, counts: Counter[str]) -> Position:
        with open(file, "rb") as stream:
            size, head = os.fstat(stream.fileno()).st_size, stream.read(_HEAD_BYTES)
            offset = position.get("offset", 0)
            if offset > size or position.get("head") != zlib.crc32(head[:offset]):  # it is another file now
                position, offset = {}, 0
            stream.seek(offset)
            session, followed, cut = position.get("session", {}), position.get("fixes", {}), 0
            self._fixes, self._time = Fixes(followed), ""
            for data in _lines(stream):
                fault = self._take(data, session)
                if fault == "damaged" and not data.endswith(b"\n"):  # the client may still be writing it
                    fault, cut = "cut", len(data)
                counts[fault] += 1
            offset = stream.tell() - cut
        for failure in self._fixes.finish():
            self._add(failure, failure["id"])
        for call in session.values():  # those that still wait for their results
            if isinstance(call, list) and call[0] == "command":
                call[1] = commands.outline(call[1])
        kept = {"session": session, "fixes": followed if followed["open"] else {}}
        return {"offset": offset, "size": offset + cut, "head": zlib.crc32(head[:offset]), **_redacted(kept)}

    def _take(self, data: bytes, session: dict[str, Any]) -> str:
        """Follow one line. Returns why it was skipped, or ""."""
        try:
            line: Line = json.loads(data.decode("utf-8", "replace").lstrip("\ufeff"))
            for step in self._reader.steps(line, session):
                if "cwd" in line and not self._is_ours(line["cwd"]):
                    continue
                self._time = line.get("timestamp") or self._time
                for failure in self._fixes.follow(step):
                    self._add(failure, failure["id"])
                for sentence in instructions_in(step.text) if step.kind == "prompt" else ():
                    self._add(sentence, step.id)
        except UnknownLineError:
            return "unknown"
        except _MALFORMED:
            return "damaged" if data.strip() else ""
        return ""

    def _add(self, said: Failure | str, occurrence: str) -> None:
        self._findings.add(Learnt(said, self._reader.agent, self._folder, str(self._time)[:10]), occurrence)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_redacted, value)]
    return secrets.masked(value.encode(errors="replace").decode()) if isinstance(value, str) else value
