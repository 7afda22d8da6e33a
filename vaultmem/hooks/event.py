"""What a client tells a hook, and what the hook may answer. The clients change quickly, so no field is required."""

import codecs
import json
import os

from vaultmem.errors import InvalidInputError


class Event:
    def __init__(self, fields: dict[str, object], client: str | None, folder: str | None = None) -> None:
        self.fields = fields
        self.client = client or ("codex" if self._is_from_codex() else "claude")
        name = self.text("hook_event_name")
        self.name = name if name.isascii() and name.isalpha() and len(name) < 40 else "Unknown"
        self.folder = _absolute(folder or self.text("cwd"))
        self.agent = self.text("agent_id")  # a subagent's
        self.session = self.text("session_id") or f"in {self.folder}"

    @classmethod
    def made_up(cls, moment: str, text: str, folder: str | None) -> "Event":
        """Return an event for trying a prompt, an error, a file or a named event by hand."""
        name, tool = "hook_event_name", "tool_name"
        events: dict[str, dict[str, object]] = {
            "prompt": {name: "UserPromptSubmit", "prompt": text},
            "error": {name: "PostToolUseFailure", tool: "Bash", "tool_input": {"command": "make"}, "error": text},
            "file": {name: "PostToolUse", tool: "Read", "tool_input": {"file_path": text}},
            "event": {name: text},
        }
        return cls(events[moment], "claude", folder)

    @classmethod
    def parse(cls, data: bytes, client: str | None, folder: str | None) -> "Event":
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell pipes it
        try:
            fields = json.loads(data.decode("utf-16" if wide else "utf-8-sig", "replace"), strict=False)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or not isinstance(fields.get("hook_event_name"), str):
            raise InvalidInputError(
                "Its input was not a JSON object with a hook_event_name. To try it by hand, use --prompt TEXT."
            )
        return cls(fields, client, folder)

    def _is_from_codex(self) -> bool:
        """Guess the client. The plugin's hooks serve both, so their command names neither."""
        plugin = os.environ.get("PLUGIN_ROOT")  # Claude Code sets only the longer name
        if plugin and plugin == os.environ.get("CLAUDE_PLUGIN_ROOT"):
            return True
        return os.path.basename(self.text("transcript_path")).startswith("rollout-")

    def text(self, *keys: str) -> str:
        """Return the text that these keys lead to, or "" if they lead to none."""
        value: object = self.fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _absolute(folder: str) -> str:
    try:
        os.fsencode(folder)
    except UnicodeError:  # the locale is not UTF-8, but the file system is
        folder = os.fsdecode(folder.encode())
    return os.path.realpath(os.path.expanduser(folder))


class Reply:
    def __init__(self, context: str = "", *, notice: str = "", block: str = "") -> None:
        self.context = context  # for the model
        self.notice = notice  # for the user
        self.block = block  # why the model should go on

    def output(self, event: str) -> dict[str, object]:
        """Return the JSON object, with no empty key. Codex drops the whole output for one that it does not know."""
        parts: dict[str, object] = {
            "hookSpecificOutput": self.context and {"hookEventName": event, "additionalContext": self.context},
            "systemMessage": self.notice and f"vaultmem: {self.notice}",
            "decision": self.block and "block",
            "reason": self.block,
        }
        return {key: value for key, value in parts.items() if value}
