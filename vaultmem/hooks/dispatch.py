"""Which event leads to what. Each handler is imported by the event that needs it."""

from vaultmem.api.hooks import HookApi, Shown
from vaultmem.base import agents, appdata
from vaultmem.clients.events import Event, Reply
from vaultmem.settings.caller import Caller
from vaultmem.state.session_log import SessionLog, call_file, context_of, owner_of

_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_MOMENTS = ("UserPromptSubmit", "SubagentStart", *_TOOL_EVENTS)
_SEEN_BY_THE_USER = ("SessionStart", "UserPromptSubmit", "Stop", *_TOOL_EVENTS)
_LIFECYCLE_EVENTS = ("SessionStart", "Stop", "PreCompact", "SessionEnd")


def handle(event: Event, agent: str, vault: str | None, entry: str = "") -> Reply:
    """`entry` tells this hook from others that the client may run for the same event."""
    if event.name not in ("PreToolUse", *_MOMENTS, *_LIFECYCLE_EVENTS):
        return Reply()
    caller = _caller_of(event, agent)._replace(
        session=owner_of(event.session), context=context_of(event.session, event.agent)
    )
    api = HookApi(vault, caller, refresh=event.name == "SessionStart")
    session = SessionLog(api.settings.state, api.caller.session)
    if entry and not _is_first_entry(event, entry, session):
        return Reply()
    if event.name in _LIFECYCLE_EVENTS:
        from vaultmem.hooks import lifecycle

        return _with_notices(lifecycle.handle(event, api, session), event, api)
    if event.name == "PreToolUse":
        if event.own_call:
            # A server that an editor has started does not run in the project's folder.
            said = [event.session, event.agent, "" if agent == agents.CLAUDE else event.folder]
            appdata.save(call_file(api.settings.state, event.own_call), "\n".join(said).rstrip("\n"))
        return Reply()
    reply = at_moment(event, api)
    if not event.agent and (news := session.take_news()):
        reply.context = f"{news}\n\n{reply.context}".strip()
        reply.notice = reply.notice or "loaded what a sync brought from your other machines"
    return _with_notices(reply, event, api)


def _with_notices(reply: Reply, event: Event, api: HookApi) -> Reply:
    """Add the lines that wait for the user, if the client shows them a notice for this event."""
    if event.name in _SEEN_BY_THE_USER and not event.agent and api.caller.agent in agents.SHOW_NOTICES:
        lines = api.take_notices(at_start=event.name == "SessionStart")
        reply.notice = "\n".join(filter(None, [reply.notice, *lines]))
    return reply


def _is_first_entry(event: Event, entry: str, session: SessionLog) -> bool:
    """Whether this hook was the session's first for such an event. It alone answers those, so nothing comes twice."""
    call = event.call
    moment = f"{event.name} {bool(call.command):d}{bool(call.read):d}{bool(call.edited):d}{bool(event.own_call):d}"
    if session.claim("moment", [moment]):
        session.add("entry", f"{moment} {entry}")
    return any(value == f"{moment} {entry}" for _, value, _ in session.rows("entry"))


def at_moment(event: Event, api: HookApi) -> Reply:
    """Return the memory for the event, after any nudge to store some."""
    nudge = ""
    if event.name in _TOOL_EVENTS:
        from vaultmem.hooks import tool_use

        nudge = tool_use.after_tool(event, api.settings, SessionLog(api.settings.state, api.caller.session)).context
    shown = _memory_for(event, api)
    return Reply(f"{nudge}\n\n{shown.context}".strip(), notice=shown.notice)


def try_out(event: Event, agent: str, vault: str | None) -> Shown:
    """Return what the event would get in a new session, and why. It counts no use."""
    api = HookApi(vault, _caller_of(event, agent))
    return api.start_session(is_new=False) if event.name == "SessionStart" else _memory_for(event, api)


def _caller_of(event: Event, agent: str) -> Caller:
    return Caller.of_this_process(agent)._replace(folder=event.folder)


def _memory_for(event: Event, api: HookApi) -> Shown:
    if event.name == "UserPromptSubmit":
        return api.for_prompt(event.prompt)
    if event.name == "SubagentStart":
        return api.start_subagent()
    if event.name not in _TOOL_EVENTS:
        return Shown("", "", [f"{event.name} brings no memory."])
    from vaultmem.hooks import tool_results

    output = tool_results.failure_output(event)
    if output and (shown := api.for_failure(output)).context:
        return shown
    files = tool_results.touched_files(event)
    return shown if output and not files else api.for_files(files)
