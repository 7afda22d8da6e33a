"""Find the transcripts, and tell which are of a project by the folders that they name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from vaultmem.errors import VaultError
from vaultmem.importers.sessions import reading
from vaultmem.settings import project_keys
from vaultmem.settings.caller import Caller
from vaultmem.settings.project import Project

COMPRESSED = ".zst"


def transcripts(source: Path | None = None) -> Iterator[Path]:
    """Yield those at `source`, else those in the clients' own folders."""
    for folder in [source] if source else [folder for reader in reading.READERS for folder in reader.folders()]:
        found = [folder] if folder.is_file() else folder.rglob("*.jsonl*")
        yield from (
            file for file in found if file.is_file() and (file is source or file.suffix in (".jsonl", COMPRESSED))
        )


class Membership:
    def __init__(
        self, detect: Callable[[Caller], Project], here: Project, key: str | None, renames: Mapping[str, str]
    ) -> None:
        """`key` names another project than the one `here`."""
        self._detect, self._renames = detect, renames
        self.key = project_keys.current_key(here.key if key is None else key, renames)
        self._root = here.root if self.key == project_keys.current_key(here.key, renames) else None
        self.others: set[str] = set()  # the other projects that were met
        self.root_of = cache(self._root_of)

    def count(self) -> int:
        """Return how many of the clients' transcripts are the project's."""
        found = 0
        for file in transcripts() if self.key else ():
            with suppress(OSError):
                found += bool((place := reading.place_of(file)) and self.root_of(*place[1:]))
        return found

    def _root_of(self, folder: str, url: str = "") -> str:
        """Return the root of the project's checkout that the folder is in, or "" if it is in none."""
        with suppress(VaultError, OSError, ValueError):
            found = self._detect(Caller("", folder=folder))
            key = project_keys.current_key(project_keys.from_url(url) or found.key, self._renames)
            is_inside = self._root and Path(folder).resolve().is_relative_to(self._root)
            if key == self.key or (is_inside and (found.root == self._root or not found.is_certain)):
                return found.code_root or (str(self._root) if is_inside else folder)
            self.others.add(key)
        return ""
