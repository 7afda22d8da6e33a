"""Start the job that packs git objects when the writing pauses."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vaultmem.base.locks import exclusive
from vaultmem.git import packing
from vaultmem.git.repository import Repository
from vaultmem.server.launcher import start_job

_PAUSE_SECONDS = 1.0
_MAX_LOOSE_BYTES = 128 * 1024 * 1024  # a burst that never pauses is packed anyway


class RepackTimer:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._timer: threading.Timer | None = None
        self._last_write = 0.0

    def restart(self) -> None:
        self._last_write = time.monotonic()
        if self._repository.objects.loose_bytes > _MAX_LOOSE_BYTES:
            self._start(0, pack_if_due, self._repository, False)
        elif not self._timer:
            self._start(_PAUSE_SECONDS, self._after_pause)

    def _start(self, seconds: float, work: Callable[..., None], *arguments: object) -> None:
        timer = threading.Timer(seconds, work, arguments)
        with suppress(RuntimeError):  # no memory is left for a thread, and packing can wait
            timer.start()
            self._timer = timer if seconds else self._timer

    def _after_pause(self) -> None:
        self._timer = None
        if (left := self._last_write + _PAUSE_SECONDS - time.monotonic()) > 0:
            self._start(max(left, 0.1), self._after_pause)
        else:
            pack_if_due(self._repository)

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
            self._timer = None
            pack_if_due(self._repository)


def pack_if_due(repository: Repository, queue: bool = True) -> None:
    """Start the job. With `queue`, also behind one that is running, since that began before the last writes."""
    repository.objects.loose_bytes = 0
    with suppress(OSError):
        if packing.is_due(repository):
            with exclusive(repository.own_folder / "pack.lock", "packing", wait=False) as idle:
                if idle or queue:
                    start_job("pack", repository.root)
