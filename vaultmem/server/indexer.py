"""Watch a vault and keep its index current, in a process that stays running."""

import logging
import sqlite3
import threading
from functools import partial

from vaultmem.errors import VaultError
from vaultmem.index.manager import LAG_SECONDS, MAX_DEFERRED, Scan
from vaultmem.index.watcher import Watcher
from vaultmem.store.store import Store

_TICK_SECONDS = 0.25
_RETRY_SECONDS = 60.0


class _StoppedError(Exception):
    """The process is closing."""


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store, self._index = store, store.index
        self._ticks = 0  # since the queue was empty
        self._stopping = threading.Event()
        self._index.watcher = self._watcher = Watcher(store.worktree.folder)
        self._index.progress = self._check_stopping
        self._thread = threading.Thread(target=self._run, name="vaultmem-index", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.stop()
        self._thread.join(5)
        self._index.watcher = self._index.progress = None

    def _check_stopping(self, *_: object) -> None:
        if self._stopping.is_set() and threading.current_thread() is self._thread:
            raise _StoppedError

    def _run(self) -> None:
        queued: list[str] | None = None
        while not self._stopping.wait(_TICK_SECONDS):
            scan: Scan = "unless watched" if queued is None or self._watcher.has_changes() else "never"
            try:
                queued = self._store.read(partial(self._index_if_quiet, queued), scan, upto="catalog")
            except _StoppedError:
                return
            except (VaultError, OSError, sqlite3.Error) as error:
                logging.getLogger("vaultmem").warning("Indexing in the background failed: %s", error)
                self._stopping.wait(_RETRY_SECONDS)

    def _index_if_quiet(self, before: list[str] | None) -> list[str]:
        """Index the queue once it has stopped changing, so as not to slow a burst of writes. Returns the queue."""
        queued = self._index.catalog.pending(MAX_DEFERRED)
        self._ticks = self._ticks + 1 if queued else 0
        is_due = queued == before or len(queued) == MAX_DEFERRED or self._ticks * _TICK_SECONDS > LAG_SECONDS
        if before is None or (queued and is_due):
            self._index.update()
            self._ticks = 0
        return queued
