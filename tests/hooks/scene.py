"""A client's session, played through the real program or in this process."""

import json
import os

import pytest

from tests.helpers import run
from vaultmem.api import hooks
from vaultmem.api.hooks import HookApi
from vaultmem.hooks.answering import Answering
from vaultmem.server import jobs, session_jobs

CARD = """---
id: deploy-staging
title: Deploy to staging
type: runbook
trigger_phrases: [deploy the storefront to staging, deploy to staging]
checklist: [Build the image, Run the smoke test]
---
The whole body, which is long.
"""


class Client:
    """Each event starts the real program, whose jobs go on in processes of their own."""

    def __init__(self, vault, folder, session="one", env=None):
        self.vault, self.folder, self.session, self.env = vault, folder, session, env

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.folder)} | fields
        return self.deliver(payload)

    def deliver(self, payload, *flags):
        data = json.dumps(payload, ensure_ascii=False).encode()
        return self._hook(["--vault", str(self.vault.path), "hook", *flags], data)

    def _hook(self, arguments, data):
        done = run(*arguments, input=data, env=self.env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def start(self, source="startup"):
        return context(self.send("SessionStart", source=source))

    def ask(self, prompt):
        return context(self.send("UserPromptSubmit", prompt=prompt))

    def bash(self, command, fails=False, output="", **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}} | fields
        if fails:
            return context(self.send("PostToolUseFailure", error=f"Exit code 1\n{output}", **call))
        return context(self.send("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **call))

    def before(self, command="", edit=None, **fields):
        """Return why the call is denied, or "" if it goes on."""
        tool, given = ("Edit", {"file_path": str(edit)}) if edit else ("Bash", {"command": command})
        output = self.send("PreToolUse", tool_name=tool, tool_input=given, **fields).get("hookSpecificOutput", {})
        assert output.get("permissionDecision", "deny") == "deny"
        return output.get("permissionDecisionReason", "")

    def read(self, file, tool="Read", **fields):
        return context(self.send("PostToolUse", tool_name=tool, tool_input={"file_path": str(file)}, **fields))

    def codex(self, command, output="", tool="Bash"):
        """Codex sends a command's bare output, and no exit code."""
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": output}
        return context(self.send("PostToolUse", turn_id="1", model="gpt", **call))

    def edit(self, *files):
        for file in files:
            assert self.send("PostToolUse", tool_name="Edit", tool_input={"file_path": file}) == {}

    def stop(self, active=False):
        return self.send("Stop", stop_hook_active=active)


class InProcessClient(Client):
    """The same hook and jobs without a process or a deadline. A job has ended when its event returns."""

    is_delivered = True

    def _hook(self, arguments, data):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (self.env or {}).items():
                patch.setenv(name, value)
            patch.setattr(HookApi, "_start_job", _run_job)
            patch.setattr(session_jobs, "answer", lambda: None)
            for name in ("_SHORT_WAIT", "_LONG_WAIT"):
                patch.setattr(hooks, name, 60)
            answering = Answering((arguments, data, os.getcwd(), dict(os.environ)), None)
            output, error = answering.answer()
            answering.finish(self.is_delivered)
        assert error == ""
        return json.loads(output)


def _run_job(api, name, *arguments, timeout=0.0):
    call = api._call
    jobs.main(name, json.dumps([str(call.root), call.is_alone, call.caller._replace(environment={}), arguments]))


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")
