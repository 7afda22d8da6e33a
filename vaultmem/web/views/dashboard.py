"""A summary of the vault's state. It touches no network."""

from dataclasses import dataclass
from typing import NamedTuple

from vaultmem.admin import status
from vaultmem.facts import consolidation_report, inbox
from vaultmem.pages import conflicts
from vaultmem.results.memory import Loop
from vaultmem.results.pages import MapResult, StatusResult
from vaultmem.store import review_status, unsent
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.workflows.loops import Loops


class Stale(NamedTuple):
    path: str
    days: int


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    map: MapResult
    status: StatusResult
    prefix: str  # of the addresses in this vault
    builtins: int
    conflicts: int
    under_review: bool
    unreviewed: list[str]
    unsent: list[str]  # the addresses of what a sync would send to a team, in any vault
    inbox: int
    loops: list[Loop]
    stale: list[Stale]


def dashboard(vaults: Vaults, store: Store) -> Dashboard:
    caller = vaults.caller
    known = status.memory_map(store)
    stale = sorted(consolidation_report.stale_days(store, store.catalog.recent(10**9)).items(), key=lambda row: -row[1])
    accepted = review_status.ReviewStatus(store)
    return Dashboard(
        map=known,
        status=status.status(store, caller),
        prefix=vaults.prefix(store),
        builtins=len(store.catalog.listings(store.catalog.builtins())),
        conflicts=len(conflicts.conflicts(store).conflicts),
        under_review=accepted.applies,
        unreviewed=accepted.differing(),
        unsent=[vaults.prefix(one) + path for one in vaults.stores for path in unsent.paths(one)],
        inbox=len(inbox.waiting(store.session_state)),
        loops=Loops(store, caller).unfinished(everywhere=True),
        stale=[Stale(*row) for row in stale],
    )
