"""The digest of past sessions: what the user said, what they rejected, and the failures that recurred."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from vaultmem.base import appdata, commands, tokens
from vaultmem.base.lines import one_line
from vaultmem.importers.sessions import failures
from vaultmem.importers.sessions.failures import Failure, Failures
from vaultmem.importers.sessions.steps import Step
from vaultmem.recall import prompts, teaching
from vaultmem.recall.common_words import only_steers
from vaultmem.text import secrets

SAID, REJECTED, FAILED, CAUSE = "USER", "REJECTED", "FAILED", "CAUSE"

TOKENS_EACH, _LEAST_TOKENS = 470, 450  # for a transcript, with a margin for the estimate's error
_KEPT_CHARACTERS, _MAX_SESSIONS = 1500, 200
_MAX_NAMED = 3  # files or commands of a fix
_CAUSE = re.compile(
    r"(?i)\b(?:root cause|(?:the|found the) (?:real |actual )?(?:issue|problem|bug))(?: is| was|\W*:)\W+(?=.{40})"
)


class Size(NamedTuple):
    """Tokens for each part of a row."""

    likely: int  # the user's words, where they look like a correction
    other: int
    context: int


_SIZES = [Size(200, 120, 30), Size(140, 80, 20), Size(110, 55, 14), Size(90, 40, 10), Size(70, 26, 0), Size(50, 0, 0)]


@dataclass
class Row:
    kind: str
    key: str  # the same for its repeats
    text: str  # the user's words, or the error
    context: str  # what the agent had just done, or the command that failed
    agent: str
    date: str
    place: int  # the number of its transcript
    is_likely: bool = False
    fix: str = ""
    remark: str = ""
    instructions: Sequence[str] = ()  # its sentences that say outright that they are to last
    sessions: set[str] = field(default_factory=set)
    fixed_in: dict[str, set[str]] = field(default_factory=dict)  # the sessions, by what made the command pass

    def line(self, size: Size = _SIZES[0]) -> str:
        """Return its line, or "" if that size has no room for it."""
        times = f" (in {len(self.sessions)} sessions)" * (len(self.sessions) > 1)
        if self.kind == FAILED:
            more = [self.fix and f"Passed after {self.fix}.", self.remark and f"Agent: {self.remark}"]
            after = " ".join(tokens.line(part, size.context + 16) for part in more if part)
            return f"- {FAILED}{times} `{tokens.line(self.context, 16)}`: {tokens.line(self.text, 45)} {after}".strip()
        if not (most := size.likely if self.is_likely else min(size.other, 60) if self.kind == CAUSE else size.other):
            return ""
        room = max(size.context, 16 * (self.kind == REJECTED))
        context = f"[{tokens.line(self.context, room)}] " if room and self.context else ""
        return f"- {context}{self.kind}{times}: {_shortened(self.text, most)}".rstrip(": ")


class Digest:
    def __init__(self) -> None:
        self.transcripts = 0
        self._rows: dict[str, Row] = {}

    def add(self, steps: Iterable[tuple[Step, str]], agent: str, folder: str) -> None:
        """Add one transcript. `folder` is the root of its checkout."""
        self.transcripts += 1
        failed, session, turns = Failures(), "", 0
        latest: Step | None = None
        cause: tuple[str, str] | None = None
        for step, date in steps:
            session = session or appdata.checksum(step.id)  # which a resumed session's copy shares
            if step.is_rejected:
                self._said(REJECTED, step.output, step, _Origin(agent, folder, date, session))
            elif step.kind == "prompt":
                if typed := prompts.typed_part(step.text):
                    # The first is the task.
                    words = (
                        typed if turns or _is_brief_lesson(typed) else "\n".join(teaching.standing_instructions(typed))
                    )
                    self._said(SAID, words, latest, _Origin(agent, folder, date, session))
                    turns += 1
                continue
            else:
                failed.follow(step, date)
                if step.kind == "answer" and (found := _CAUSE.search(step.text)):
                    cause = step.text[found.start() :], date
            is_work = step.kind in ("answer", "edit") or step.text.startswith("mcp__")
            latest = step if is_work or step.is_rejected or step.kind == "command" else latest
        if cause:  # the last one that the agent named, since the earlier are often guesses
            origin = _Origin(agent, folder, cause[1], session)
            text = origin.clean(failures.without_commands(cause[0][:_KEPT_CHARACTERS]))
            self._fold(Row(CAUSE, _key(CAUSE, text), text, "", agent, origin.date, self.transcripts), origin)
        for failure in failed.all:
            self._failed(failure, _Origin(agent, folder, failure.date, session))

    def _said(self, kind: str, words: str, step: Step | None, origin: "_Origin") -> None:
        is_likely = teaching.may_teach(words, is_rejection=kind == REJECTED)
        is_bare = (
            not words and kind == REJECTED and step and step.kind == "command" and commands.outline(step.text) != "…"
        )
        if is_likely or is_bare or not (prompts.is_simple_command(words) or _only_steers(words)):
            text, context = (
                origin.clean(" ".join(prompts.sentences(words)) + " [code left out]" * ("```" in words)),
                _described(step, origin),
            )
            if text or is_bare:
                key = _key(kind, folded(text or context))
                row = Row(kind, key, text, context, origin.agent, origin.date, self.transcripts, is_likely)
                row.instructions = [*map(origin.clean, teaching.standing_instructions(words))] if is_likely else []
                self._fold(row, origin)

    def _failed(self, failure: Failure, origin: "_Origin") -> None:
        text, command = origin.clean(failure.error), origin.clean(failure.command)
        row = Row(FAILED, _key(FAILED, failure.key), text, command, origin.agent, origin.date, 0)
        if failure.has_passed and (done := failure.files or failure.commands) and len(failure.files) <= _MAX_NAMED:
            named = ", ".join(code(origin.clean(one)) for one in done[-_MAX_NAMED:])
            row.fix = f"{'changing' if failure.files else 'running'} {named}"
        row.remark = origin.clean(failure.remark)
        self._fold(row, origin)

    def _fold(self, row: Row, origin: "_Origin") -> None:
        """Count a repeat once in each session, and keep its latest wording."""
        known = self._rows.setdefault(row.key, row)
        if (bool(row.fix), row.date) >= (bool(known.fix), known.date):
            row.sessions, row.fixed_in, row.remark = known.sessions, known.fixed_in, row.remark or known.remark
            self._rows[row.key] = row
        if len(known.sessions) < _MAX_SESSIONS:
            known.sessions.add(origin.session)
            if row.fix:
                known.fixed_in.setdefault(row.fix, set()).add(origin.session)

    def rows(self) -> list[Row]:
        """Return all, the oldest first."""
        return sorted(self._rows.values(), key=lambda row: (row.date, row.place))

    def worth_reading(self) -> list[Row]:
        """Return the rows without the failures that came only once."""
        return [row for row in self.rows() if len(row.sessions) > 1 or row.kind != FAILED]

    def size_for(self, rows: Sequence[Row]) -> Size:
        """Return the largest size at which the rows fit in their transcripts' budget."""
        budget = max(TOKENS_EACH * self.transcripts, _LEAST_TOKENS)
        return next((size for size in _SIZES if tokens.count(render(rows, size)) <= budget), _SIZES[-1])


