"""Read the arguments of the `vault` tool's action `loop`."""

import re
from collections.abc import Mapping, Sequence

from vaultmem.errors import InvalidInputError
from vaultmem.results.memory import LoopOrder

_ORDER = re.compile(r"\s*(start|status|resume|end)(?:[:\s]+(.*))?", re.S | re.I)
_BRIEF = ("goal", "context", "assumptions")


def order_from(target: str | None, tasks: Sequence[str], brief: Mapping[str, str | list[str]]) -> LoopOrder:
    """Parse one argument, such as "resume TITLE". With tasks, anything else is a title."""
    if unknown := sorted(brief.keys() - set(_BRIEF)):
        raise InvalidInputError(f"{unknown[0][:40]!r} would be lost: `brief` takes only {', '.join(_BRIEF)}.")
    goal, context, assumptions = ([text] if isinstance(text := brief.get(key, []), str) else text for key in _BRIEF)
    found = _ORDER.fullmatch(target or "status")
    if found and (not tasks or found[1] == "start" or not found[2]):
        action, title = found[1].lower(), found[2] or ""
    else:
        action, title = "start" if tasks else "status", target or ""
    return LoopOrder(action, title, tasks, " ".join(goal), context, assumptions)
