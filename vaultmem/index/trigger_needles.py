"""The words that a call must hold for any trigger to match.

With no server, opening a vault takes many times as long as a silent hook. So a hook that has opened it saves these
words, and later ones go by them until a file of the vault changes.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from vaultmem.base import appdata

_CLOCK_SECONDS = 2.0  # the coarsest file times


def are_in(needles: str, call: str) -> bool:
    return all(needle in call for needle in needles.split())


def save(root: str, needles: Iterable[str], read_at: float) -> None:
    """`read_at` is a time before the vault's files were looked at."""
    with suppress(OSError):
        appdata.save(_file(root), json.dumps([read_at, sorted(set(needles))]))


def rule_out(root: str, call: str) -> bool:
    """Whether it is certain that no trigger of this vault matches the call."""
    try:
        read_at, saved = json.loads(appdata.load(_file(root)))
        return not any(are_in(needles, call) for needles in saved) and not _has_changed(root, read_at - _CLOCK_SECONDS)
    except (OSError, ValueError):
        return False


def _file(root: str) -> str:
    return os.path.join(appdata.vault_folder("cache", root), "trigger-needles.json")


def _has_changed(folder: str, since: float) -> bool:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not entry.name.startswith(".") or entry.name == ".gitignore"]
    if any(max(stat.st_mtime, stat.st_ctime) >= since for stat in (os.stat(folder), *map(os.lstat, entries))):
        return True
    return any(_has_changed(entry.path, since) for entry in entries if entry.is_dir(follow_symlinks=False))
