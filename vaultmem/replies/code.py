"""The result of `check` as text, and as annotations for GitHub Actions."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from vaultmem.replies.recall import RECALL_NOTICE
from vaultmem.replies.text import lines

if TYPE_CHECKING:
    from vaultmem.results.memory import CheckedMemory, CodeReport

_ADVICE = "If one is still true, confirm it by its id. If not, correct or forget it."
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def report(result: CodeReport) -> str:
    rows = [f"- {_name(one)}: {one.text}\n  {one.state}: {one.note}" for one in _doubtful(result)]
    confirmed = result.confirmed and f"Confirmed {', '.join(result.confirmed)}."
    listed = {one.id for one in result.memories}
    unwatched = [
        f"{one} cites no code that is left, so it is no longer checked."
        for one in result.confirmed
        if one not in listed and ".md#" not in one
    ]
    return lines(confirmed, *unwatched, _totals(result), rows and RECALL_NOTICE, *rows, rows and _ADVICE, *result.notes)


def for_github(result: CodeReport) -> str:
    """Return one workflow command for each doubtful memory. A memory's text is escaped, so it cannot add another."""
    rows = [
        f"::warning file={one.file.translate(str.maketrans(_IN_PROPERTY))},title=This change makes a memory doubtful::"
        + f"{one.note}\n{_name(one)}: {one.text}".translate(str.maketrans(_IN_MESSAGE))
        for one in _doubtful(result)
    ]
    return lines(*rows) or "No memory is made doubtful."


def _doubtful(result: CodeReport) -> list[CheckedMemory]:
    return [one for one in result.memories if one.state in ("changed", "moved")]


def _name(memory: CheckedMemory) -> str:
    return " ".join((memory.id if memory.id.startswith(memory.place) else f"{memory.place} ^{memory.id}").splitlines())


def _totals(result: CodeReport) -> str:
    if not result.project:
        return "This folder is in no project. Run `check` in a project's checkout."
    if not (counts := Counter(one.state for one in result.memories)):
        return f"No memory to check in {result.project}."
    return f"Memories that cite code of {result.project}: {', '.join(f'{n:,} {state}' for state, n in counts.items())}."
