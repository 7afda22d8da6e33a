"""Which event leads to what. Each part is imported by the event that needs it."""

from vaultmem.base import appdata
from vaultmem.hooks.event import Event, Reply
from vaultmem.settings import cache
from vaultmem.state.session_log import Session, call_file

_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_BOUNDARIES = ("SessionStart", "Stop", "PreCompact", "SessionEnd")


def react(event: Event, vault: str | None) -> Reply:
    if event.name not in ("UserPromptSubmit", "PreToolUse", *_TOOL_EVENTS, *_BOUNDARIES):
        return Reply()
    settings = cache.load(vault, event.folder, afresh=event.name == "SessionStart")
    session = Session(settings.state, event.session)
    if event.name in _BOUNDARIES:
        from vaultmem.hooks import lifecycle

        return lifecycle.react(event, settings, session)
    if event.name == "PreToolUse":
        if "vaultmem" in event.text("tool_name"):
            appdata.save(call_file(settings.state, event.text("tool_use_id")), session.id)
        return Reply()
    if event.name in _TOOL_EVENTS:
        from vaultmem.hooks import tool_use

        reply = tool_use.after_tool(event, settings, session)
    else:
        from vaultmem.hooks import prompt

        reply = prompt.for_prompt(event.text("prompt"), event.folder, settings, session)
    if not event.text("agent_id") and (news := session.take_news()):
        reply.context = f"{news}\n\n{reply.context}".strip()
        reply.notice = reply.notice or "loaded what a sync brought from your other machines"
    return reply


def try_prompt(text: str, folder: str | None, vault: str | None) -> Reply:
    """Outside any session, and without counting a use."""
    from vaultmem.hooks import prompt

    folder = Event({}, "claude", folder).folder
    return prompt.for_prompt(text, folder, cache.load(vault, folder), None)
