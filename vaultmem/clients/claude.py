"""Claude Code's files."""

import os
from contextlib import suppress
from pathlib import Path

from vaultmem.base import client_folders
from vaultmem.clients import config_entries, plugin_files
from vaultmem.clients.config_entries import NAME, Target
from vaultmem.clients.plan import Plan, Table, dig, inner
from vaultmem.replies.text import plural

_PERMISSION = f"mcp__{NAME}__*"


def folder(project: Path | None) -> Path:
    return project / ".claude" if project else Path(client_folders.claude())


def servers_file(project: Path | None) -> Path:
    """Return the file that lists MCP servers. Claude Code silently ignores servers in `settings.json`."""
    return (
        project / ".mcp.json" if project else Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    )


def prepare(plan: Plan, target: Target) -> None:
    home = folder(target.project)

    def add(settings: Table) -> None:
        config_entries.add_hooks(settings, target, "claude")
        if not target.hooks_only and _PERMISSION not in (
            allowed := inner(inner(settings, "permissions", dict), "allow", list)
        ):
            allowed.append(_PERMISSION)

    def drop(settings: Table) -> None:
        config_entries.drop_hooks(settings)
        if not target.hooks_only and isinstance(allowed := dig(settings, "permissions", "allow"), list):
            allowed[:] = [rule for rule in allowed if rule != _PERMISSION]

    what = "hooks" if target.hooks_only else "hooks, tool permission"
    plan.settings(home / "settings.json", what, add, drop)
    if not target.hooks_only:
        plan.settings(
            servers_file(target.project),
            "MCP server",
            lambda document: config_entries.add_server(
                document, target, type="http" if target.url else "stdio", alwaysLoad=True
            ),
            config_entries.drop_server,
        )
        plugin_files.copy(plan, "skills", lambda name: home / "skills" / name)
        plugin_files.copy(plan, "commands", lambda name: home / "commands" / NAME / name)
        plugin_files.copy(plan, "agents", lambda name: home / "agents" / NAME / name)
    if target.vault:
        plan.notes += _auto_memory_offer()


def _auto_memory_offer() -> list[str]:
    folders = set()
    with suppress(OSError):
        folders = {file.parent for file in Path(client_folders.claude()).glob("projects/*/memory/*.md")}
    if not folders:
        return []
    return [
        f"Claude Code's auto-memory has notes for {plural(len(folders), 'project')}, and stays on. To copy a project's "
        "into the vault, run `vaultmem import` in its folder. To stop it competing with the vault, set "
        f'"autoMemoryEnabled": false in {Path(client_folders.claude()) / "settings.json"}.'
    ]
