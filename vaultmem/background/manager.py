"""What a process that stays running adds to a vault: a watcher, background indexing and automatic sync."""

import threading
from typing import TYPE_CHECKING

from vaultmem.errors import ConfigError
from vaultmem.ops import status
from vaultmem.results.pages import MapResult
from vaultmem.store.store import Store

if TYPE_CHECKING:
    from vaultmem.background.autosync import AutoSync


class Background:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._starting = threading.RLock()
        self._sync: AutoSync | None = None
        self._stopped = False

    def known_map(self) -> MapResult | None:
        """None if the vault has never been indexed. It indexes nothing, so a handshake can wait for it."""
        store = self._store
        return store.index.if_possible(lambda: status.map_as_indexed(store) if store.catalog.is_built() else None)

    def capture_mode(self) -> str:
        """The most careful one if the settings cannot be read. The first call that needs them says why."""
        try:
            return self._store.locate_project().auto_capture
        except (ConfigError, OSError):
            return "off"

    def start(self) -> None:
        from vaultmem.background.autosync import AutoSync

        with self._starting:
            if self._sync is None and not self._stopped:
                self._store.index.follow()
                self._sync = AutoSync(self._store.root)
                self._store.aids.warm_up()

    def after_write(self) -> None:
        if self._sync:
            self._sync.after_write()

    def take_news(self) -> list[str]:
        return self._sync.take_news() if self._sync else []

    def stop(self) -> None:
        with self._starting:
            sync, self._sync, self._stopped = self._sync, None, True
            if sync:
                sync.stop()
