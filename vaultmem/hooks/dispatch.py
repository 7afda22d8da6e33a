"""Which event leads to what. Each handler is imported by the event that needs it."""

from vaultmem.api.hooks import HookApi, Shown
from vaultmem.base import appdata
from vaultmem.clients.names import AGENTS
from vaultmem.hooks.event import Event, Reply
from vaultmem.settings.caller import Caller
from vaultmem.state.session_log import SessionLog, call_file, context_of, owner_of

_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_MOMENTS = ("UserPromptSubmit", "SubagentStart", *_TOOL_EVENTS)
_LIFECYCLE_EVENTS = ("SessionStart", "Stop", "PreCompact", "SessionEnd")


def handle(event: Event, vault: str | None) -> Reply:
    if event.name not in ("PreToolUse", *_MOMENTS, *_LIFECYCLE_EVENTS):
        return Reply()
    caller = _caller_of(event)._replace(session=owner_of(event.session), context=context_of(event.session, event.agent))
    api = HookApi(vault, caller, refresh=event.name == "SessionStart")
    session = SessionLog(api.settings.state, api.caller.session)
    if event.name in _LIFECYCLE_EVENTS:
        from vaultmem.hooks import lifecycle

        return lifecycle.handle(event, api, session)
    if event.name == "PreToolUse":
        if "vaultmem" in event.text("tool_name"):
            announcement = f"{event.session}\n{event.agent}" if event.agent else event.session
            appdata.save(call_file(api.settings.state, event.text("tool_use_id")), announcement)
        return Reply()
    reply = at_moment(event, api)
    if not event.agent and (news := session.take_news()):
        reply.context = f"{news}\n\n{reply.context}".strip()
        reply.notice = reply.notice or "loaded what a sync brought from your other machines"
    return reply


def at_moment(event: Event, api: HookApi) -> Reply:
    """Return the memory for the event, after any nudge to store some."""
    nudge = ""
    if event.name in _TOOL_EVENTS:
        from vaultmem.hooks import tool_use

        nudge = tool_use.after_tool(event, api.settings, SessionLog(api.settings.state, api.caller.session)).context
    shown = _memory_for(event, api)
    return Reply(f"{nudge}\n\n{shown.context}".strip(), notice=shown.notice)


def try_out(event: Event, vault: str | None) -> Shown:
    """Return what the event would get in a new session, and why. It counts no use."""
    api = HookApi(vault, _caller_of(event))
    return api.start_session(is_new=False) if event.name == "SessionStart" else _memory_for(event, api)


def _caller_of(event: Event) -> Caller:
    return Caller.of_this_process(AGENTS[event.client])._replace(folder=event.folder)


def _memory_for(event: Event, api: HookApi) -> Shown:
    if event.name == "UserPromptSubmit":
        return api.for_prompt(event.text("prompt"))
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
