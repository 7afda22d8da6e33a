"""Which event leads to what. Each handler is imported by the event that needs it."""

from vaultmem.api.hooks import HookApi
from vaultmem.base import appdata
from vaultmem.clients.names import AGENTS
from vaultmem.hooks.event import Event, Reply
from vaultmem.settings.caller import Caller
from vaultmem.state.session_log import SHOWN, SessionLog, call_file, owner_of, text_key

_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_LIFECYCLE_EVENTS = ("SessionStart", "Stop", "PreCompact", "SessionEnd")


def handle(event: Event, vault: str | None) -> Reply:
    if event.name not in ("UserPromptSubmit", "PreToolUse", *_TOOL_EVENTS, *_LIFECYCLE_EVENTS):
        return Reply()
    api = HookApi(vault, _caller_of(event), refresh=event.name == "SessionStart")
    session = SessionLog(api.settings.state, api.caller.session)
    if event.name in _LIFECYCLE_EVENTS:
        from vaultmem.hooks import lifecycle

        return lifecycle.handle(event, api, session)
    if event.name == "PreToolUse":
        if "vaultmem" in event.text("tool_name"):
            appdata.save(call_file(api.settings.state, event.text("tool_use_id")), event.session)
        return Reply()
    if event.name in _TOOL_EVENTS:
        from vaultmem.hooks import tool_use

        reply = tool_use.after_tool(event, api.settings, session)
    else:
        reply = _on_prompt(event.text("prompt"), api, session)
    if not event.text("agent_id") and (news := session.take_news()):
        reply.context = f"{news}\n\n{reply.context}".strip()
        reply.notice = reply.notice or "loaded what a sync brought from your other machines"
    return reply


def try_prompt(prompt: str, folder: str | None, vault: str | None) -> tuple[Reply, list[str]]:
    """Return what a prompt would get, and why. It is part of no session, and counts no use."""
    found = HookApi(vault, _caller_of(Event({}, "claude", folder))).suggest(prompt)
    return Reply(found.context, notice=found.notice), found.reasons


def _caller_of(event: Event) -> Caller:
    return Caller.of_this_process(AGENTS[event.client], owner_of(event.session))._replace(folder=event.folder)


def _on_prompt(prompt: str, api: HookApi, session: SessionLog) -> Reply:
    found = api.suggest(prompt)
    if not (found.context and session.claim(SHOWN, [text_key(found.key)])):
        return Reply()
    if found.routine:
        api.count_use(found.routine)
    return Reply(found.context, notice=found.notice)
