"""Codex's files."""

import os
import re
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from vaultmem.clients import config_entries, plugin_files, variables
from vaultmem.clients.config_entries import NAME, Target
from vaultmem.clients.plan import Plan, Table, dig
from vaultmem.errors import ConfigError

TRUST = "Codex runs no hook until you trust it: start `codex`, and accept vaultmem's hooks when it asks."

_GRACE, _GRACE_MS = "mcp_optional_startup_grace_ms", 15000
_GRACE_LINE = f"{_GRACE} = {_GRACE_MS}  # added by vaultmem, so that its tools are there at the first request\n"
# Codex passes a server only the variables that its entry lists. Only their names are written.
_FORWARDED = ["VAULTMEM_PROJECT", *variables.SETTINGS, *variables.PROXIES, *variables.TOKENS]
_LOCAL_KEYS, _REMOTE_KEYS = (
    ("command", "args", "env", "env_vars", "cwd"),
    ("url", "bearer_token_env_var", "http_headers"),
)
_OUR_HEADER = re.compile(rf"""\s*\[\s*["']?mcp_servers["']?\s*\.\s*["']?{NAME}["']?\s*[.\]]""")


def folder(project: Path | None) -> Path:
    return project / ".codex" if project else Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def prepare(plan: Plan, target: Target) -> None:
    home = folder(target.project)
    file = home / "config.toml"
    plan.settings(
        home / "hooks.json",
        "hooks",
        lambda hooks: config_entries.add_hooks(hooks, target, "codex"),
        config_entries.drop_hooks,
    )
    if not target.hooks_only:
        plan.text(file, "MCP server", lambda old: _remove(old, file) if plan.removing else _add(old, file, target))
        plugin_files.copy(plan, "skills", lambda name: (target.project or Path.home()) / ".agents" / "skills" / name)
    if not plan.removing:
        project_note = " It also reads a project's files only once you trust the project." if target.project else ""
        plan.notes.append(TRUST + project_note)


def parse(text: str, file: Path) -> Table:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid TOML ({error}). Fix that line; nothing was changed.") from None


def missing_variables(server: object) -> list[str]:
    """The variables that Codex would not pass on to the server with this entry."""
    named = [dig(item, "name") or item for item in _listed_variables(server)]
    return [name for name in _FORWARDED if name not in named and dig(server, "env", name) is None]


def _listed_variables(server: object) -> list[object]:
    """Return the entry's `env_vars`. Each is a name, or a table with a name."""
    listed = dig(server, "env_vars")
    return listed if isinstance(listed, list) else []


def _add(text: str, file: Path, target: Target) -> str:
    before = parse(text, file)
    present = dig(before, "mcp_servers", NAME)
    if not isinstance(before.get("mcp_servers", {}), dict) or not isinstance(present or {}, dict):
        raise ConfigError(f"{file}: mcp_servers must hold one table for each server. Fix that; nothing was changed.")
    command, *arguments = target.command("mcp")
    forwarded = [*_listed_variables(present), *missing_variables(present)]
    headers = tomlkit.inline_table()
    headers.update({**(dig(present, "http_headers") or {}), **target.headers})
    remote = {"url": target.url, "bearer_token_env_var": config_entries.TOKEN_VARIABLE, "http_headers": headers}
    entry: Table = {
        **(remote if target.url else {"command": command, "args": arguments, "env_vars": forwarded}),
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": dig(present, "default_tools_approval_mode") or "approve",
    }
    grace = "" if _GRACE in before else _GRACE_LINE
    appended = (f"{text}\n" if text else "") + f"[mcp_servers.{NAME}]\n{tomlkit.dumps(entry)}"
    with suppress(tomllib.TOMLDecodeError):  # it is there already, or the servers are one inline table
        return grace + appended if tomllib.loads(appended) and present is None else grace + _set(text, entry)
    return grace + _set(text, entry)


def _set(text: str, entry: Table) -> str:
    document: Any = tomlkit.parse(text)
    table: MutableMapping[str, Any] = document["mcp_servers"].setdefault(NAME, tomlkit.inline_table())
    table.update({key: value for key, value in entry.items() if table.get(key) != value})
    for key in _LOCAL_KEYS if "url" in entry else _REMOTE_KEYS:  # Codex does not start with both kinds
        table.pop(key, None)
    return tomlkit.dumps(document)


def _remove(text: str, file: Path) -> str | None:
    """Remove our entry, or return None to delete the file. Works by line, as tomlkit would drop nearby comments."""
    wanted = parse(rest := text.replace(_GRACE_LINE, ""), file) if parse(text, file) else {}
    if not wanted or dig(wanted, "mcp_servers", NAME) is None:
        return text if not wanted else rest
    del wanted["mcp_servers"][NAME]
    kept, inside = "", False
    for line in rest.splitlines(keepends=True):
        if line.lstrip().startswith("["):
            starts = bool(_OUR_HEADER.match(line))
            kept = kept.removesuffix("\n") if starts and not inside else kept
            inside = starts
        if not inside or line.lstrip()[:1] in ("", "#"):
            kept += ("\n" if kept[-1:] not in ("", "\n") else "") + line
    with suppress(tomllib.TOMLDecodeError):
        if {"mcp_servers": {}} | tomllib.loads(kept) == wanted:
            return kept if kept or file.is_symlink() else None
    document: Any = tomlkit.parse(rest)
    del document["mcp_servers"][NAME]
    return tomlkit.dumps(document)
