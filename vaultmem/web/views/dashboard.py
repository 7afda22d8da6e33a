"""A summary of the vault's state. It touches no network."""

from dataclasses import dataclass
from typing import NamedTuple

from vaultmem.admin import status
from vaultmem.base import appdata
from vaultmem.facts import consolidation_report, inbox
from vaultmem.pages import conflicts
from vaultmem.results.memory import Loop
from vaultmem.results.pages import MapResult, StatusResult
from vaultmem.state import deliveries, web_settings
from vaultmem.store import review_status, unsent
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.sync.remote import Remote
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
    known = status.memory_map(store)
    stale = sorted(consolidation_report.stale_days(store, store.catalog.recent(10**9)).items(), key=lambda row: -row[1])
    accepted = review_status.ReviewStatus(store)
    return Dashboard(
        map=known,
        status=status.status(store),
        prefix=vaults.prefix(store),
        builtins=len(store.catalog.listings(store.catalog.builtins())),
        conflicts=len(conflicts.conflicts(store).conflicts),
        under_review=accepted.applies,
        unreviewed=accepted.differing(),
        unsent=[vaults.prefix(one) + path for one in vaults.stores for path in unsent.paths(one)],
        inbox=len(inbox.waiting(store.session_state)),
        loops=Loops(store).unfinished(everywhere=True),
        stale=[Stale(*row) for row in stale],
    )


# What an open browser polls: whether anything has changed, and how much waits.


@dataclass(frozen=True, kw_only=True)
class Poll:
    vault: str  # changes with the pages, the history, the inbox and a sync's outcome
    given: str
    settings: str
    waiting: int  # inbox items and conflicts
    vaults: list[str]


def poll(vaults: Vaults) -> Poll:
    items, stores = [item["id"] for item in vaults.state.inbox.all()], vaults.stores
    states = [(one.repository.head(), one.catalog.version(), Remote(one.repository).last_outcome()) for one in stores]
    return Poll(
        vault=appdata.checksum(repr([states, items])),
        given=str(deliveries.size(vaults.state.folder)),
        settings=appdata.checksum(repr(web_settings.load(stores[0].root))),
        waiting=len(items) + sum(map(conflicts.count, stores)),
        vaults=[store.name for store in stores] if vaults.added else [],
    )
