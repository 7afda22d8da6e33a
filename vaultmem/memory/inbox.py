"""What an agent wants to keep on its own initiative: stored, held for a person in the inbox, or not kept."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from vaultmem.errors import NotFoundError
from vaultmem.page import facts, names
from vaultmem.results.memory import NewMemory, Stored
from vaultmem.settings.caller import Caller
from vaultmem.state.counts import CAPTURE, Count
from vaultmem.store.store import Store

_CONFIDENT = 0.7


def divert(store: Store, caller: Caller, memory: NewMemory, quota: str) -> Stored | None:
    """Hold the memory in the inbox or drop it, or return None if the capture mode and the limit let it be stored."""
    settings = store.project_of(caller).settings
    if settings.auto_capture == "off":
        return Stored(outcome="off")
    limit = settings.max_auto_memories_per_session
    sure = settings.auto_capture == "full" or (
        settings.auto_capture == "tiered" and (memory.confidence or 0) >= _CONFIDENT
    )
    if sure and store.state.counts.all(CAPTURE).get(quota, Count()).times < limit:
        return None
    item = replace(
        memory, id=f"i{facts.id_for(f'{memory.kind} {names.loose(memory.entity)} {memory.text}', memory.project)[1:]}"
    )
    store.state.inbox.add(asdict(item))
    hints = [f"This session has stored its {limit} unasked memories."] if sure else []
    return Stored(outcome="inbox", id=item.id, hints=hints)


def waiting(store: Store) -> list[NewMemory]:
    return [NewMemory(**item) for item in store.state.inbox.all()]


def chosen(store: Store, ids: Sequence[str]) -> list[NewMemory]:
    items = {item.id: item for item in waiting(store)}
    if "all" in ids:
        return list(items.values())
    if not ids or (unknown := [item_id for item_id in ids if item_id not in items]):
        problem = f"The inbox has no item {unknown[0][:40]!r}" if ids else "No item was named"
        raise NotFoundError(f"{problem}. Give ids that `inbox` lists, or all.")
    return [items[item_id] for item_id in dict.fromkeys(ids)]
