"""Collect the paths that change in a vault, for a process that stays running."""

import logging
import os
import threading

from vaultmem.base.disk import Folder
from vaultmem.index.scan import is_ignore_file, is_visible


class Watcher:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="vaultmem-watch", daemon=True)
        self.live = False  # whether changes are being seen; if not, the disk has to be scanned
        self._thread.start()

    def _watch(self) -> None:
        import watchfiles

        git = os.path.join(self._folder.root, ".git", "")  # each commit makes dozens of events there
        try:
            for changes in watchfiles.watch(
                self._folder.root,
                watch_filter=None,
                debounce=40,
                step=20,
                stop_event=self._stop,
                rust_timeout=200,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                paths = {self._folder.relative(path) for _, path in changes if not path.startswith(git)}
                with self._lock:
                    self._changed.update(path for path in paths if is_visible(path) or is_ignore_file(path))
                self.live = True
        except (OSError, RuntimeError) as error:
            logging.getLogger("vaultmem").warning("Cannot watch the vault, so each call scans it: %s", error)
        finally:
            self.live = False

    def has_changes(self) -> bool:
        return bool(self._changed)

    def take(self) -> set[str]:
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(2)
