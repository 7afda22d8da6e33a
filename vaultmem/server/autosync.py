"""Sync in the background: at start, a short while after the last write, and now and then."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from vaultmem.admin import syncing
from vaultmem.base import disk
from vaultmem.errors import SyncError, VaultError
from vaultmem.index.watcher import watch as watch_folder
from vaultmem.results.pages import SyncResult
from vaultmem.server.launcher import start_job
from vaultmem.server.upkeep import pack_if_due
from vaultmem.settings import config
from vaultmem.store.store import Store, opened_alone
from vaultmem.store.vaults import Vaults
from vaultmem.sync.options import SyncOptions
from vaultmem.sync.remote import Remote

_PULL_SECONDS = 120.0
_LASTING_FAILURES = 2


class AutoSync:
    """A thread that syncs. It opens the vault itself, so that it shares nothing with a tool call but the write lock."""

    def __init__(self, root: Path, on_sync: Callable[[SyncResult | VaultError], None] | None = None) -> None:
        self._root = root
        self._on_sync = on_sync  # given by `sync --watch`, which runs whatever the settings say
        self._delay = config.load_user_config().sync_delay
        self._wake = threading.Condition()
        self._due = time.monotonic()
        self._latest = math.inf
        self._writes = self._pushed_writes = self._failures = 0
        self._stopping = False
        self._news: list[str] = []
        self._reported: set[str] = set()
        self._thread = threading.Thread(target=self._run, name="vaultmem-sync", daemon=True)
        self._thread.start()

    def after_write(self, delay: int) -> None:
        with self._wake:
            self._delay = delay
            self._writes += 1
            # A steady stream of writes must not put the push off for ever.
            self._latest = min(self._latest, time.monotonic() + 12 * self._delay)
            self._due = min(time.monotonic() + self._delay, self._latest)
            self._wake.notify()

    def take_notices(self) -> list[str]:
        """Return what went wrong, each problem once until it has been fixed."""
        with self._wake:
            news, self._news = self._news, []
        return news

    def stop(self, *, finish: bool = True) -> None:
        """Stop the thread. With `finish`, writes that are not pushed yet are left to a job."""
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._thread.join(0.5)
        if finish and self._writes != self._pushed_writes:
            with suppress(VaultError, OSError), opened_alone(self._root) as store:
                if not syncing.why_not_automatic(store):
                    start_job("sync", self._root)

    def _run(self) -> None:
        while True:
            with self._wake:
                while not self._stopping and (wait := self._due - time.monotonic()) > 0:
                    self._wake.wait(wait)
                if self._stopping:
                    return
                writes, self._due, self._latest = self._writes, time.monotonic() + _PULL_SECONDS, math.inf
            outcome = self._sync_once()
            if outcome is not None and self._on_sync:
                self._on_sync(outcome)
            with self._wake:
                self._record(outcome, writes)

    def _sync_once(self) -> SyncResult | VaultError | None:
        try:
            with disk.translate_os_errors(), opened_alone(self._root) as store:
                remote = Remote(store.repository)
                paused = (
                    remote.shared_branch not in (None, remote.local)
                    if self._on_sync
                    else syncing.why_not_automatic(store)
                )
                if paused:
                    return None
                result = syncing.sync(store, SyncOptions(asked=False))
                pack_if_due(store.repository)
                return result
        except VaultError as error:
            return error

    def _record(self, outcome: SyncResult | VaultError | None, writes: int) -> None:
        if isinstance(outcome, VaultError):
            self._failures += 1
            self._due = min(self._due, time.monotonic() + self._delay * 2 ** min(self._failures - 1, 10))
            if self._failures < _LASTING_FAILURES:
                return
            problems = [f"Automatic sync is failing: {outcome}"]
        else:
            self._failures, self._pushed_writes = 0, writes
            problems = outcome.notes if outcome else []
            self._news = [news for news in self._news if news in problems]
            self._reported &= set(problems)
        self._news += [problem for problem in problems if problem not in self._reported]
        self._reported.update(problems)


def watch(vaults: Vaults, on_sync: Callable[[SyncResult | VaultError], None]) -> None:
    """`sync --watch`: sync each vault that has a remote after each pause in its editing, until interrupted."""

    def report(store: Store, outcome: SyncResult | VaultError) -> None:
        if isinstance(outcome, VaultError):
            on_sync(type(outcome)(vaults.note(store, str(outcome))))
        else:
            on_sync(replace(outcome, vaults=[outcome]) if vaults.is_labelled else outcome)

    vaults.widen_outside_projects()
    if not (stores := [store for store in vaults.stores if Remote(store.repository).url]):
        raise SyncError("This vault has no remote. Add one: `vaultmem remote URL`.")
    watched = {watch_folder(store.worktree.folder): AutoSync(store.root, partial(report, store)) for store in stores}
    try:
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(0.25)
                for watcher, auto in watched.items():
                    if watcher.take():
                        auto.after_write(vaults.call.user.sync_delay)
    finally:
        for watcher, auto in watched.items():
            watcher.stop()
            auto.stop(finish=False)
