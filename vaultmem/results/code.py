"""What a check of a memory against the code found."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

_STATES = ("changed", "moved", "unchanged", "unchecked")


class Finding(NamedTuple):
    state: str  # one of _STATES
    now: str = ""  # where the code is, as PATH or PATH#SYMBOL, if that is not where it was
    note: str = ""
    path: str = ""  # the file that it concerns

    @property
    def is_doubt(self) -> bool:
        return self.state in ("changed", "moved")

    @property
    def warning(self) -> str:
        """The line that is shown with the memory; empty if there is nothing to tell."""
        return f"(code check: {self.note})" if self.is_doubt else ""


class CodeCheck(Protocol):
    """The check of one page, as the recall pipeline sees it."""

    def of_entry(self, start: int, end: int, *, is_own: bool) -> Finding | None: ...

    def files_of(self, start: int, end: int, *, is_own: bool) -> set[str]: ...

    def of_passage(self, start: int, end: int, *, is_own: bool) -> Finding | None: ...

    def of_page(self, start: int, end: int, entries: Sequence[tuple[int, int]], *, is_own: bool) -> Finding | None: ...


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _STATES.index(finding.state))
