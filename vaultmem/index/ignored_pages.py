"""Decide which pages stay out of the index because git ignores them."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from vaultmem.base import appdata
from vaultmem.base.sqlite import Database
from vaultmem.errors import StorageError
from vaultmem.git.ignoring import Ignore
from vaultmem.git.rules import IGNORE_FILE, RuleFiles
from vaultmem.git.worktree import WorkTree
from vaultmem.index.catalog import IGNORED
from vaultmem.index.ignore_state import IgnoreState, checksums, signature_of
from vaultmem.settings import config
from vaultmem.text import names


class IgnoredPages:
    def __init__(self, database: Database, worktree: WorkTree) -> None:
        self._database = database
        self._worktree = worktree
        self._state = IgnoreState(database)

    def among(self, pages: Collection[str]) -> set[str]:
        """Return those of the pages that git ignores, unless the user's config lets them in."""
        matching = Ignore(RuleFiles(self._worktree.repository)).matching(pages)
        if matching and config.load_user_config().recall_include_ignored:
            matching = set()
        tracked = self._tracked(matching)
        self._state.update_tracked(pages, tracked)
        return matching - tracked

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
            files = checksums([appdata.user_config(), *rules.configs, *rules.ignore_files, *earlier, *seen])
            signature, hidden = signature_of(staging), self._hidden()
            self._worktree.repository.reload_settings()
            pages = list(filter(names.is_page, self._database.column("SELECT path FROM files")))
            yield sorted(self.among(pages) ^ hidden)
            self._state.save_files(files)
            self._state.save_staging(staging, signature)
        elif self._state.has_staging_changed() and (matching := (hidden := self._hidden()) | self._state.tracked()):
            signature = signature_of(staging)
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
