"""A summary of the vault's state. It touches no network."""

from dataclasses import dataclass
from typing import NamedTuple

from vaultmem.memory import consolidation_report, inbox
from vaultmem.memory.loops import Loops
from vaultmem.ops import conflicts, status
from vaultmem.results.memory import Loop, NewMemory
from vaultmem.results.pages import Conflict, MapResult, StatusResult
from vaultmem.settings.caller import Caller
from vaultmem.store import review_status
from vaultmem.store.store import Store

_MAX_STALE = 50


class Stale(NamedTuple):
    path: str
    days: int


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    map: MapResult
    status: StatusResult
    conflicts: list[Conflict]
    under_review: bool
    unreviewed: list[str]
    inbox: list[NewMemory]
    loops: list[Loop]
    stale: list[Stale]  # the stalest
    stale_count: int


def dashboard(store: Store, caller: Caller) -> Dashboard:
    known = status.memory_map(store)
    stale = sorted(consolidation_report.stale_days(store, store.catalog.recent(10**9)).items(), key=lambda row: -row[1])
    accepted = review_status.ReviewStatus(store)
    return Dashboard(
        map=known,
        status=status.status(store, caller),
        conflicts=conflicts.conflicts(store).conflicts,
        under_review=accepted.applies,
        unreviewed=accepted.differing(),
        inbox=inbox.waiting(store.session_state),
        loops=Loops(store, caller).unfinished(everywhere=True),
        stale=[Stale(*row) for row in stale[:_MAX_STALE]],
        stale_count=len(stale),
    )
