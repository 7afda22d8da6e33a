"""Run an operation in another process that kills itself just before its Nth change to the disk."""

import multiprocessing
import os
import signal
import sys

from vaultmem import Vault

_CHANGES = {"os.rename", "os.remove", "os.link", "os.rmdir", "subprocess.Popen"}
# Imported once, and not by every child.
_PRELOADED = (
    *("filelock", "tantivy", "yaml", "concurrent.futures.thread"),
    *("vaultmem.server.jobs", "vaultmem.index.parse", "vaultmem.merge.pages", "vaultmem.pages.moving"),
)


def kill_at(step, folder):
    steps = iter(range(10**6))

    def hook(event, arguments):
        if event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            inside = event == "subprocess.Popen" or str(folder) in str(arguments[0])
            if inside and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def _child(environment, folder, path, within, step, operation, arguments):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Vault(path) as vault:
        kill_at(step, within or path)
        getattr(vault, operation)(**arguments)


def crash(path, step, operation, *, within=None, **arguments):
    """Kill the operation at its `step`th change `within` a folder. Returns False if it has fewer, and so finished."""
    if sys.platform == "win32":
        import pytest

        pytest.skip("needs forkserver and SIGKILL")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.crashing", *_PRELOADED])
    process = context.Process(
        target=_child, args=(dict(os.environ), os.getcwd(), path, within, step, operation, arguments)
    )
    process.start()
    process.join(120)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0
