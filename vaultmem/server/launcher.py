"""Start a job in a process that outlives this one, so that no deadline or exit cuts a commit short."""

import os
import subprocess
from contextlib import suppress

from vaultmem.base.process import start_module
from vaultmem.base.timeouts import call_with_timeout
from vaultmem.settings.caller import Caller


def start_job(name: str, root: str, caller: Caller | None = None, *, timeout: float = 0.0, alone: bool = True) -> str:
    """Start one of the jobs in `jobs.JOBS`, and return its answer if that comes within `timeout` seconds."""
    caller = caller or Caller.of_this_process("vaultmem")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("VAULTMEM_")}
    process = start_module(
        "vaultmem.server.jobs",
        name,
        root,
        caller.to_json(),
        "alone" if alone else "with the added vaults",
        env=inherited | dict(caller.environment),
        stdout=subprocess.PIPE if timeout else subprocess.DEVNULL,
    )
    process.returncode = 0  # nobody will wait for it, which Python would warn about
    with suppress(TimeoutError):
        # One line, since the pipe may stay open: on Windows a virtual environment's launcher holds it to the end.
        return call_with_timeout(timeout, process.stdout.readline).decode().strip() if process.stdout else ""
    return ""


def answer(text: str = "") -> None:
    """In a job: send the process that started it one line, so that it stops waiting. Only the first answer counts."""
    with suppress(OSError):  # it may have given up
        os.write(1, f"{text}\n".encode())
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.close(nowhere)
