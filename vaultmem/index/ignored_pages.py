"""Decide which pages stay out of the index because git ignores them."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from vaultmem.base import appdata
from vaultmem.base.sqlite import Database
from vaultmem.errors import StorageError
from vaultmem.git.ignoring import Ignore
from vaultmem.git.rules import IGNORE_FILE, RuleFiles
from vaultmem.git.worktree import WorkTree
from vaultmem.index.catalog import IGNORED
from vaultmem.settings import config
from vaultmem.text import names

_FILES, _STAGING, _TRACKED = "ignore files", "git index", "ignored but tracked"


class IgnoredPages:
    def __init__(self, database: Database, worktree: WorkTree) -> None:
        self._database = database
        self._worktree = worktree
        self._state = IgnoreState(database)

    def among(self, pages: Collection[str]) -> set[str]:
        """Return those of the pages that git ignores, unless the user's config lets them in."""
        tracked = self._tracked(matching := self._matching(pages))
        self._state.update_tracked(pages, tracked)
        return matching - tracked

    def includes(self, page: str) -> bool:
        """Like `among`, but the catalog need not follow the answer."""
        return bool((matching := self._matching([page])) - self._tracked(matching))

    def _matching(self, pages: Collection[str]) -> set[str]:
        matching = Ignore(RuleFiles(self._worktree.repository)).matching(pages)
        return set() if matching and config.load_user_config().recall_include_ignored else matching

    @contextmanager
    def pending_changes(self, ignore_files: Collection[str]) -> Iterator[list[str]]:
        """Yields the pages to hide or to let in again. The rules count as applied once the block has ended.

        `ignore_files` are .gitignore files that were seen in the vault, and may be new.
        """
        seen = [os.fsdecode(self._worktree.folder.native(path)) for path in (IGNORE_FILE, *ignore_files)]
        staging = str(self._worktree.staging.path)
        known = self._state.files()
        if self._state.have_files_changed() or any(file not in known and os.path.exists(file) for file in seen):
            rules = RuleFiles(self._worktree.repository)
            earlier = filter(os.path.exists, known)
            files = _checksums([appdata.user_config(), *rules.configs, *rules.ignore_files, *earlier, *seen])
            signature, hidden = _signature_of(staging), self._hidden()
            self._worktree.repository.reload_settings()
            pages = list(filter(names.is_page, self._database.column("SELECT path FROM files")))
            yield sorted(self.among(pages) ^ hidden)
            self._state.save_files(files)
            self._state.save_staging(staging, signature)
        elif self._state.has_staging_changed() and (matching := (hidden := self._hidden()) | self._state.tracked()):
            signature = _signature_of(staging)
            yield sorted((matching - self._tracked(matching)) ^ hidden)
            self._state.save_staging(staging, signature)
        else:
            yield []

    def _hidden(self) -> set[str]:
        return set(self._database.column(f"SELECT path FROM files WHERE {IGNORED}"))

    def _tracked(self, paths: set[str]) -> set[str]:
        if not paths:
            return set()
        try:
            return set(filter(self._worktree.read_staging().has, paths))
        except StorageError:  # as in the middle of a merge, which must not stop a search
            return set(filter(self._worktree.committed, paths))


# Which ignore rules the catalog was built under.


class IgnoreState:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self) -> dict[str, str]:
        """Return the checksum of each file that decides what is ignored. Empty if the rules were never applied."""
        return dict(json.loads(self._database.meta(_FILES) or "{}"))

    def have_files_changed(self) -> bool:
        known = self.files()
        return not known or _checksums(known) != known

    def is_new(self, ignore_file: str) -> bool:
        return os.path.exists(ignore_file) and ignore_file not in self.files()

    def save_files(self, files: dict[str, str]) -> None:
        self._database.set_meta(_FILES, json.dumps(files))

    def tracked(self) -> set[str]:
        """Return the pages that match an ignore rule, and are indexed only because git tracks them."""
        return set(json.loads(self._database.meta(_TRACKED) or "[]"))

    def update_tracked(self, checked: Iterable[str], tracked: set[str]) -> None:
        before = self.tracked()
        if before.difference(checked) | tracked != before:
            with self._database.transaction():
                self._database.set_meta(_TRACKED, json.dumps(sorted(self.tracked().difference(checked) | tracked)))

    def has_staging_changed(self) -> bool:
        """Whether git's index was written since it was last consulted."""
        path, signature = json.loads(self._database.meta(_STAGING) or '["", null]')
        return bool(signature != _signature_of(path))

    def save_staging(self, path: str, signature: str) -> None:
        self._database.set_meta(_STAGING, json.dumps([path, signature]))


def _checksums(files: Iterable[str]) -> dict[str, str]:
    return {file: appdata.checksum(appdata.load(file)) for file in files}


def _signature_of(path: str) -> str:
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns} {info.st_size} {info.st_ino}"
