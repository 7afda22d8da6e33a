"""Ask the user's own client one question: with no tools, hooks or servers, and with a schema for the answer."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from vaultmem.base import client_folders, tokens
from vaultmem.base.process import without_terminal
from vaultmem.errors import NotFoundError, VaultError
from vaultmem.text import secrets

_SECONDS = 900
_SIGN_IN = {"claude": "claude auth login", "codex": "codex login"}
_SIGNED_OUT = re.compile(r"(?i)\b401\b|log ?in|sign(?:ed)? ?in|logged (?:in|out)|unauthori[sz]ed|authenticat|api key")
_LIMITED = re.compile(r"(?i)\b429\b|rate.?limit|usage limit|hit your limit|quota|credit balance|too many requests")
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "multi_agent", "apps", "plugins", "memories", "view_image", "goals"),
    *("image_generation", "browser_use", "computer_use", "tool_suggest", "sleep_tool"),
)
_UNKNOWN_FEATURE = re.compile(r"unknown configuration field `features\.(\w+)`")


class ClientError(VaultError):
    pass


def program(client: str, environment: Mapping[str, str]) -> str:
    if not (found := shutil.which(client, path=environment.get("PATH"))):
        raise NotFoundError(
            f"`{client}` is not on your PATH. Install it, or use the skill learn-from-sessions instead."
        )
    return found


def ask(
    client: str, prompt: str, schema: object, environment: Mapping[str, str], features: Sequence[str] = _CODEX_FEATURES
) -> str:
    """Return the answer's JSON. The client runs in an empty folder, so that it loads no project's settings.

    `features` are those of Codex to turn off. It refuses any that its version lacks, so those are then left out.
    """
    with tempfile.TemporaryDirectory(prefix="vaultmem-", ignore_cleanup_errors=True) as folder:
        answer, spelt = Path(folder, "answer.json"), json.dumps(schema)
        if client == "claude":
            options = ["-p", "--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json"]
            options += ["--json-schema", spelt]
        else:
            (file := Path(folder, "schema.json")).write_text(spelt, encoding="utf-8")
            options = ["exec", *_codex_limits(features), "--output-schema", str(file), "-o", str(answer), "-"]
        try:
            done = subprocess.run(
                [program(client, environment), *options],
                input=prompt.encode(errors="replace"),
                capture_output=True,
                cwd=folder,
                env={name: value for name, value in environment.items() if name != "CLAUDECODE"},
                timeout=_SECONDS,
                **without_terminal(),
            )
        except subprocess.TimeoutExpired:
            raise ClientError(f"`{client}` gave no answer within {_SECONDS // 60} minutes. Try again later.") from None
        output = (answer.read_bytes() if answer.exists() else done.stdout).decode(errors="replace")
    told = done.stderr.decode(errors="replace").strip() or output.strip()
    if client == "codex" and done.returncode and (unknown := {*_UNKNOWN_FEATURE.findall(told)} & {*features}):
        return ask(client, prompt, schema, environment, [name for name in features if name not in unknown])
    said = [told.rpartition("\n")[2], *re.findall(r"(?im)^error\b.*", told)][-1]
    has_failed = bool(done.returncode)
    with suppress(ValueError, AttributeError):
        if client == "claude" and (result := json.loads(output)):
            said, has_failed = str(result.get("result") or said), has_failed or bool(result.get("is_error"))
            output = json.dumps(result.get("structured_output"))
    if has_failed:
        raise ClientError(_why(client, said))
    return output


def _codex_limits(features: Sequence[str]) -> list[str]:
    """It has no one switch for its tools, and none for its servers."""
    servers: list[str] = []
    with suppress(OSError, ValueError), open(os.path.join(client_folders.codex(), "config.toml"), "rb") as file:
        servers += tomllib.load(file).get("mcp_servers", {})
    settings = [*(f"features.{name}=false" for name in features), 'web_search="disabled"']
    settings += [f"mcp_servers.{name}.enabled=false" for name in servers]
    options = ["--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
    return options + [word for setting in settings for word in ("--config", setting)]


def _why(client: str, said: str) -> str:
    quoted = f'"{tokens.line(secrets.masked(said), 50)}"'
    if _LIMITED.search(said):
        return f"`{client}` has reached a limit of its use: {quoted}. Try again once that has passed."
    if _SIGNED_OUT.search(said):
        return f"`{client}` is not signed in: {quoted}. Run `{_SIGN_IN[client]}`."
    return f"`{client}` failed: {quoted}. Check that it works by itself, and is up to date."
