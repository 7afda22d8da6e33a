"""Start the packer, in a process of its own, when the writing pauses."""

import threading
from contextlib import suppress

from vaultmem.base.locks import exclusive
from vaultmem.git import packing
from vaultmem.git.program import start_detached
from vaultmem.git.repository import Repository

_PAUSE_SECONDS = 1.0
_MOST_LOOSE_BYTES = 128 * 1024 * 1024  # a burst that never pauses is packed anyway


class Upkeep:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._timer: threading.Timer | None = None

    def after_write(self) -> None:
        if self._timer:
            self._timer.cancel()
        urgent = self._repository.objects.loose_bytes > _MOST_LOOSE_BYTES
        self._timer = threading.Timer(0 if urgent else _PAUSE_SECONDS, self._pack_if_due, kwargs={"queue": not urgent})
        with suppress(RuntimeError):  # no memory is left for a thread, and packing can wait
            self._timer.start()

    def close(self) -> None:
        if self._timer and self._timer.is_alive():
            self._timer.cancel()
            self._pack_if_due(queue=True)

    def _pack_if_due(self, *, queue: bool) -> None:
        """With `queue`, also behind a packer that is running: it began before the last writes."""
        self._repository.objects.loose_bytes = 0
        with suppress(OSError):
            if packing.is_due(self._repository):
                with exclusive(self._repository.own_folder / "pack.lock", "packing", wait=False) as idle:
                    if idle or queue:
                        start_detached(packing.__name__, str(self._repository.root))
