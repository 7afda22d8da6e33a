"""The web UI's settings that all browsers share. They are kept outside the vault."""

import json
from contextlib import suppress
from pathlib import Path

from vaultmem.base import appdata
from vaultmem.errors import InvalidInputError
from vaultmem.settings import config

MAX_BYTES = 16 * 1024


def _file(root: Path) -> str:
    return str(config.state_folder(root) / "web-settings.json")


def load(root: Path) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(saved := json.loads(appdata.load(_file(root))), dict):
            return saved
    return {}


def save(root: Path, settings: dict[str, object]) -> dict[str, object]:
    try:
        text = json.dumps(settings, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        if len(text.encode()) > MAX_BYTES:
            raise ValueError
    except ValueError:
        raise InvalidInputError("The settings must be plain JSON of at most 16 KiB. Remove some.") from None
    appdata.save(_file(root), text)
    return settings
