"""The text of every rev that was handed out, so that it can serve as the base of a merge.

Git has the committed ones. The others are kept outside the vault, because reading writes nothing there.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, NotFoundError
from vaultmem.git.objects import BLOB, COMMIT
from vaultmem.git.repository import Repository
from vaultmem.index.history import History
from vaultmem.text.encoding import REV_LENGTH, rev_of, text_of


def checked(rev: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{7,40}", cleaned := rev.strip().lower()):
        raise InvalidInputError(f"{rev[:60]!r} is not a rev. Use the {REV_LENGTH} characters that `read` gave.")
    return cleaned[:REV_LENGTH]


class Revs:
    def __init__(self, folder: Path, repository: Repository, history: History) -> None:
        self._folder = folder
        self._repository = repository
        self._history = history

    def keep(self, data: bytes) -> None:
        path = self._folder / rev_of(data)
        with suppress(OSError):  # a full disk must not stop reading
            if not path.exists():
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                disk.write_atomically(path, data)

    def prune(self) -> None:
        """Drop the texts that have been committed since."""
        for path in self._folder.glob("?" * REV_LENGTH):
            if self._history.paths_with_rev(path.name):
                path.unlink(missing_ok=True)

    def drop(self, is_unwanted: Callable[[str], bool]) -> None:
        """Drop the texts that `is_unwanted` picks. A write that is based on one must read its page again."""
        for path in self._folder.glob("?" * REV_LENGTH):
            if is_unwanted(text_of(path.read_bytes())):
                path.unlink(missing_ok=True)

    def text(self, path: str, rev: str) -> bytes:
        """Return the page's content at a rev, or as a commit left it."""
        rev, objects = checked(rev), self._repository.objects
        self._history.catch_up()
        revisions = self._history.of_page(path)
        own = any(revision.rev and revision.rev.startswith(rev) for revision in revisions)
        for kept in () if own else self._folder.glob(f"{rev}*"):
            if rev_of(data := kept.read_bytes()) == kept.name:
                return data
        if not own and (others := self._history.paths_with_rev(rev)):
            raise InvalidInputError(f"Rev {rev} belongs to {others[0]}, not to {path}. Read {path} for its rev.")
        for blob in objects.with_prefix(rev, BLOB):
            return objects.read(blob)
        for commit in objects.with_prefix(rev, COMMIT):
            for name in dict.fromkeys([path, *(revision.path for revision in revisions)]):
                if entry := self._repository.trees.lookup(self._repository.tree_of(commit), name):
                    return objects.read(entry.id)
        raise NotFoundError(
            f"{path} has no rev {rev}. Read the page for its current rev; `history` lists earlier ones."
        )
