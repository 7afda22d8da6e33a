"""Each client's own payloads in, and its own form of reply out. `make e2e` has the real programs."""

import json

import pytest

from tests.helpers import git, save
from tests.hooks.scene import InProcessClient
from vaultmem.clients import names

ERROR = "ModuleNotFoundError: No module named 'walrus'"
COMMAND = {"command": "python app.py"}


def payloads(client, folder):
    """A start, a failed command and a file's read."""
    file, common = f"{folder}/src/price.py", {"cwd": folder, "session_id": "s"}
    start, after, key = "SessionStart", "PostToolUse", "hook_event_name"
    if client == "gemini":
        after, common["transcript_path"] = "AfterTool", "/home/ada/.gemini/tmp/shop/chats/s.jsonl"
        said = {"llmContent": f"Output: {ERROR}\nExit Code: 1"}
        calls = ("run_shell_command", COMMAND, {"tool_response": said}), ("read_file", {"file_path": file}, {})
    elif client == "copilot":
        common |= {"timestamp": "2026-12-01T10:00:00Z", "tool_result": {"result_type": "success"}}
        said = {"result_type": "success", "text_result_for_llm": f"{ERROR}\n<shell completed with exit code 1>"}
        calls = ("Bash", COMMAND, {"tool_result": said}), ("Read", {"path": file}, {})
    elif client == "opencode":
        calls = ("bash", COMMAND, {"output": ERROR, "exit": 1}), ("read", {"filePath": file}, {})
    elif client == "pi":
        said = {"output": f"{ERROR}\nCommand exited with code 1", "is_error": True}
        calls = ("bash", COMMAND, said), ("read", {"path": file}, {})
    elif client == "cursor":
        start, after, common = "sessionStart", "postToolUse", {"conversation_id": "s", "workspace_roots": [folder]}
        said = {key: "postToolUseFailure", "error_message": ERROR}
        calls = ("Shell", COMMAND, said), ("Read", {"file_path": file}, {})
    else:
        key, common = "hookEventName", {"cwd": folder, "sessionId": "s"}
        calls = ("run_in_terminal", COMMAND, {"tool_response": ERROR}), ("read_file", {"filePath": file}, {})
    tools = [{key: after, "tool_name": tool, "tool_input": given} | more for tool, given, more in calls]
    return [common | fields for fields in ({key: start}, *tools)]


KEYS = {
    "gemini": "hookSpecificOutput",
    "copilot": "additionalContext",
    "opencode": "context",
    "pi": "context",
    "cursor": "additional_context",
    "vscode": "hookSpecificOutput",
}


@pytest.fixture
def deliver(vault, shop):
    save(vault, "Venv.md", f"`{ERROR}` goes away after make deps.")
    save(vault, "Rounding.md", "src/price.py rounds half to even.")
    save(shop, "src/price.py", "import walrus\n")
    vault.remember("Git", "never force-push", pin=True)
    vault.index()
    return InProcessClient(vault, shop).deliver


def assert_answered(client, replies):
    for reply, words in zip(replies, ("never force-push", "after make deps", "half to even"), strict=True):
        assert words in json.dumps(reply.get(KEYS[client]))
        assert not reply.keys() & (set(KEYS.values()) - {KEYS[client]})


@pytest.mark.parametrize("client", KEYS)
def test_the_briefing_a_failure_and_a_file(deliver, shop, client):
    assert_answered(client, [deliver(payload, "--client", client) for payload in payloads(client, str(shop))])


@pytest.mark.parametrize("client", names.READ_CLAUDES_HOOKS)
def test_through_claude_codes_hooks_it_is_answered_in_its_own_form_and_once(deliver, vault, shop, client):
    sent = payloads(client, str(shop))
    replies = [[deliver(payload, "--client", name) for name in ("claude", client)] for payload in sent]
    assert_answered(client, [first for first, _ in replies])
    assert [second for _, second in replies] == [{}] * 3
    assert "claude-code" not in git(vault, "log", "--format=%B")


@pytest.mark.parametrize(
    ("given", "client"),
    [
        ("gemini-cli-mcp-client", "gemini"),
        ("copilot-cli", "copilot"),
        ("opencode", "opencode"),
        ("pi", "pi"),
        ("cursor-vscode", "cursor"),
        ("Visual Studio Code - Insiders", "vscode"),
    ],
)
def test_its_tools_commit_under_the_name_of_its_hooks(given, client):
    assert names.agent_of(given) == names.named(client).agent
