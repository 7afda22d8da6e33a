"""What `install` notes about a file, so that `uninstall` can leave it exactly as it was."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from vaultmem.base import appdata


def file_of(path: Path, kind: str = "") -> Path:
    return Path(appdata.app_folder("state"), "installs", appdata.file_name(path.name, str(path)) + kind)


def load(receipt: Path) -> Any:
    with suppress(ValueError):
        return json.loads(appdata.load(str(receipt)))
    return None


def difference(removed: str | None, original: str) -> str:
    """Return how to get the original from what removing our entries would leave, such as `{ }` from `{}`."""
    removed = removed or ""
    start = _common_length(removed, original)
    end = _common_length(removed[start:][::-1], original[start:][::-1])
    return json.dumps([appdata.checksum(removed), start, end, original[start : len(original) - end]])


def restored(removed: str | None, receipt: Path) -> str | None:
    """Apply that difference, unless the file has been changed since."""
    with suppress(TypeError, ValueError):
        checksum, start, end, middle = load(receipt)
        if checksum == appdata.checksum(text := removed or ""):
            return f"{text[:start]}{middle}{text[len(text) - end :]}"
    return removed


def _common_length(one: str, other: str) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
