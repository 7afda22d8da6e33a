"""What last went wrong in each hook. A hook itself stays silent, so `doctor` shows these."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vaultmem.base import appdata, disk
from vaultmem.errors import VaultError

INPUT, BACKGROUND = "input", "background"

_SHOWN_DAYS = 7


def _folder() -> str:
    return os.path.join(appdata.app_folder("state"), "hook-faults")


def record(stage: str, message: str) -> None:
    with suppress(OSError):
        appdata.save(os.path.join(_folder(), stage), message)


def message_of(error: BaseException) -> str:
    from vaultmem.text.secrets import masked

    return masked(str(error) if isinstance(error, VaultError) else f"{type(error).__name__}: {error}")[:500]


@contextmanager
def recording(stage: str) -> Iterator[None]:
    """Record an error for `doctor`, since the work has no terminal, and go on."""
    try:
        with disk.translate_os_errors():
            yield
    except Exception as error:
        record(stage, message_of(error))


def clear(stage: str) -> None:
    """Forget the stage's error. Unreadable input names no event, so a session's start clears that too."""
    for name in (stage, INPUT) if stage == "SessionStart" else (stage,):
        with suppress(OSError):
            os.unlink(os.path.join(_folder(), name))


def recent() -> list[tuple[str, float, str]]:
    """Return each error's stage, time and message."""
    found = []
    with suppress(OSError), os.scandir(_folder()) as entries:
        found = [(entry.name, entry.stat().st_mtime, appdata.load(entry.path)) for entry in entries]
    return sorted(fault for fault in found if fault[1] > time.time() - _SHOWN_DAYS * 86400)
