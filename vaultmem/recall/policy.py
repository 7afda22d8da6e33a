"""What is asked for, and the policies: all that differs between recall, search, the hook and the briefing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from vaultmem.index.schema import BUILTIN

SortKey = Literal["builtin", "doubtful", "general", "confidence", "score", "path"]


class Request(NamedTuple):
    """With no text, keyword or entity, the newest pages or facts are the candidates."""

    text: str = ""
    keywords: Sequence[str] = ()
    entity: str = ""
    types: Sequence[str] = ()
    tag: str = ""
    project: str = ""  # the caller's
    folder: str = ""  # the caller's


class Thresholds(NamedTuple):
    """What the best passage needs before it is shown unasked. A share is of the query's IDF weight."""

    terms: int = 3
    share: float = 0.5
    lead: float = 1.3  # its own score over that of any other page's passage
    share_without_lead: float = 0.75
    share_of_short_question: float = 0.65  # which may match with two terms


class Policy(NamedTuple):
    # candidates
    unit: Literal["passage", "page", "fact"] = "passage"
    candidates: int = 30
    routine: Literal["ignore", "boost", "instead"] = "ignore"  # what a routine that the request asks for does
    semantic: bool = False
    neighbours: bool = True  # whether a passage gains from the match beside it, and so can come without one
    journal_days: int = 0  # journals of the last days, and of any date in the query, are searched too
    without_types: Sequence[str] = ()
    # filter
    min_confidence: float = 0.0
    other_projects: float = 1.0  # the factor for their scores; 0 drops them
    general_without_project: bool = False  # outside any project, every project counts as another
    with_conflicts: bool = True  # pages that have one
    with_secrets: bool = True  # pages with a credential, which is redacted
    with_cards: bool = True  # the frontmatter of routines
    # rerank
    tie_breakers: bool = False
    order: Sequence[SortKey] = ("builtin", "score")
    # abstain
    min_share_of_best: float = 0.0
    thresholds: Thresholds | None = None
    # pack
    results: int | None = None
    budget: int | None = None  # tokens


RECALL = Policy(
    routine="boost", semantic=True, journal_days=7, other_projects=0.5, tie_breakers=True, min_share_of_best=0.2
)
SEARCH = Policy(unit="page", order=("builtin", "score", "path"))
PROMPT = Policy(
    candidates=12,
    routine="instead",
    neighbours=False,
    without_types=("loop", BUILTIN),
    min_confidence=0.4,
    other_projects=0,
    with_conflicts=False,
    with_secrets=False,
    with_cards=False,
    thresholds=Thresholds(),
    results=1,
    budget=230,
)
BRIEFING_FACTS = Policy(
    unit="fact",
    candidates=40,
    other_projects=0,
    general_without_project=True,
    order=("doubtful", "general", "confidence", "score"),
    results=60,
)
BRIEFING_PAGES = BRIEFING_FACTS._replace(unit="page", order=("general", "score"))
