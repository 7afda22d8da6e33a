"""Start the job that packs git objects when the writing pauses."""

import threading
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

    def restart(self) -> None:
        if self._timer:
            self._timer.cancel()
        urgent = self._repository.objects.loose_bytes > _MAX_LOOSE_BYTES
        self._timer = threading.Timer(0 if urgent else _PAUSE_SECONDS, pack_if_due, [self._repository, not urgent])
        with suppress(RuntimeError):  # no memory is left for a thread, and packing can wait
            self._timer.start()

    def close(self) -> None:
        if self._timer and self._timer.is_alive():
            self._timer.cancel()
            pack_if_due(self._repository)


def pack_if_due(repository: Repository, queue: bool = True) -> None:
    """Start the job. With `queue`, also behind one that is running, since that began before the last writes."""
    repository.objects.loose_bytes = 0
    with suppress(OSError):
        if packing.is_due(repository):
            with exclusive(repository.own_folder / "pack.lock", "packing", wait=False) as idle:
                if idle or queue:
                    start_job("pack", repository.root)
