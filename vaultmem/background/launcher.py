"""Hand work to a process that outlives the hook. A hook is never cut off in the middle of a write that way."""

import os
import subprocess
import sys

from vaultmem.base import timeouts
from vaultmem.hooks.event import Event
from vaultmem.settings.cache import Profile


def errand(name: str, settings: Profile, event: Event | None = None, *, timeout: float = 0.0) -> str:
    """What it answers within `timeout` seconds. It answers as soon as it would have to wait for anything."""
    context = [event.session[:200].replace("\0", ""), event.client, event.folder] if event else []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "vaultmem.background.jobs", name, settings.root, *map(_native, context)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    process.returncode = 0  # nobody will wait for it, which Python would warn about
    answer = process.stdout
    # One line, since the pipe may stay open: on Windows a virtual environment's launcher holds it until the job ends.
    return (answer and timeouts.within(timeout, lambda: answer.readline().decode(errors="replace").strip())) or ""


def _native(text: str) -> str:
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))
