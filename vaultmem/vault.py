"""`Vault`: the public operations, for the process that calls them."""

from typing import Self

from vaultmem.api.public import PathLike, PublicApi, clone_vault, init_vault, open_vault
from vaultmem.base.appdata import checksum
from vaultmem.settings.caller import PROGRAM, Caller


class Vault(PublicApi):
    """A vault on this machine. Safe to share between threads; any number of processes may open the same one."""

    def __init__(self, path: PathLike | None = None, *, agent: str = "python") -> None:
        """Open the vault at `path`, else at `VAULTMEM_VAULT`, else the default one. Commits name `agent`.

        The default one comes with the added vaults that apply in the working folder, unless `path` is given.
        """
        self._agent, self._pool = agent, open_vault(path)

    @classmethod
    def init(cls, path: PathLike, *, agent: str = "python") -> Self:
        """Make a vault in a new folder, or adopt an existing one without changing any of its files."""
        return cls(init_vault(path), agent=agent)

    @classmethod
    def clone(cls, url: PathLike, path: PathLike | None = None, *, agent: str = "python") -> Self:
        """Copy a vault from a git remote into `path`, or into a folder named after the remote."""
        return cls(clone_vault(url, path), agent=agent)

    @property
    def _caller(self) -> Caller:
        return Caller.of_this_process(
            self._agent, PROGRAM + checksum(self._agent)
        )  # programs of one name share episodes
