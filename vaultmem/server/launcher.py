"""Start a job in a process that outlives this one, so that no deadline or exit cuts a commit short."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from vaultmem.base.process import start_module
from vaultmem.base.timeouts import call_with_timeout
from vaultmem.settings.caller import Caller


def start_job(
    name: str, root: Path, caller: Caller | None = None, *arguments: object, timeout: float = 0.0, alone: bool = True
) -> None:
    """Start one of the jobs in `jobs.JOBS`, and wait up to `timeout` seconds for it to call `answer`."""
    caller = caller or Caller.of_this_process("vaultmem")
    with tempfile.TemporaryFile() as order:  # not arguments, which every user can list, since it may hold a prompt
        order.write(json.dumps([str(root), alone, caller._replace(environment={}), arguments]).encode())
        order.seek(0)
        output = subprocess.PIPE if timeout else subprocess.DEVNULL
        process = start_module("vaultmem.server.jobs", name, env=caller.environment or None, stdin=order, stdout=output)
    threading.Thread(target=process.wait, daemon=True).start()  # or a server would collect zombies
    with suppress(TimeoutError):
        if pipe := process.stdout:
            # One line, since the pipe may stay open: on Windows a virtual environment's launcher holds it to the end.
            call_with_timeout(timeout, pipe.readline)


def answer() -> None:
    """In a job: tell the process that started it to stop waiting."""
    with suppress(OSError):  # it may have given up
        os.write(1, b"\n")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.close(nowhere)
