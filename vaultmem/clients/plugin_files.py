"""Copy the plugin's skills, commands and agents into a client's own folders. A file that the user changed stays."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from vaultmem.clients.plan import Plan
from vaultmem.memory import skills
from vaultmem.page.encoding import decode
from vaultmem.settings import config

_PLUGIN_TOOLS, _OWN_TOOLS = "mcp__plugin_vaultmem_vaultmem__", "mcp__vaultmem__"


def copy(plan: Plan, kind: str, place: Callable[[Path], Path]) -> None:
    """Plan to copy the plugin's folder `kind`. `place` maps each file in it to its destination."""
    source = config.shipped_folder("plugin") / kind
    for file in sorted(source.rglob("*.md")):
        text = decode(file.read_bytes()).text.replace(_PLUGIN_TOOLS, _OWN_TOOLS)
        path = place(file.relative_to(source))
        plan.text(path, kind.removesuffix("s"), partial(_wanted_text, plan, path, skills.marked(text, "install")))


def _wanted_text(plan: Plan, path: Path, ours: str, present: str) -> str | None:
    if present and not skills.is_untouched(present):
        plan.notes.append(f"{path} has text of your own, so it was left as it is.")
        return present
    return None if plan.removing else ours
