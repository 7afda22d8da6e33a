"""The vaults and docs that are in play, as sources for the recall pipeline. Make them inside `Vaults.read`."""

from vaultmem.anchors.checkout import Checkout
from vaultmem.recall.source import Source
from vaultmem.store.past_source import PastSource
from vaultmem.store.source import StoreSource
from vaultmem.store.vaults import Vaults


def of_vaults(vaults: Vaults, checkout: Checkout | None = None) -> list[StoreSource]:
    return [StoreSource(store, checkout, vaults.prefix(store), vaults.caller.identity) for store in vaults.stores]


def of_docs(vaults: Vaults) -> list[Source]:
    if not (docs := vaults.docs):
        return []
    from vaultmem.store.docs import DocsSource

    return [DocsSource(docs)]


def of_past(vaults: Vaults, checkout: Checkout | None, moment: float) -> list[StoreSource]:
    return list(vaults.each(lambda store: PastSource(store, checkout, vaults.prefix(store), moment)).values())
