"""Run the git program as a child process that can never wait for an answer."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from vaultmem.base.process import without_terminal

READ_ONLY = ("--no-optional-locks", "-c", "core.fsmonitor=false")  # options for a repository that is not ours

# Set inside git's own hooks; they would point the child at another repository.
_FOREIGN = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
_SETTINGS = (
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsync=committed",
    "core.bigFileThreshold=4m",  # git streams a larger file, and looks for no delta, which would hold several in memory
    "fetch.unpackLimit=1",  # unpacking reports no progress, so a long download would be taken for a silent remote
)
_LOCAL_TIMEOUT_SECONDS = 120.0


class Finished(NamedTuple):
    ok: bool
    output: str
    errors: str


def has_git() -> bool:
    return shutil.which("git") is not None


def run_git(root: Path, *arguments: str, timeout: float | None = None, feed: str = "") -> Finished:
    """Run git. Raises TimeoutError once it has printed nothing for `timeout` seconds."""
    with tempfile.TemporaryFile() as output:
        code, errors = _run(root, arguments, output, feed.encode(), timeout)
        output.seek(0)
        return Finished(code == 0, output.read().decode(errors="replace"), errors)


def git_output(
    root: Path,
    *arguments: str,
    feed: bytes = b"",
    success: Collection[int] = (0,),
    timeout: float = _LOCAL_TIMEOUT_SECONDS,
) -> bytes | None:
    """Return the exact output of a git command, or None if it times out, or its exit code is not in `success`."""
    with tempfile.TemporaryFile() as output, suppress(TimeoutError):
        if _run(root, arguments, output, feed, timeout)[0] in success:
            output.seek(0)
            return output.read()
    return None


def git_to_file(root: Path, *arguments: str, output: IO[bytes], timeout: float) -> bool:
    """Whether the command succeeded."""
    with suppress(TimeoutError):
        return _run(root, arguments, output, b"", timeout)[0] == 0
    return False


def _run(
    root: Path, arguments: Sequence[str], output: IO[bytes], feed: bytes, timeout: float | None
) -> tuple[int, str]:
    """Run git, and return its exit code and its standard error."""
    environment = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LC_ALL": "C", "LANGUAGE": "C"}
    if feed:  # git would ask a program for a password that it lacks
        environment["GIT_ASKPASS"] = ""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [shutil.which("git") or "git", *settings, *arguments],
            cwd=root,
            env=environment,
            stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            **without_terminal(),
        )
        try:
            if process.stdin:
                with suppress(OSError), process.stdin:  # git ended before it read everything
                    process.stdin.write(feed)
            printed, since = 0, time.monotonic()
            # `wait` with a timeout polls, and so would notice the end some milliseconds late.
            (waiting := threading.Thread(target=process.wait, daemon=True)).start()
            while not _has_ended(waiting):
                if (size := os.fstat(errors.fileno()).st_size) != printed:
                    printed, since = size, time.monotonic()
                elif timeout and time.monotonic() - since > timeout:
                    raise TimeoutError
        finally:
            _stop(process)
        errors.seek(0)
        return process.returncode, errors.read().decode(errors="replace")


def _has_ended(thread: threading.Thread) -> bool:
    thread.join(0.02)
    return not thread.is_alive()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Terminate git with ssh or any other child, in a way that lets it remove its locks."""
    if process.poll() is None:
        if sys.platform == "win32":
            tree = ["taskkill", "/T", "/F", "/PID", str(process.pid)]
            with suppress(OSError):
                subprocess.run(tree, stdin=subprocess.DEVNULL, capture_output=True, **without_terminal())
        else:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()
