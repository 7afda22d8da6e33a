"""What an agent wants to keep on its own initiative: stored, held for a person in the inbox, or not kept."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from vaultmem.errors import NotFoundError
from vaultmem.page import facts, names
from vaultmem.results.memory import Candidate, Stored
from vaultmem.state.usage import CAPTURE, Count
from vaultmem.store.store import Store

_CONFIDENT = 0.7


def divert(store: Store, memory: Candidate, session: str) -> Stored | None:
    """None if the capture mode lets it be stored now. Past the session's limit it waits too, so it is not lost."""
    project = store.locate_project()
    if project.auto_capture == "off":
        return Stored(outcome="off")
    sure = project.auto_capture == "full" or (
        project.auto_capture == "tiered" and (memory.confidence or 0) >= _CONFIDENT
    )
    if sure and store.usage.counts(CAPTURE).get(session, Count()).times < project.max_auto_memories:
        return None
    item = replace(
        memory, id=f"i{facts.id_for(f'{memory.kind} {names.loose(memory.entity)} {memory.text}', memory.project)[1:]}"
    )
    with store.usage.opened() as database:
        database.rows("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", item.id, time.time(), json.dumps(asdict(item)))
    hints = [f"This session has stored its {project.max_auto_memories} unasked memories."] * sure
    return Stored(outcome="inbox", id=item.id, hints=hints)


def waiting(store: Store) -> list[Candidate]:
    return [Candidate(**item) for item in store.usage.inbox()]


def chosen(store: Store, ids: Sequence[str]) -> list[Candidate]:
    items = {item.id: item for item in waiting(store)}
    if "all" in ids:
        return list(items.values())
    if not ids or (unknown := [item_id for item_id in ids if item_id not in items]):
        problem = f"The inbox has no item {unknown[0][:40]!r}" if ids else "No item was named"
        raise NotFoundError(f"{problem}. Give ids that `inbox` lists, or all.")
    return [items[item_id] for item_id in dict.fromkeys(ids)]


def remove(store: Store, item: Candidate) -> None:
    with store.usage.opened() as database:
        database.rows("DELETE FROM inbox WHERE id = ?", item.id)
