"""Keep open every vault that a process has used, each with its background work."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.errors import ConfigError, VaultError
from vaultmem.index.vectors.loading import Models
from vaultmem.server.launcher import start_job
from vaultmem.server.upkeep import RepackTimer
from vaultmem.settings import config
from vaultmem.settings.call import Call
from vaultmem.settings.caller import Caller
from vaultmem.settings.config import UserConfig
from vaultmem.state.vault_state import VaultState
from vaultmem.store.store import OpenVault, StoreEvent
from vaultmem.store.vaults import Vaults, for_vault

if TYPE_CHECKING:
    from vaultmem.server.autosync import AutoSync
    from vaultmem.server.upkeep import Indexer
    from vaultmem.store.docs import Docs


class _Background:
    """One open vault and its background work. Nothing runs until it is written to, or until `start`."""

    def __init__(self, root: Path, user: UserConfig, session_state: VaultState, models: Models) -> None:
        self.vault = OpenVault(root, user, self._on_event, session_state=session_state, models=models)
        self.user = user
        self._repack = RepackTimer(self.vault.repository)
        self._indexer: Indexer | None = None
        self.sync: AutoSync | None = None
        try:
            self.vault.writer.recover_if_crashed()
            self.vault.read_settings()
        except BaseException:
            self.close()
            raise

    def _on_event(self, event: StoreEvent) -> None:
        if event == "needs embedding":
            start_job("embed", self.vault.root)
            return
        self._repack.restart()
        if event == "committed" and (sync := self.sync):
            sync.after_write(self.user.sync_delay)

    def start(self, user: UserConfig) -> None:
        """Start what a server adds: watching and indexing, automatic sync, and loading the model."""
        from vaultmem.server.autosync import AutoSync
        from vaultmem.server.upkeep import Indexer

        self._indexer, self.sync = Indexer(self.vault), AutoSync(self.vault.root)
        threading.Thread(target=self._load_model, args=[user], name="vaultmem-model", daemon=True).start()

    def _load_model(self, user: UserConfig) -> None:
        with suppress(VaultError, OSError):  # the first recall says why
            if embedder := self.vault.embedders.get(user):
                embedder.warm_up()

    def stop_syncing(self) -> None:
        """Writes that are not pushed yet are left to a job."""
        sync, self.sync = self.sync, None
        if sync:
            sync.stop()

    def close(self) -> None:
        self.stop_syncing()
        if self._indexer:
            self._indexer.stop()
        self._repack.close()
        self.vault.close()


class VaultPool:
    def __init__(self, root: Path, user: UserConfig, *, alone: bool) -> None:
        """Open the vault at `root`. Unless it is used `alone`, the added vaults are opened when they are needed."""
        self.root, self.is_alone, self.state = root, alone, VaultState(str(root))
        self._user, self._models, self._lock = user, Models(), threading.RLock()
        self._open: dict[Path, _Background] = {}
        self._removed: list[_Background] = []  # from the config; a call may still be using one
        self._docs: dict[str, Docs] = {}
        self._fault = self._told_fault = ""
        self._is_serving = self._has_stopped = False
        try:
            self.vault(root, user)
        except (VaultError, OSError):
            if not Call(Caller(""), user, root, alone).added:  # else each call says why, and the others still answer
                raise

    def read_user_config(self) -> UserConfig:
        """Return the user's config as it is now, so that a server needs no restart. A broken one is told of."""
        try:
            user, self._fault = config.load_user_config(), ""
        except (ConfigError, OSError) as error:
            user, self._fault = self._user, f"The earlier settings still apply. {error}"
        if user is not self._user:
            self._apply(user)
        return user

    def _apply(self, user: UserConfig) -> None:
        with self._lock:
            self._user = user
            for root, background in list(self._open.items()):
                background.user = user
                background.vault.added = user.added_at(root) or background.vault.added
                if self._is_serving:  # a program may open two vaults as two machines
                    background.vault.repository.machine = user.machine
                if root != self.root and not user.added_at(root):
                    self._removed.append(self._open.pop(root))
                    background.stop_syncing()

    def vault(self, root: Path, user: UserConfig) -> OpenVault:
        if background := self._open.get(root):
            return background.vault
        with self._lock:
            if root not in self._open:
                self._open[root] = _Background(root, user, self.state, self._models)
                if self._is_serving:
                    self._open[root].start(user)
            return self._open[root].vault

    def docs(self, call: Call) -> "Docs":
        from vaultmem.store.docs import Docs

        root, caller = call.project.code_root, Caller("vaultmem", "", call.caller.folder, call.caller.environment)
        with self._lock:
            if root not in self._docs:
                self._docs[root] = Docs(
                    Path(root), self._models, lambda: start_job("embed", self.root, caller, alone=False)
                )
            return self._docs[root]

    def start(self, caller: Caller) -> None:
        """Start what a server adds, for the vaults of the caller's project and for each that is opened later."""
        if self._is_serving:
            return
        with self._lock:
            if self._is_serving or self._has_stopped:
                return
            for background in self._open.values():
                background.start(self._user)
            self._is_serving = True
        threading.Thread(target=self._open_for, args=[caller], name="vaultmem-open", daemon=True).start()

    def _open_for(self, caller: Caller) -> None:
        with suppress(VaultError, OSError):
            vaults = Vaults(self, Call(caller, self._user, self.root, self.is_alone))
            if vaults.stores and vaults.docs and (embedder := vaults.docs.embedder(self._user)):
                embedder.warm_up()

    def start_after(self, seconds: float, caller: Caller) -> None:
        timer = threading.Timer(seconds, self.start, [caller])
        timer.daemon = True
        timer.start()

    def take_notices(self) -> list[str]:
        told, self._told_fault = self._told_fault, self._fault
        notices = [*({self._fault} - {told, ""})]
        for root, background in list(self._open.items()):
            for notice in sync.take_notices() if (sync := background.sync) else ():
                name = self._user.name_of(root)
                notices.append(notice if root == self.root else f"In {name}: {for_vault(name, notice)}")
        return notices

    def stop_syncing(self) -> None:
        with self._lock:
            self._is_serving, self._has_stopped = False, True
            for background in self._open.values():
                background.stop_syncing()

    def close(self) -> None:
        self.stop_syncing()
        for background in (*self._open.values(), *self._removed):
            background.close()
        for docs in self._docs.values():
            docs.close()
        self.state.close()
