"""What agents were given lately, and why."""

from dataclasses import dataclass

from vaultmem.base.times import iso_time
from vaultmem.state import deliveries

_PAGE_SIZE = 30


@dataclass(frozen=True, kw_only=True)
class Delivery:
    time: str
    agent: str
    project: str
    moment: str  # briefing, prompt, error, file or recall
    items: list[deliveries.Item]


@dataclass(frozen=True, kw_only=True)
class Given:
    deliveries: list[Delivery]
    total: int
    size: int = _PAGE_SIZE


def given(state: str, moment: str | None, offset: int) -> Given:
    rows = [row for row in deliveries.newest_first(state) if moment in (None, row[3])]
    shown = [
        Delivery(time=iso_time(when), agent=agent, project=project, moment=kind, items=items)
        for when, agent, project, kind, items in rows[offset : offset + _PAGE_SIZE]
    ]
    return Given(deliveries=shown, total=len(rows))
