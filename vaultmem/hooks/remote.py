"""Answer the hooks of a client that is connected by URL. They call a tool that no model is offered."""

import threading
from collections.abc import Mapping
from functools import partial

from vaultmem.api.full import Api
from vaultmem.api.hooks import HookApi
from vaultmem.base import appdata
from vaultmem.clients import names
from vaultmem.clients.events import Event, Payload, Reply
from vaultmem.hooks.dispatch import at_moment
from vaultmem.settings.caller import REMOTE
from vaultmem.state.session_log import CLEARED, SHOWN

# No other field is taken, so nothing that a client sends makes the server open a file.
_FIELDS = ("hook_event_name", "session_id", "agent_id", "source", "prompt", "tool_name", "error", "tool_response")


def handle(given: Mapping[str, object], server: Api) -> dict[str, object]:
    event, caller = _event(given), server.caller
    session, context = (
        REMOTE + appdata.checksum(f"{caller.agent} {event.session} {agent}") for agent in ("", event.agent)
    )
    api = HookApi.of_server(server, caller._replace(session=session, context=context, folder="", agent_session=""))
    if event.name == "SessionStart" and event.source != "resume":
        api.context.add(CLEARED)
    # Claude Code calls no tool at start-up, so its first prompt brings the briefing.
    is_due = event.name in ("SessionStart", "UserPromptSubmit") and api.context.claim(SHOWN, ["briefing"])
    briefing, loaded, _ = api.start_session(is_new=False) if is_due else ("", "", [])
    reply = at_moment(event, api)
    threading.Thread(target=partial(api.finish, was_delivered=True), daemon=True).start()
    whole = Reply(f"{briefing}\n\n{reply.context}".strip(), notice=loaded or reply.notice)
    return names.named("claude").answer(whole, event.name)


def _event(given: Mapping[str, object]) -> Event:
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    folder = texts.get("cwd", "").replace("\\", "/").rstrip("/")
    path = texts.get("file_path", "").replace("\\", "/").removeprefix(f"{folder}/")
    tool_input = {"command": texts.get("command", "").replace(f" {folder}/", " "), "file_path": path}
    payload = Payload({**{name: texts[name] for name in _FIELDS if name in texts}, "tool_input": tool_input})
    event = names.named("codex" if "tool_response" in texts else "claude").event(payload)
    event.folder = ""
    return event
