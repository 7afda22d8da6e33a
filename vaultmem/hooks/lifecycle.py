"""The start and the end of a session, of a turn, and of the model's context."""

import json
import time

from vaultmem.background import launcher
from vaultmem.base import tokens
from vaultmem.hooks import tool_use
from vaultmem.hooks.event import Event, Reply
from vaultmem.settings.cache import Profile
from vaultmem.state.loops import Bindings
from vaultmem.state.session_log import FORGOT, Session
from vaultmem.state.usage import WRITE, Usage

_BRIEFING_SECONDS = 3.5
_CLOSING_SECONDS = 0.7  # Codex allows SessionEnd one second
_SYNC_SECONDS = 60.0
_OFFERED = 3
_ASK = (
    "vaultmem: this session did substantial work and stored nothing. If it taught something that the code and git log "
    "do not say, `remember` it (with `auto` and a `confidence`). Then call `episode` with action end, a one-line "
    "`summary` of where things stand and any `todo` items. If nothing is worth keeping, say so and stop."
)


def react(event: Event, settings: Profile, session: Session) -> Reply:
    if event.name == "SessionStart":
        return _start(event, settings, session)
    if event.name == "SessionEnd":
        launcher.errand("end", settings, event, timeout=_CLOSING_SECONDS)
        return Reply()
    usage = Usage(settings.state, timeout=1.0)
    point = "stop" if event.name == "Stop" else "pre-compact"
    reply = Reply(notice=_offer(usage, session) if settings.capture_review_point in (point, "both") else "")
    if event.name == "PreCompact":
        session.add(FORGOT)
    elif binding := (bindings := Bindings(usage)).of(session.owner):
        from vaultmem.memory import loop_stop

        held = Reply() if _awaits_agents(event) else loop_stop.at_stop(bindings, binding, settings)
        reply.block, reply.notice = held.block, f"{held.notice} {reply.notice}".strip()
    elif not event.fields.get("stop_hook_active") and _should_ask(usage, settings, session):
        reply.block = _ASK
    if session.last("synced") <= max(time.time() - _SYNC_SECONDS, _last_write(usage, session)):
        session.add("synced")
        launcher.errand("sync", settings, event)
    return reply


def _start(event: Event, settings: Profile, session: Session) -> Reply:
    source = event.text("source")
    session.add("start" if source == "resume" else FORGOT)  # a resumed session still has its context
    session.take_news()
    answer = launcher.errand("brief" if source == "compact" else "start", settings, event, timeout=_BRIEFING_SECONDS)
    context, notice = json.loads(answer or '["", ""]')
    return Reply(context, notice=notice)


def _awaits_agents(event: Event) -> bool:
    """Claude Code wakes the session when they finish. A background shell, such as a dev server, may never."""
    tasks = event.fields.get("background_tasks")
    return isinstance(tasks, list) and any(
        isinstance(task, dict) and task.get("type") in ("subagent", "workflow") and task.get("status") == "running"
        for task in tasks
    )


def _offer(usage: Usage, session: Session) -> str:
    """One line for the user, and only when the inbox has something new."""
    waiting = {item["id"]: item for item in usage.inbox()}
    if not session.claim("offered", waiting):
        return ""
    newest = [*waiting.values()][-_OFFERED:]
    samples = "; ".join(tokens.line(f"{item['entity']}: {item['text']}".removeprefix(": "), 25) for item in newest)
    count = "1 memory waits" if len(waiting) == 1 else f"{len(waiting)} memories wait"
    return f"{count} in the inbox ({samples}). Ask me to review it, or run `vaultmem inbox`."


def _last_write(usage: Usage, session: Session) -> float:
    """Also by a caller whose session is unknown, such as a command."""
    writes = usage.counts(WRITE)
    return max((writes[name].last for name in (session.owner, "") if name in writes), default=0.0)


def _should_ask(usage: Usage, settings: Profile, session: Session) -> bool:
    if not (tool_use.is_on(settings) and tool_use.is_substantial(session)) or session.rows(tool_use.STORED):
        return False
    return _last_write(usage, session) < float(session.rows()[0][2]) and bool(session.claim("asked", ["lesson"]))