class _Origin(NamedTuple):
    agent: str
    folder: str
    date: str
    session: str

    def clean(self, text: str) -> str:
        """Make a text fit to show: one line, with no credential and no path of this machine."""
        text = secrets.masked(text[: 20 * _KEPT_CHARACTERS].encode(errors="replace").decode())  # before it is cut
        if len(self.folder) > 1:
            text = re.sub(
                rf"{re.escape(self.folder)}(?:[/\\]|(?![\w.-]))", lambda found: "." * (found[0] == self.folder), text
            )
        text = one_line(text.replace(os.path.join(os.path.expanduser("~"), ""), "~/"))
        half = _KEPT_CHARACTERS // 2
        return text if len(text) <= 2 * half else f"{text[:half]} … {text[-half:]}"


def render(rows: Sequence[Row], size: Size) -> str:
    failed = sorted((row for row in rows if row.kind == FAILED), key=lambda row: -len(row.sessions))
    parts = ["# Failures that recurred", *(row.line(size) for row in failed)] if failed else []
    for _, group in groupby((row for row in rows if row.kind != FAILED), key=lambda row: row.place):
        own = [*group]
        if lines := [*filter(None, (row.line(size) for row in own))]:
            parts += [f"# Session of {own[0].date}", *lines]
    return "\n".join(parts)


def batches(rows: Sequence[Row], size: Size, most: int) -> Iterator[list[Row]]:
    """Deal the rows in order into batches of at most so many tokens."""
    batch: list[Row] = []
    room = most
    for row in rows:
        if (cost := tokens.count(render([row], size)) + 1) > room and batch:
            yield batch
            batch, room = [], most
        batch.append(row)
        room -= cost
    yield from [batch] if batch else []


def code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def folded(text: str) -> str:
    """Return what two spellings of a sentence have in common. C++ stays apart from C#."""
    return " ".join(re.findall(r"[\w+#]+", text.casefold()))


def _key(kind: str, words: str) -> str:
    return hashlib.sha256(f"{kind} {words}".encode(errors="replace")).hexdigest()[:16]


def _is_brief_lesson(words: str) -> bool:
    return len(words) <= 300 and teaching.may_teach(words)


def _only_steers(words: str) -> bool:
    return len(words.split()) < 6 and only_steers(words)


def _described(step: Step | None, origin: _Origin) -> str:
    if not step:
        return ""
    if step.kind == "answer":
        last = "".join(prompts.sentences(secrets.masked(step.text[-_KEPT_CHARACTERS:]))[-1:])
        return f"said: {origin.clean(failures.without_commands(last))}"
    if step.kind == "command":
        return f"ran {origin.clean(commands.outline(step.text, with_flags=True))}"
    if step.kind == "edit":
        return f"edited {'/'.join(origin.clean(step.text).split('/')[-3:])}"
    return f"called {origin.clean(step.text)}"


def _shortened(text: str, most: int) -> str:
    """Keep the sentences that look like a correction, and else the start."""
    if tokens.count(text) <= most:
        return text
    likely = [one for one in prompts.sentences(text)[1:] if teaching.may_teach(one)]
    end = tokens.line(" ".join(likely), most * 2 // 3) if likely else ""
    start = tokens.line(text, most - tokens.count(end))
    return start if end in start else f"{start} {end}"
