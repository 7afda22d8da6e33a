"""Decide how much of a suggestion one context gets: nothing twice, and no more than its budget."""

from vaultmem.base import tokens
from vaultmem.context.suggestion import Suggestion
from vaultmem.settings.cache import Settings
from vaultmem.state import deliveries, showings
from vaultmem.state.session_log import SHOWN, SessionLog, page_key, whole_page_key

_SPENT, _SPENT_ON_FILES = "spent", "spent on files"
_FILES_SHARE = 0.5  # of the budget, so that reading many files leaves room for an error's lesson
_FULL = "this session's budget for unasked memory is used up. `recall` still works; max_unasked_tokens raises it."


def show(found: Suggestion, log: SessionLog, settings: Settings, agent: str, moment: str) -> tuple[str, str]:
    """Return the context for the model and the notice for the user, and record what was shown."""
    for_files = moment == "file"
    seen = set(log.since_cleared(SHOWN)) if found.items else set()
    unseen = (item for item in found.items if seen.isdisjoint([item.key, whole_page_key(item.path, item.rev)]))
    items = new = [*{item.key: item for item in unseen}.values()]
    room = _room(log, settings.max_unasked_tokens, for_files=for_files) if new else 0
    # The user has asked for a routine.
    while items and not found.routine and tokens.count(found._replace(items=items).context) > room:
        items = items[:-1]
    if not items:
        return "", _FULL if new and not for_files and log.claim(SHOWN, ["full"]) else ""
    claimed = log.claim(SHOWN, [item.key for item in items])  # another hook may be running
    found = found._replace(items=[item for item in items if item.key in claimed])
    if found.items:
        log.add(_SPENT_ON_FILES if for_files else _SPENT, str(tokens.count(found.context)))
        log.mark_shown([page_key(item.path) for item in found.items])
        showings.record(settings.state, SHOWN, [item.path for item in found.items])
        given = [(item.path, item.lines, item.why) for item in found.items]
        deliveries.record(settings.state, agent, settings.project, moment, given)
    return found.context, found.notice


def _room(log: SessionLog, budget: int, *, for_files: bool) -> float:
    on_files, on_others = (sum(map(int, log.since_cleared(kind))) for kind in (_SPENT_ON_FILES, _SPENT))
    left = budget - on_files - on_others
    return min(left, _FILES_SHARE * budget - on_files) if for_files else left
