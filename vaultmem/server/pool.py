"""Keep open every vault that a process has used, each with its background work."""

import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.errors import ConfigError, VaultError
from vaultmem.index.scan import Progress
from vaultmem.index.vectors.loading import Models
from vaultmem.server.launcher import start_job
from vaultmem.server.manager import Background, ModelLender
from vaultmem.settings import config
from vaultmem.settings.added import AddedVault
from vaultmem.settings.caller import Caller
from vaultmem.state.vault_state import VaultState
from vaultmem.store.store import Shared, Store
from vaultmem.store.vaults import Vaults, for_vault

if TYPE_CHECKING:
    from vaultmem.store.docs import Docs


class VaultPool:
    def __init__(self, root: Path, *, alone: bool) -> None:
        """Open the vault at `root`. Unless it is used `alone`, the added vaults are opened when they are needed."""
        self.root, self.is_alone = root, alone
        self.user, self.state = config.load_user_config(), VaultState(str(root))
        self._models, self._lock = Models(), threading.RLock()
        self._open: dict[Path, Background] = {}
        self._removed: list[Background] = []  # from the config; a call may still be using one
        self._docs: dict[Path, Docs] = {}
        self._lenders: list[ModelLender] = []
        self._progress: Progress | None = None
        self._fault = self._told_fault = ""
        self._is_serving = self._has_stopped = False
        try:
            self.store(root)
        except (VaultError, OSError):
            if not self.added():  # else each call says why, and the others still answer
                raise

    def refresh(self) -> None:
        """Apply the user's config to all that is open, so that a server needs no restart. A broken one is told of."""
        try:
            self.user, self._fault = config.load_user_config(), ""
        except (ConfigError, OSError) as error:
            self._fault = f"The earlier settings still apply. {error}"
        with self._lock:
            for root, background in list(self._open.items()):
                background.store.configure(self.user)
                if self._is_serving:  # a program may open two vaults as two machines
                    background.store.repository.machine = self.user.machine
                if root != self.root and not self.user.added_at(root):
                    self._removed.append(self._open.pop(root))
                    background.stop_syncing()
            for docs in self._docs.values():
                docs.user = self.user

    def added(self) -> list[AddedVault]:
        self.refresh()
        return [] if self.is_alone or self.user.added_at(self.root) else self.user.vaults

    def store(self, root: Path) -> Store:
        with self._lock:
            if root not in self._open:
                self._open[root] = Background(
                    root, Shared(self.root, self.state, self._models, partial(self._others, root))
                )
                self._open[root].store.index.progress = self._progress
                if self._is_serving:
                    self._open[root].start()
            return self._open[root].store

    def report_progress(self, report: Progress | None) -> None:
        self._progress = report
        for background in self._open.values():
            background.store.index.progress = report

    def _others(self, root: Path) -> list[Store]:
        stores = []
        for other in (self.root, *(vault.root for vault in self.added())):
            with suppress(VaultError, OSError):
                stores += [self.store(other)] if other != root else []
        return stores

    def docs(self, root: Path, caller: Caller) -> "Docs":
        from vaultmem.store.docs import Docs

        def embed_later() -> None:
            start_job("embed", str(self.root), Caller("vaultmem", "", caller.folder, caller.environment), alone=False)

        with self._lock:
            if root not in self._docs:
                self._docs[root] = docs = Docs(root, self.user, self._models, embed_later)
                if self._is_serving:
                    self._lenders.append(ModelLender(str(docs.index.folder.parent), docs.embedder))
            return self._docs[root]

    def start(self, caller: Caller) -> None:
        """Start what a server adds, for the vaults of the caller's project and for each that is opened later."""
        with self._lock:
            if self._is_serving or self._has_stopped:
                return
            self._is_serving = True
            for background in self._open.values():
                background.start()
        threading.Thread(target=self._open_for, args=[caller], name="vaultmem-open", daemon=True).start()

    def _open_for(self, caller: Caller) -> None:
        with suppress(VaultError, OSError):
            vaults = Vaults(self, caller)
            _ = vaults.stores, vaults.docs

    def start_after(self, seconds: float, caller: Caller) -> None:
        timer = threading.Timer(seconds, self.start, [caller])
        timer.daemon = True
        timer.start()

    def take_notices(self) -> list[str]:
        told, self._told_fault = self._told_fault, self._fault
        return [*({self._fault} - {told, ""})] + [
            notice if root == self.root else f"In {one.store.name}: {for_vault(one.store.name, notice)}"
            for root, one in list(self._open.items())
            for notice in one.take_notices()
        ]

    def stop_syncing(self) -> None:
        with self._lock:
            self._is_serving, self._has_stopped = False, True
            for background in self._open.values():
                background.stop_syncing()
            for lender in self._lenders:
                lender.close()

    def close(self) -> None:
        self.stop_syncing()
        for background in (*self._open.values(), *self._removed):
            background.close()
        for docs in self._docs.values():
            docs.close()
        self.state.close()
