"""One open vault: the parts that every operation works with."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from vaultmem.background.repack import Upkeep
from vaultmem.base import disk
from vaultmem.errors import ConfigError, NotFoundError
from vaultmem.git.commit_guard import Guard
from vaultmem.git.commits import Note
from vaultmem.git.repository import Repository
from vaultmem.git.worktree import WorkTree
from vaultmem.git.writer import Writer
from vaultmem.index.manager import Index
from vaultmem.ops.aids import Aids
from vaultmem.page import secrets
from vaultmem.settings import config, project, project_keys
from vaultmem.settings.config import VaultConfig
from vaultmem.state.usage import Usage
from vaultmem.store.revs import Revs

CALLERS_PROJECT: ContextVar[str] = ContextVar("project", default="")  # of a caller on another machine


class Store:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise NotFoundError(
                f"There is no vault at {root}. Mount its disk, pass --vault PATH, "
                f"or change `vault` in {config.user_config_path()}."
            )
        self.root = root
        self.folder: Path | None = None  # where the caller works, if that is not this process's own folder
        self.user = config.load_user_config()
        self.repository = Repository(root, self.user.machine)
        self.worktree = WorkTree(self.repository)
        self.guard = Guard(self.repository, lambda: config.load_user_config().secrets_allow)
        self.writer = Writer(self.worktree, self.guard)
        self.index = Index(config.cache_folder(root), self.worktree, self.settings)
        self.catalog = self.index.catalog
        self.aids = Aids(self.user, self.index, root)
        self.revs = Revs(config.state_folder(root) / "revs", self.repository, self.index.history)
        self.upkeep = Upkeep(self.repository)
        self.usage = Usage(config.state_folder(root))
        self.episode: Callable[[], str] = str  # the memory layer says here which episode a commit belongs to
        self._settings: tuple[bytes, VaultConfig] | None = None

    def settings(self) -> VaultConfig:
        """Read each time, since a sync or an editor may change it under a running server."""
        data = self.worktree.folder.read(config.VAULT_CONFIG)
        if data is None:
            committed = self.worktree.committed(config.VAULT_CONFIG)
            if committed is None:
                raise NotFoundError(f"{self.root} is not a vault. Run `vaultmem init` on it, or pass --vault PATH.")
            data = self.repository.objects.read(committed.id)
        if self._settings is None or self._settings[0] != data:
            self._settings = data, config.parse_vault_config(data, str(self.root / config.VAULT_CONFIG))
        return self._settings[1]

    def locate_project(self) -> project.Project:
        """Of the working folder."""
        return project.detect(self.working_folder(), self.root, self.user)

    def warnings(self) -> list[str]:
        """A project's broken config stops only what depends on the project."""
        try:
            return self.settings().warnings + self.locate_project().warnings
        except ConfigError as error:
            return [*self.settings().warnings, str(error)]

    def working_folder(self) -> Path:
        try:
            return self.folder or Path.cwd()
        except FileNotFoundError:  # deleted under a running server
            return self.root

    def project_key(self) -> str:
        return self.current_key(CALLERS_PROJECT.get() or self.locate_project().key)

    def current_key(self, key: str) -> str:
        return project_keys.current_key(key, self.settings().projects) if key else ""

    def redact(self, text: str) -> str:
        """A page's text for a reply. A file may hold a credential that was never committed."""
        return secrets.blanked(text, self.guard.allowed()) if secrets.find(text) else text

    @staticmethod
    def printable(path: str) -> str:
        return secrets.masked(disk.printable(path))

    def commit(self, contents: dict[str, tuple[bytes | None, bytes | None]], note: Note) -> str:
        """Inside `writer.run`. The catalog learns of it before the next writer looks a name up."""
        commit = self.writer.commit(contents, replace(note, episode=self.episode()) if note.episode is None else note)
        self.index.if_possible(lambda: self.index.check_files(contents))
        self.upkeep.after_write()
        return commit

    def close(self) -> None:
        self.upkeep.close()
        self.aids.close()
        self.usage.close()
        self.index.close()
        self.repository.close()
