"""What a person removed before it was sent, and so is in no history that the branch has. It lies in git's folder."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk
from vaultmem.state.tables import Rejection

_FILE = "taken-back.json"


def load(folder: Path) -> list[Rejection]:
    """Return them newest first."""
    with suppress(OSError, ValueError, TypeError):
        return [Rejection(*row) for row in json.loads((folder / _FILE).read_bytes())]
    return []


def add(folder: Path, rejections: Iterable[Rejection]) -> None:
    if new := list(rejections):
        disk.write_atomically(folder / _FILE, json.dumps([*dict.fromkeys([*new[::-1], *load(folder)])]).encode())
