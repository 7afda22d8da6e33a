"""The upkeep of an open vault: keeping its index current in a server, and packing its git objects."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vaultmem.base.locks import exclusive
from vaultmem.errors import VaultError
from vaultmem.git import packing
from vaultmem.git.repository import Repository
from vaultmem.index.manager import LAG_SECONDS, MAX_DEFERRED
from vaultmem.index.watcher import watch
from vaultmem.server.launcher import start_job
from vaultmem.store.store import OpenVault

_TICK_SECONDS = 0.25
_RETRY_SECONDS = 60.0
# A watcher hears nothing from a network drive, so the disk is also scanned, for about a thousandth of the time.
_SCAN_SHARE, _MIN_SCAN_PAUSE, _MAX_SCAN_PAUSE = 0.001, 2.0, 60.0


class _StoppedError(Exception):
    """The process is closing."""


class Indexer:
    def __init__(self, vault: OpenVault) -> None:
        self._vault, self._index = vault, vault.index
        self._queued: list[str] | None = None  # at the last tick
        self._ticks = 0  # since the queue was empty
        self._next_scan = time.monotonic() + _MIN_SCAN_PAUSE
        self._stopping = threading.Event()
        self._index.watcher = self._watcher = watch(vault.worktree.folder)
        self._thread = threading.Thread(target=self._run, name="vaultmem-index", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(5)
        self._watcher.stop()
        self._index.watcher = None

    def _check_stopping(self, *_: object) -> None:
        if self._stopping.is_set():
            raise _StoppedError

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                self._index.retry_after_rebuild(self._tick)
            except _StoppedError:
                return
            except (VaultError, OSError, sqlite3.Error) as error:
                logging.getLogger("vaultmem").warning("Indexing in the background failed: %s", error)
                self._stopping.wait(_RETRY_SECONDS)

    def _tick(self) -> None:
        """Index the queue once it has stopped changing, so as not to slow a burst of writes."""
        ignore, start = self._vault.read_settings().ignore, time.monotonic()
        if start > self._next_scan:
            self._index.check_disk(ignore, "always", self._check_stopping)
            pause = (time.monotonic() - start) / _SCAN_SHARE
            self._next_scan = start + min(max(pause, _MIN_SCAN_PAUSE), _MAX_SCAN_PAUSE)
        elif self._watcher.live or self._queued is None:
            self._index.check_disk(ignore, "unless watched", self._check_stopping)
        before, self._queued = self._queued, self._index.catalog.pending(MAX_DEFERRED)
        self._ticks = self._ticks + 1 if self._queued else 0
        is_due = (
            self._queued == before or len(self._queued) == MAX_DEFERRED or self._ticks * _TICK_SECONDS > LAG_SECONDS
        )
        if before is None or (self._queued and is_due):
            self._index.update(ignore, "never", self._check_stopping)
            self._ticks = 0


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
