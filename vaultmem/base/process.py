"""Start child processes that have no terminal."""

import subprocess
import sys
from typing import Any

_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000


def without_terminal() -> dict[str, Any]:
    """Popen's options for a child that has no terminal or window, so that ssh fails instead of asking."""
    if sys.platform == "win32":
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    return {"start_new_session": True}


def python_command(module: str) -> list[str]:
    # -P keeps the working folder, which may be a vault that others write to, off the import path.
    return [sys.executable, "-P", "-m", module]


def start_module(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Run one of vaultmem's modules as a program. `options` are Popen's."""
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen([*python_command(module), *arguments], **streams | without_terminal() | options)
