"""Hand work to a process that outlives the hook. A hook is never cut off in the middle of a write that way."""

import os
import subprocess
import sys

from vaultmem.agents import deadline
from vaultmem.agents.event import Event
from vaultmem.agents.profile import Profile


def errand(name: str, settings: Profile, event: Event | None = None, *, patience: float = 0.0) -> str:
    """What it answers within `patience` seconds. It answers as soon as it would have to wait for anything."""
    context = [event.session[:200].replace("\0", ""), event.client, event.folder] if event else []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "vaultmem.agents.errands", name, settings.root, *map(_native, context)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    process.returncode = 0  # nobody will wait for it, which Python would warn about
    answer = process.stdout
    # One line, since the pipe may stay open: on Windows a virtual environment's launcher holds it until the job ends.
    return (answer and deadline.within(patience, lambda: answer.readline().decode(errors="replace").strip())) or ""


def _native(text: str) -> str:
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))
