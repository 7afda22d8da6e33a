"""Tell quickly whether the index is behind the files. For the prompt hook, so it loads no git or YAML library."""

import os
import sqlite3
import sys
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.base.sqlite import Database
from vaultmem.index.ignore_state import IgnoreState
from vaultmem.index.schema import DOCS_CHECKSUM

_MAX_FILES_CHECKED = 300


class Freshness:
    def __init__(self, root: str, index_folder: str, database: Database) -> None:
        self._root, self._folder, self._database = os.fsencode(root), index_folder, database
        self._rules = IgnoreState(database)
        self._rules_checked: dict[str, bool] = {}

    def is_behind(self) -> bool:
        """Whether the index needs an update. A large vault's files are left to the watcher and the session's start."""
        with suppress(sqlite3.Error, OSError):
            if not self.is_searchable() or self._database.rows("SELECT 1 FROM pending LIMIT 1"):
                return True
            if self.have_rules_changed(""):
                return True
            known = dict(self._database.rows("SELECT path, mtime FROM files LIMIT ?", _MAX_FILES_CHECKED))
            return len(known) < _MAX_FILES_CHECKED and self._has_changes(known, self._root, "")
        return True

    def is_searchable(self) -> bool:
        return self._database.meta("generation") == appdata.load(os.path.join(self._folder, "generation")) != ""

    def have_rules_changed(self, folder: str) -> bool:
        """Whether git may have begun to ignore an indexed page in this folder."""
        rules, checked = self._rules, self._rules_checked
        if folder in checked:
            return checked[folder]
        if folder:
            own = os.fsdecode(os.path.join(self._root, f"{folder}/.gitignore".encode()))
            checked[folder] = self.have_rules_changed(folder.rpartition("/")[0]) or rules.is_new(own)
        else:
            checked[folder] = rules.have_files_changed() or (bool(rules.tracked()) and rules.has_staging_changed())
        return checked[folder]

    def _has_changes(self, known: dict[str, float], folder: bytes, prefix: str) -> bool:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(b"."):
                    if entry.name == b".gitignore" and self.have_rules_changed(prefix[:-1]):
                        return True
                    continue
                path = prefix + _name_of(entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if self._has_changes(known, entry.path, f"{path}/"):
                        return True
                elif (
                    path.lower().endswith(".md")
                    and "\ufffd" not in path
                    and entry.is_file(follow_symlinks=False)
                    and known.get(path) != entry.stat().st_mtime
                ):
                    return True
        return False


class DocsFreshness(Freshness):
    def __init__(self, root: str, index_folder: str, database: Database, folders: list[str]) -> None:
        super().__init__(root, index_folder, database)
        self._folders = folders

    def is_behind(self) -> bool:
        from vaultmem.settings import doc_folders

        root = os.fsdecode(self._root)
        with suppress(sqlite3.Error, OSError):
            checksum = doc_folders.checksum(root, doc_folders.entries(root, self._folders))
            return not self.is_searchable() or checksum != self._database.meta(DOCS_CHECKSUM)
        return True

    def have_rules_changed(self, folder: str) -> bool:
        return False  # they are part of the checksum


def _name_of(name: bytes) -> str:
    """Return the name as the catalog has it: macOS may hand a name back decomposed."""
    text = name.decode(errors="replace")
    if sys.platform == "darwin" and not text.isascii():
        import unicodedata

        return unicodedata.normalize("NFC", text)
    return text
