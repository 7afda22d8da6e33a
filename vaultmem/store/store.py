"""One open vault: its parts, the one way to read it, and the one way to commit to it."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from vaultmem.base import disk
from vaultmem.base.locks import taking_turns
from vaultmem.errors import ConfigError, InvalidInputError, NotFoundError, VaultError
from vaultmem.git.commit_guard import Guard
from vaultmem.git.repository import Repository
from vaultmem.git.worktree import WorkTree
from vaultmem.git.writer import Writer
from vaultmem.index.history import History
from vaultmem.index.manager import Index, Scan
from vaultmem.index.scan import is_visible
from vaultmem.index.vectors.loading import EmbedderSlot, Models
from vaultmem.settings import config, project, project_keys
from vaultmem.settings.caller import Caller
from vaultmem.settings.config import VaultConfig
from vaultmem.state.vault_state import VaultState
from vaultmem.store.revs import Revs
from vaultmem.text import fact_ids, secrets
from vaultmem.text.types import FOLDERS, SCRATCHPAD

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder
    from vaultmem.recall.reranker import Reranker
    from vaultmem.store.transaction import Transaction

T = TypeVar("T")
Depth = Literal["catalog", "history", "full text"]  # each includes those before it; pages are dated by the history
Event = Literal["committed", "synced", "needs embedding"]

_READ_FIRST = tuple(f"{FOLDERS[name]}/" for name in ("journal", "episode", "entity", "decision", "loop", "pipeline"))


class _OutOfTimeError(Exception):
    pass


class Shared(NamedTuple):
    """What the vaults of one process have in common."""

    root: Path  # of the default vault
    state: VaultState  # that vault's
    models: Models
    others: "Callable[[], list[Store]]"


class Store:
    def __init__(
        self, root: Path, notify: Callable[[Event], None] = lambda _: None, shared: Shared | None = None
    ) -> None:
        """`notify` is told of whatever may call for background work."""
        self.root, self.notify = root, notify
        self.user = config.load_user_config()
        self.added = self.user.added_at(root)
        if not root.is_dir():
            way_out = f"pass --vault PATH, or change `vault` in {config.user_config_path()}"
            raise NotFoundError(
                f"There is no vault at {root}. Mount its disk, "
                + (f"or run `vaultmem vaults remove {self.name}`." if self.added else f"{way_out}.")
            )
        self.repository = Repository(root, self.user.machine)
        self.worktree = WorkTree(self.repository)
        self.guard = Guard(self.repository, lambda: config.load_user_config().secrets_allow)
        self.writer = Writer(self.worktree, self.guard)
        self.index = Index(config.cache_folder(root), self.worktree, self.settings)
        self.catalog = self.index.catalog
        self.revs = Revs(config.state_folder(root) / "revs", self.repository, self.index.history)
        self.state = shared.state if shared and shared.root == root else VaultState(str(root))
        # A person has one inbox, and a session one episode and one log, whichever vault is written to.
        _, self.session_state, self._models, self.others = shared or Shared(root, self.state, Models(), list)
        self.reported: set[str] = set()  # the optional stages of recall whose failure the caller was told of
        self._embedder = EmbedderSlot(self.index, self._models, lambda: self.notify("needs embedding"))
        self._settings: tuple[bytes, VaultConfig] | None = None

    def configure(self, user: config.UserConfig) -> None:
        """Apply the user's config as it is now. A vault that was shared is never taken for a personal one."""
        if user is not self.user:
            self.user, self.added = user, user.added_at(self.root) or self.added
            vars(self).pop("reranker", None)

    @property
    def name(self) -> str:
        return self.added.name if self.added else self.user.name_of(self.root)

    @property
    def is_shared(self) -> bool:
        """Whether other people read it: it is an added vault, or in review mode."""
        return bool(self.added) or self.settings().review

    @property
    def is_read_only(self) -> bool:
        return bool(self.added and self.added.read_only)

    def read(
        self,
        work: Callable[[], T],
        scan: Scan = "unless watched",
        *,
        upto: Depth = "history",
        reader: Caller | None = None,
    ) -> T:
        """Call `work` with the index up to date, and again after a rebuild if the index is damaged.

        A `reader` does not wait for the full text of what other callers of a busy server have just written.
        """

        def attempt() -> T:
            self._refresh(scan, upto, reader)
            return work()

        return self.index.retry_after_rebuild(attempt)

    def _refresh(self, scan: Scan, upto: Depth, reader: Caller | None) -> None:
        if upto == "full text":
            self.index.update(scan, reader and reader.identity)
            return
        self.index.check_disk(scan)
        if upto == "history":
            self.history()

    def read_within(self, seconds: float, work: Callable[[], T]) -> T:
        """Like `read`, but stop updating the catalog after that long. Memories are read before other pages."""
        end, progress = time.monotonic() + seconds, self.index.progress

        def check_time(_: str, done: int, total: int) -> None:
            if done < total and time.monotonic() > end:
                raise _OutOfTimeError

        def attempt() -> T:
            if not self.catalog.is_built():
                newest = [
                    path for path, _ in sorted(self.worktree.folder.walk(is_visible), key=lambda f: -f[1].st_mtime)
                ]
                first = [path for start in _READ_FIRST for path in [p for p in newest if p.startswith(start)][:100]]
                self.index.check_files([*first, *(path for path in newest if path.endswith(SCRATCHPAD))])
            self.index.progress = check_time
            try:
                with suppress(_OutOfTimeError):
                    self.index.check_disk()
                    self.history()
            finally:
                self.index.progress = progress
            return work()

        return self.index.retry_after_rebuild(attempt)

    def try_read(self, work: Callable[[], T]) -> T | None:
        """Call `work` on the catalog as it is, or return None if that fails. For what a reply can do without."""
        with suppress(VaultError, OSError):
            return self.read(work, "never", upto="catalog")
        return None

    def write(self, caller: Caller, work: "Callable[[Transaction], T]", scan: Scan = "unless watched") -> T:
        """Call `work` under the write lock with the catalog up to date, and again if a file changes under it.

        If its result has `hints`, those that arise after the commit are added there.
        """
        from vaultmem.store import agent_guard  # these load the parsers, which a search does without
        from vaultmem.store.transaction import Transaction

        if self.is_read_only:
            raise InvalidInputError(
                f"The vault {self.name} is read-only on this machine, so nothing was changed. "
                "Write to another, or add it again without --read-only."
            )

        def locked() -> tuple[T, Transaction]:
            # Files may have changed while it waited for the lock, and a retry may find the catalog discarded.
            if scan == "always" or not self.catalog.is_built():
                self.index.check_disk("always")
            with taking_turns(queued=False):  # it has queued for the lock
                return work(transaction := Transaction(self, caller)), transaction

        self.index.retry_after_rebuild(lambda: self.index.check_disk(scan))  # the slow part, so before the lock
        try:
            result, transaction = self.writer.run(lambda: self.index.retry_after_rebuild(locked))
        except agent_guard.ProtectedError as error:
            raise agent_guard.hold(caller, error) from None
        for step in () if transaction.is_deferred else transaction.afterwards:
            getattr(result, "hints", []).extend(step())
        return result

    def history(self) -> History:
        """Return the history cache, up to date."""
        self.index.history.catch_up(self.index.progress)
        return self.index.history

    def embedder(self) -> "Embedder | None":
        """Return None if the model is off. Raises if `semantic` is set and the extra is not installed."""
        return self._embedder.get(self.user)

    @cached_property
    def reranker(self) -> "Reranker | None":
        if not self.user.reranker_url:
            return None
        from vaultmem.recall.reranker import Reranker

        return Reranker(self.user.reranker_url, self.user.reranker_model, self.user.reranker_timeout)

    def settings(self) -> VaultConfig:
        """Return the vault's config. It is read each time, since a sync or an editor may change it under a server."""
        data = self.worktree.folder.read(config.VAULT_CONFIG)
        if data is None:
            committed = self.worktree.committed(config.VAULT_CONFIG)
            if committed is None:
                raise NotFoundError(f"{self.root} is not a vault. Run `vaultmem init` on it, or pass --vault PATH.")
            data = self.repository.objects.read(committed.id)
        if self._settings is None or self._settings[0] != data:
            self._settings = data, config.parse_vault_config(data, str(self.root / config.VAULT_CONFIG))
        return self._settings[1]

    def project_of(self, caller: Caller) -> project.Project:
        return project.detect(caller, self.root, self.user)

    def is_for(self, caller: Caller) -> bool:
        """False for a team's vault outside the team's projects, of whose names and code it must learn nothing."""
        own = self.added
        return not (own and own.projects) or own.is_for(project.own_key(caller, self.root, self.user))

    def project_key(self, caller: Caller) -> str:
        return self.current_key(self.project_of(caller).key)

    def current_key(self, key: str) -> str:
        """Return a project's key after the renames in the vault's config."""
        return project_keys.current_key(key, self.settings().projects) if key else ""

    def fact_key(self, words: str, project: str) -> tuple[str, str]:
        """Return what two facts have in common if they are the same."""
        return fact_ids.normal(words), self.current_key(project)

    def warnings(self, caller: Caller) -> list[str]:
        """List what is wrong in the settings. A project's broken config stops only what depends on the project."""
        try:
            return self.settings().warnings + self.project_of(caller).warnings
        except ConfigError as error:
            return [*self.settings().warnings, str(error)]

    def redact(self, text: str) -> str:
        """Return the text with credentials blanked, except those that the user has allowed."""
        return secrets.blanked(text, self.guard.allowed()) if secrets.find(text) else text

    @staticmethod
    def printable(path: str) -> str:
        return secrets.masked(disk.printable(path))

    def close(self) -> None:
        self._embedder.close()
        self.state.close()
        self.index.close()
        self.repository.close()
