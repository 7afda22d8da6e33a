"""The plugin's hooks, skills, commands and agents, for a client's own folders. A file that the user changed stays."""

import json
from pathlib import Path

from vaultmem.clients.plan import Plan, Table
from vaultmem.settings import config
from vaultmem.text.encoding import decode
from vaultmem.workflows import skills

_PLUGIN_TOOLS, _OWN_TOOLS = "mcp__plugin_vaultmem_vaultmem__", "mcp__vaultmem__"


def hooks(command: Table) -> dict[str, Table]:
    """Return the plugin's hook group for each event, with these fields for its command."""
    shipped = json.loads((config.shipped_folder("plugin") / "hooks" / "hooks.json").read_bytes())["hooks"]
    return {event: group | {"hooks": [group["hooks"][0] | command]} for event, (group,) in shipped.items()}


def copy(plan: Plan, kind: str, folder: Path) -> None:
    source = config.shipped_folder("plugin") / kind
    for file in sorted(source.rglob("*.md")):
        text = decode(file.read_bytes()).text.replace(_PLUGIN_TOOLS, _OWN_TOOLS)
        own_file(plan, folder / file.relative_to(source), kind.removesuffix("s"), text)


def own_file(plan: Plan, path: Path, what: str, text: str | None, comment: str = "") -> None:
    """Plan a file that is ours as a whole. `comment` starts a comment in it, unless it is Markdown."""

    def change(present: str) -> str | None:
        if present and not skills.is_untouched(present):
            plan.notes.append(f"{path} has text of your own, so it was left as it is.")
            return present
        return None if plan.removing or text is None else skills.marked(text, "install", comment)

    plan.text(path, what, change)
