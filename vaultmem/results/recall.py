"""The results of `recall` and `search`."""

from dataclasses import dataclass, field

from vaultmem.results.origin import InVault


@dataclass(frozen=True, kw_only=True)
class Code:
    state: str  # unchanged, moved, changed or unchecked
    now: str | None  # PATH or PATH#SYMBOL, if the code is elsewhere now
    note: str


@dataclass(frozen=True, kw_only=True)
class Passage(InVault):
    path: str
    title: str
    section: str
    line: int
    rev: str
    date: str
    text: str
    score: float
    conflict: bool
    other_project: str  # its project, if that is not the caller's
    unreviewed: bool  # in review mode: the shared branch does not have this text
    project: str = ""  # a fact's, if the caller is in no project
    undecided: str = ""  # "proposed" for a decision that is not made yet
    code: Code | None = None  # what became of the code that it cites


@dataclass(frozen=True, kw_only=True)
class RecallResult:
    passages: list[Passage]
    related: list[str]
    tokens: int
    matches: int  # passages that were considered, whether or not they fit
    notes: list[str]  # such as that the reranker failed


@dataclass(frozen=True, kw_only=True)
class SearchHit(InVault):
    path: str
    title: str
    type: str
    date: str
    snippet: str
    unreviewed: bool


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    results: list[SearchHit]
    notes: list[str] = field(default_factory=list)
