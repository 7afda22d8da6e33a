"""What an open browser polls: whether anything has changed, and how much waits."""

from dataclasses import dataclass

from vaultmem.base import appdata
from vaultmem.pages import conflicts
from vaultmem.state import deliveries, web_settings
from vaultmem.store.vaults import Vaults
from vaultmem.sync.remote import Remote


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
