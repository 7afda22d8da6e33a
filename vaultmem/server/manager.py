"""The one owner of an open vault's background work: packing, embedding, indexing and automatic sync."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.errors import VaultError
from vaultmem.server.launcher import start_job
from vaultmem.server.repack import RepackTimer
from vaultmem.store.store import Event, Shared, Store

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder
    from vaultmem.server.autosync import AutoSync
    from vaultmem.server.indexer import Indexer
    from vaultmem.server.model_server import ModelServer


class ModelLender:
    """Loads the model in a thread, and then answers the hooks' questions about one vault."""

    def __init__(self, folder: str, load: "Callable[[], Embedder | None]") -> None:
        self._lock, self._is_closed = threading.Lock(), False
        self._server: ModelServer | None = None
        threading.Thread(target=self._load, args=[folder, load], name="vaultmem-model", daemon=True).start()

    def _load(self, folder: str, load: "Callable[[], Embedder | None]") -> None:
        from vaultmem.server.model_server import ModelServer

        with suppress(VaultError, OSError):  # the first recall says why
            if embedder := load():
                with self._lock, suppress(OSError):
                    if not self._is_closed:
                        self._server = ModelServer(folder, lambda text: now.nearest(text) if (now := load()) else None)
                embedder.warm_up()

    def close(self) -> None:
        with self._lock:
            server, self._server, self._is_closed = self._server, None, True
            if server:
                server.close()


class Background:
    def __init__(self, root: Path, shared: Shared) -> None:
        """Open the vault. Nothing runs until it is written to, or until `start`."""
        self.store = Store(root, self._on_event, shared)
        self._repack = RepackTimer(self.store.repository)
        self._starting = threading.RLock()
        self._indexer: Indexer | None = None
        self._sync: AutoSync | None = None
        self._lender: ModelLender | None = None
        self._stopped = False
        try:
            self.store.writer.recover_if_crashed()
            self.store.settings()
        except BaseException:
            self.close()
            raise

    def _on_event(self, event: Event) -> None:
        if event == "needs embedding":
            start_job("embed", str(self.store.root))
            return
        self._repack.restart()
        if event == "committed" and (sync := self._sync):
            sync.after_write()

    def start(self) -> None:
        """Start what a server adds: watching and indexing, automatic sync, and the model for itself and the hooks."""
        from vaultmem.server.autosync import AutoSync
        from vaultmem.server.indexer import Indexer

        with self._starting:
            if self._sync is None and not self._stopped:
                self._indexer, self._sync = Indexer(self.store), AutoSync(self.store.root)
                self._lender = ModelLender(self.store.state.folder, self.store.embedder)

    def take_notices(self) -> list[str]:
        return self._sync.take_notices() if self._sync else []

    def stop_syncing(self) -> None:
        """Stop automatic sync and the hooks' channel for good. Writes that are not pushed yet are left to a job."""
        with self._starting:
            sync, self._sync, self._stopped = self._sync, None, True
            if sync:
                sync.stop()
            if self._lender:
                self._lender.close()

    def close(self) -> None:
        self.stop_syncing()
        if self._indexer:
            self._indexer.stop()
        self._repack.close()
        self.store.close()
