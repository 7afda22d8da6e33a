"""The index of a project's own docs. It lives in the cache, and nothing is written in the project."""

import os
import sqlite3
import stat
import time
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk
from vaultmem.base.locks import exclusive
from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.errors import StorageError
from vaultmem.git import other_repository
from vaultmem.index import instruction_files
from vaultmem.index.catalog import Catalog
from vaultmem.index.fulltext import FullText
from vaultmem.index.scan import parse_all, store_parsed
from vaultmem.index.schema import CATALOG, DOCS_CHECKSUM, FOLDER, DamagedIndexError
from vaultmem.settings import doc_folders
from vaultmem.text import globs, limits, names
from vaultmem.text.encoding import rev_of

_GIT_SECONDS = 2.0
_TICK_SECONDS = 0.05  # a second save this soon may leave a file's times as they were


class DocsIndex:
    def __init__(self, root: Path) -> None:
        self.root, self._files = root, disk.Folder(root)
        self.folder = Path(doc_folders.cache_folder(str(root)), FOLDER)
        self._database = Database(self.folder / "catalog.sqlite", [CATALOG])
        self.catalog, self.fulltext = Catalog(self._database), FullText(self.folder)

    def update(self, folders: list[str]) -> None:
        """Index the pages that have changed. A damaged index is built again."""
        for is_last_try in (False, True):
            try:
                self._database.was_replaced()
                self._update(folders)
                self.fulltext.searcher()
                return
            except (DamagedIndexError, sqlite3.Error) as error:
                if is_last_try:
                    raise StorageError(f"The index in {self.folder} cannot be used ({error}). Delete it.") from None
                self.discard()

    def read(self, path: str) -> bytes | None:
        info = self._files.stat_file(path)
        with suppress(OSError):
            return self._files.read(path) if info and info.st_size <= limits.PAGE_BYTES else None
        return None

    def discard(self) -> None:
        self._database.destroy()

    def close(self) -> None:
        self._database.close()

    def _update(self, folders: list[str]) -> None:
        found = doc_folders.entries(str(self.root), folders)
        readers = instruction_files.find(str(self.root)) if doc_folders.INSTRUCTIONS in folders else {}
        found |= {path: info for path in readers if (info := self._files.stat_file(path))}
        checksum = doc_folders.checksum(str(self.root), found)
        if checksum == self._database.meta(DOCS_CHECKSUM) and self._is_searchable():
            return
        with exclusive(self.folder / "index.lock", "indexing"):
            if not self._is_searchable():
                self._database.rows("DELETE FROM files")
                self._database.set_meta("generation", self.fulltext.reset())
            is_settled = all(abs(time.time() - info.st_mtime) > _TICK_SECONDS for info in found.values())
            pages = {path: info for path, info in found.items() if stat.S_ISREG(info.st_mode)}
            paths = {path for path in pages if names.has_page_suffix(path) or path in readers}
            self._index(
                {one: pages[one] for one in sorted(paths - other_repository.ignored(self.root, paths, _GIT_SECONDS))}
            )
            self._mark_instructions(readers)
            self._database.set_meta(DOCS_CHECKSUM, checksum if is_settled else "")
            self._database.set_meta("scanned", "yes")

    def _mark_instructions(self, readers: dict[str, list[str]]) -> None:
        """Record who loads each, which may change while the file does not."""
        with self._database.transaction() as connection:
            connection.execute("UPDATE files SET loaded_by = ''")
            sql = "UPDATE files SET loaded_by = ? WHERE path = ?"
            connection.executemany(sql, [(" ".join(clients), path) for path, clients in readers.items()])

    def _is_searchable(self) -> bool:
        return self._database.meta("generation") == self.fulltext.generation() != ""

    def _index(self, pages: dict[str, os.stat_result]) -> None:
        from vaultmem.index.parse import Job

        known = dict(self._database.rows("SELECT path, rev FROM files"))
        files = {path: data for path in pages if (data := self.read(path)) is not None}
        changed = [path for path, data in files.items() if rev_of(data) != known.get(path)]
        jobs = (Job(path, files[path], ignored=False, for_catalog=True, for_text=True) for path in changed)
        parsed = dict(zip(changed, parse_all(jobs, len(changed)), strict=True))
        gone, times = [*known.keys() - files.keys()], other_repository.commit_times(self.root, changed, _GIT_SECONDS)
        if gone or parsed:
            self.fulltext.replace(dict.fromkeys(gone) | {path: made.document for path, made in parsed.items()})
        with self._database.transaction() as connection:
            connection.execute(f"DELETE FROM files WHERE path IN {AMONG}", [among(gone)])
            for path, made in parsed.items():
                # They belong to this project whatever they say, and are never a routine.
                made.columns.update(project="", card=None)
                if own := instruction_files.globs_of(path, files[path]):
                    made.rows["globs"] = [(pattern,) for glob in own for pattern in globs.patterns(glob)]
                store_parsed(connection, path, rev := rev_of(files[path]), pages[path].st_mtime, made)
                if moment := times.get((path, rev)):
                    seq = connection.execute("INSERT INTO commits (time) VALUES (?)", [moment]).lastrowid
                    connection.execute("INSERT INTO changes (seq, path, rev) VALUES (?, ?, ?)", [seq, path, rev])
            connection.executemany("UPDATE files SET mtime = ? WHERE path = ?", [(pages[p].st_mtime, p) for p in files])
            connection.execute("DELETE FROM pending")
