"""Watch a vault and keep its index current, in a process that stays running."""

import logging
import sqlite3
import threading
import time

from vaultmem.errors import VaultError
from vaultmem.index.manager import LAG_SECONDS, MAX_DEFERRED
from vaultmem.index.watcher import watch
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
