"""Which vault a result is from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class InVault:
    vault: str = ""  # its name
    address: str = ""  # the page for other calls: VAULT:PATH where several vaults are in play, else its path

    @property
    def place(self) -> str:
        """The page as a reply names it."""
        return self.address or getattr(self, "path", "") or ""
