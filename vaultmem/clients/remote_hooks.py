"""The hooks of a client that is connected by URL. Each calls a tool of the server with a few fields of its event."""

from vaultmem.clients.names import HOOK_TOOL
from vaultmem.clients.plan import Table

# Codex fails a hook whose event lacks a field that it names. Only Codex sends any text of a file.
_COMMAND = ("tool_name", "tool_input.command")
_FIELDS = {
    "claude": {
        "SessionStart": ("source",),
        "SubagentStart": ("agent_id",),
        "UserPromptSubmit": ("prompt",),
        "PostToolUse": (*_COMMAND, "tool_input.file_path", "agent_id"),
        "PostToolUseFailure": (*_COMMAND, "error", "agent_id"),
    },
    "codex": {
        "SessionStart": ("source",),
        "SubagentStart": ("agent_id",),
        "UserPromptSubmit": ("prompt",),
        "PostToolUse": (*_COMMAND, "tool_response"),
    },
}


def groups(client: str, server: str, local: dict[str, Table]) -> dict[str, Table]:
    """Return the hook groups by event. `local` has those of an install with a vault, whose matchers they share."""
    found = {}
    for event, names in _FIELDS[client].items():
        fields = {name.rpartition(".")[2]: f"${{{name}}}" for name in ("session_id", "cwd", *names)}
        handler = {
            "type": "mcp_tool",
            "server": server,
            "tool": HOOK_TOOL,
            "input": {"hook_event_name": event} | fields,
        }
        found[event] = local[event] | {"hooks": [handler | {"timeout": local[event]["hooks"][0]["timeout"]}]}
    return found
