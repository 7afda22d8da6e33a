"""The start and the end of a session, of a turn, and of the model's context."""

import time

from vaultmem.api.hooks import HookApi
from vaultmem.base import tokens
from vaultmem.clients.events import Event, Reply
from vaultmem.hooks import tool_use
from vaultmem.replies.text import lines
from vaultmem.state.session_log import CLEARED, SessionLog

_SYNC_SECONDS = 60.0
_OFFERED = 3
_ASK = (
    "vaultmem: this session did substantial work and stored nothing. If it taught something that the code and git log "
    "do not say, `remember` it (with `auto` and a `confidence`). Then call `episode` with action end, a one-line "
    "`summary` of where things stand and any `todo` items. If nothing is worth keeping, say so and stop."
)


def handle(event: Event, api: HookApi) -> Reply:
    session = api.session
    if event.name == "SessionStart":
        source = event.source
        session.add("start" if source == "resume" else CLEARED)  # a resumed session still has its context
        context, notice, _ = api.start_session(is_new=source != "compact")
        return Reply(context, notice=lines(notice, _unsent_notice(api, session)))
    if event.name == "SessionEnd":
        api.end_session()
        return Reply()
    point = "stop" if event.name == "Stop" else "pre-compact"
    reply = Reply(notice=_inbox_notice(api, session) if api.settings.capture_review_point in (point, "both") else "")
    if event.name == "PreCompact":
        api.context.add(CLEARED)
    elif api.runs_loop():
        reply.block, notice = ("", "") if event.awaits_agents else api.continue_loop()
        reply.notice = f"{notice} {reply.notice}".strip()
    elif not event.is_continued and _should_ask(api, session):
        reply.block = _ASK
    if event.name == "Stop":
        reply.notice = lines(reply.notice, _unsent_notice(api, session))
    if session.last("synced") <= max(time.time() - _SYNC_SECONDS, api.last_write()):
        session.add("synced")
        api.sync_later()
    return reply


def _inbox_notice(api: HookApi, session: SessionLog) -> str:
    """Return one line for the user if the inbox has something new."""
    if not session.claim("offered", waiting := api.inbox()):
        return ""
    samples = "; ".join(tokens.line(text, 25) for text in [*waiting.values()][-_OFFERED:])
    count = "1 memory waits" if len(waiting) == 1 else f"{len(waiting)} memories wait"
    return f"{count} in the inbox ({samples}). Ask me to review it, or run `vaultmem inbox`."


def _unsent_notice(api: HookApi, session: SessionLog) -> str:
    """Return one line for the user, once a session, if changes wait to be sent to a team."""
    if not ((names := api.vaults_with_unsent()) and session.claim("told", ["unsent"])):
        return ""
    return (
        f"Changes in {', '.join(names)} wait to be sent. `vaultmem status` lists them, and `vaultmem sync` sends them."
    )


def _should_ask(api: HookApi, session: SessionLog) -> bool:
    """Whether the session did substantial work, has stored nothing, and was not asked before."""
    if not (tool_use.is_on(api.settings) and tool_use.is_substantial(session)):
        return False
    return api.last_write() < float(session.rows()[0][2]) and bool(session.claim("asked", ["lesson"]))
