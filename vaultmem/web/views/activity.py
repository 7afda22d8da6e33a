"""Writes by day, by agent and by the type of page."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from vaultmem import validation
from vaultmem.base.times import date_of
from vaultmem.store.store import Store

_MAX_DAYS = 3660
PEOPLE = "people"  # for a commit that no agent made


@dataclass(frozen=True, kw_only=True)
class Activity:
    days: dict[str, dict[str, int]]  # every day, oldest first, with its commits by agent
    agents: dict[str, int]
    types: dict[str, int]  # commits that changed a page of that type


def activity(store: Store, days: int) -> Activity:
    count = min(validation.count(days, "number of days"), _MAX_DAYS)
    first = date.today() - timedelta(days=count - 1)
    by_day: dict[str, Counter[str]] = {str(first + timedelta(days=number)): Counter() for number in range(count)}
    types: Counter[str] = Counter()
    for moment, agent, changed in store.index.history.since(datetime.combine(first, time()).timestamp()):
        if (day := date_of(moment)) in by_day:
            by_day[day][agent or PEOPLE] += 1
            types.update(page_type or "untyped" for page_type in changed)
    return Activity(
        days={day: dict(agents) for day, agents in by_day.items()},
        agents=dict(sum(by_day.values(), Counter()).most_common()),
        types=dict(types.most_common()),
    )
