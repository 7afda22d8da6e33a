"""The command line."""

import gc
import os
import sys

from vaultmem.cli.base import cli

__all__ = ["cli", "main"]


def main() -> None:
    gc.set_threshold(50_000)  # a scan makes objects by the ten thousand, and none of them is in a cycle
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        cli.main([_as_typed(argument) for argument in sys.argv[1:]], prog_name="vaultmem", windows_expand_args=False)
    finally:
        gc.freeze()  # spares the exit a last pass over them


def _as_typed(argument: str) -> str:
    """Read an argument as UTF-8 whatever the locale claims, unless its bytes are not UTF-8."""
    try:
        return os.fsencode(argument).decode()
    except UnicodeError:
        return argument
