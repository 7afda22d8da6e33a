"""The hooks of a client that is connected by URL."""

import json

from tests.helpers import save
from tests.hooks.scene import context
from tests.web.serving import Served


def test_each_moment_once_a_session_and_no_file_of_the_server_is_read(vault, tmp_path):
    def call(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        return server.request("POST", "/mcp", message, headers).json["result"]

    def send(event, session="one", **fields):
        given = {"hook_event_name": event, "session_id": session, "cwd": str(tmp_path)} | fields
        return context(json.loads(call("tools/call", name="hook", arguments=given)["content"][0]["text"]))

    vault.remember("Git", "never force-push", general=True, pin=True)
    save(vault, "Venv.md", "`ModuleNotFoundError: No module named 'walrus'` goes away after make deps.")
    save(vault, "Rounding.md", "src/price.py rounds half to even.")
    save(vault, "Coupons.md", "apply_coupon must run last.")
    file = save(tmp_path, "src/price.py", "def apply_coupon(): ...")
    vault.index()
    failure = {"tool_name": "Bash", "command": "pytest", "error": "ModuleNotFoundError: No module named 'walrus'"}
    with Served(vault) as server:
        assert "hook" not in [tool["name"] for tool in call("tools/list")["tools"]]
        assert "never force-push" in send("UserPromptSubmit", prompt="Hello")
        assert send("UserPromptSubmit", prompt="Hello") == ""
        assert "make deps" in send("PostToolUseFailure", **failure)
        assert send("PostToolUseFailure", **failure) == ""
        assert "make deps" in send("PostToolUseFailure", "two", **failure)
        told = send("PostToolUse", tool_name="Read", file_path=str(file))
        assert ("half to even" in told, "Coupons" in told) == (True, False)
        assert "never force-push" in send("SubagentStart", agent_id="a1")
