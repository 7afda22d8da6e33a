"""A client's session, played through the real program."""

import json

from tests.helpers import run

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
    def __init__(self, vault, folder, session="one", env=None):
        self.vault, self.folder, self.session, self.env = vault, folder, session, env

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.folder)} | fields
        data = json.dumps(payload, ensure_ascii=False).encode()
        done = run("--vault", self.vault.path, "hook", input=data, env=self.env)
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

    def edit(self, *files):
        for file in files:
            assert self.send("PostToolUse", tool_name="Edit", tool_input={"file_path": file}) == {}

    def stop(self, active=False):
        return self.send("Stop", stop_hook_active=active)


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")
