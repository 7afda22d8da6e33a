"""Collect the paths that change in a vault, for a process that stays running."""

import logging
import os
import sys
import threading
from abc import ABC, abstractmethod
from contextlib import suppress

from vaultmem.base.disk import Folder
from vaultmem.index.scan import is_ignore_file, is_visible


class Watcher(ABC):
    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._changed: set[str] = set()
        self.live = False  # whether changes are being seen; if not, the disk has to be scanned

    def take(self) -> set[str]:
        """Return the files and folders that have changed since the last time. An empty path is the whole vault."""
        with self._lock:
            self._collect()
            changed, self._changed = self._changed, set()
        return {path for path in changed if is_visible(path) or is_ignore_file(path)}

    @abstractmethod
    def _collect(self) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    def _give_up(self, error: Exception) -> None:
        self.live = False
        logging.getLogger("vaultmem").warning("Cannot watch the vault, so each call scans it: %s", error)


def watch(folder: Folder) -> Watcher:
    return _Inotify(folder) if sys.platform == "linux" else _Watchfiles(folder)


class _Inotify(Watcher):
    """Reads the kernel's queue when it is asked, so it knows of every save at once, and needs no thread."""

    def __init__(self, folder: Folder) -> None:
        from inotify_simple import INotify, flags

        super().__init__(folder)
        self._flags, self._watches = flags, dict[int, str]()
        self._mask = flags.CREATE | flags.DELETE | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
        self._queue: INotify | None = None
        try:
            self._queue = INotify()
            self._add(os.fspath(folder.root))
            self.live = True
        except OSError as error:
            self._give_up(error)

    def _add(self, top: str) -> None:
        """Watch a folder and those in it. One that has moved keeps its watch, under the new path."""
        waiting = [top]
        while waiting and self._queue:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                folder = waiting.pop()
                self._watches[self._queue.add_watch(folder, self._mask)] = folder
                with os.scandir(folder) as entries:
                    waiting += [one.path for one in entries if one.is_dir(follow_symlinks=False) and one.name[0] != "."]

    def _collect(self) -> None:
        flags, root = self._flags, os.fspath(self._folder.root)
        try:
            for event in self._queue.read(timeout=0) if self._queue and self.live else ():
                folder = self._watches.get(event.wd, root)
                if event.mask & flags.Q_OVERFLOW:
                    self._changed.add("")
                    self._add(root)
                elif event.name:
                    self._changed.add(self._folder.relative(path := os.path.join(folder, event.name)))
                    if event.mask & flags.ISDIR and event.name[0] != ".":
                        self._add(path)
                elif event.mask & (flags.IGNORED | flags.MOVE_SELF) and folder == root:
                    raise FileNotFoundError("its folder was moved or replaced")
        except OSError as error:
            self._give_up(error)

    def stop(self) -> None:
        with self._lock:
            self.live = False
            if self._queue:
                self._queue.close()


class _Watchfiles(Watcher):
    """For the other systems. It learns of a save some hundredths of a second later."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="vaultmem-watch", daemon=True)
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
                with self._lock:
                    self._changed.update(self._folder.relative(path) for _, path in changes if not path.startswith(git))
                self.live = True
        except (OSError, RuntimeError) as error:
            self._give_up(error)
        finally:
            self.live = False

    def _collect(self) -> None:
        pass

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(2)
