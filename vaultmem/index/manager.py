"""Keep the catalog, the history cache and the full-text index in step with the vault, and rebuild them if damaged."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from vaultmem.base import disk
from vaultmem.base.locks import exclusive
from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.errors import StorageError
from vaultmem.git.rules import IGNORE_FILE
from vaultmem.git.worktree import WorkTree
from vaultmem.index import analysis
from vaultmem.index.catalog import IGNORED, Catalog
from vaultmem.index.claim_log import ClaimLog
from vaultmem.index.fulltext import FullText
from vaultmem.index.history import History
from vaultmem.index.ignored_pages import IgnoredPages
from vaultmem.index.past import PastIndex, PastIndexes
from vaultmem.index.scan import BATCH, OnParsed, Scanner, is_ignore_file, parse_all
from vaultmem.index.schema import CATALOG, FOLDER, PAST_FOLDER, SCHEMA, DamagedIndexError
from vaultmem.index.stamps import StampIndex
from vaultmem.index.watcher import Watcher
from vaultmem.settings.call import Progress
from vaultmem.text import names

if TYPE_CHECKING:
    from vaultmem.index.chunking import Document

T = TypeVar("T")

_SLOW_SCAN = 500  # files
_MAX_UNINDEXED = 200  # recent pages that are read directly, since the index does not have them yet
_RECENT_SECONDS = 1.0
_ANY_PENDING = f"SELECT 1 FROM pending WHERE path IN {AMONG} LIMIT 1"
LAG_SECONDS = 1.0  # for which a busy server may keep one caller's write from the searches of others
MAX_DEFERRED = 20  # pages that may wait for a pause in the writing


# When a refresh walks the whole vault. "unless recent" spares a burst of writes to a large vault a walk each.
Scan = Literal["never", "unless recent", "unless watched", "always"]


class Index:
    """`ignore`, where a method takes it, is the vault's patterns for the pages to leave out."""

    def __init__(self, cache: Path, worktree: WorkTree) -> None:
        self.folder = cache / FOLDER
        self._worktree = worktree
        self._database = Database(self.folder / "catalog.sqlite", [CATALOG])
        self._scanner = Scanner(self._database, worktree)
        self.catalog = Catalog(self._database)
        self.history = History(self._database, worktree.repository)
        self.claims = ClaimLog(self._database, self.history)
        self.stamps = StampIndex(self._database, worktree.repository)
        self.fulltext = FullText(self.folder)
        self._past = PastIndexes(self.folder, self._database, self.fulltext, worktree.repository)
        self._checking = threading.RLock()
        self.watcher: Watcher | None = None  # set while a background thread keeps the index current
        self._is_watched = False  # whether the watcher has seen all that happened since the last scan
        self._recent_until = 0.0
        self._indexing = threading.Lock()  # threads queue here, and need not poll the file lock
        self._writers: dict[str, set[object]] = {}  # who wrote each page that waits to be indexed, in this server
        self._indexed_at = 0.0

    def retry_after_rebuild(self, use: Callable[[], T]) -> T:
        """Call `use`. If it meets a damaged index, discard that and call it again."""
        for _ in range(3):
            if self._database.was_replaced():
                self._is_watched = False
            try:
                return use()
            except DamagedIndexError as error:
                cause: Exception = error
                self._database.set_meta("generation", "")
            except sqlite3.Error as error:
                cause = error
                if self._database.is_damaged(error):
                    self.discard()
                elif getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR:
                    raise  # a mistake in our own SQL
                else:
                    break
        raise StorageError(
            f"The index in {self.folder} cannot be used ({cause}). Check that disk, or delete the folder."
        ) from cause

    def discard(self) -> None:
        self._database.destroy()
        self._is_watched = False

    def check_disk(
        self, ignore: list[str], scan: Scan, progress: Progress | None, on_parsed: OnParsed | None = None
    ) -> None:
        """Bring the catalog up to date with the files."""
        if scan == "never":
            return
        with self._checking:
            changed = self.watcher.take() if self.watcher else set()
            watched = bool(self.watcher and self.watcher.live)
            must_scan = self._scanner.set_ignored(ignore) or scan == "always"
            is_recent = scan == "unless recent" and time.monotonic() < self._recent_until
            trusted = not must_scan and (is_recent or (watched and self._is_watched))
            try:
                if trusted and self.catalog.is_built() and not any(map(self._is_folder, changed)):
                    self._scanner.apply_ignore_rules(list(filter(is_ignore_file, changed)))
                    self._scanner.check(changed)
                    return
                files = self._scanner.scan(progress, on_parsed)
            except BaseException:
                self._is_watched = False  # the changes that were taken are not in the catalog
                raise
            self._is_watched = watched
            if files >= _SLOW_SCAN:
                self._recent_until = time.monotonic() + _RECENT_SECONDS

    def check_ignore_rules(self) -> None:
        """Apply a change of git's ignore rules to the pages that the catalog has, without a scan."""
        innermost = set(map(names.folder_of, self.catalog.files())) - {""}
        folders = {parent for folder in innermost for parent in disk.parents(f"{folder}/")}
        ignore_files = filter(self._worktree.folder.stat_file, (f"{folder}/{IGNORE_FILE}" for folder in folders))
        self._scanner.apply_ignore_rules(list(ignore_files))

    def _is_folder(self, path: str) -> bool:
        """Whether the path is or was a folder. Its arrival or move is one event, with none for the files in it."""
        folder = self._worktree.folder
        if folder.lstat(path):
            return not folder.stat_file(path)
        return bool(
            self._database.rows("SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1", f"{path}/", f"{path}0")
        )

    def check_files(self, paths: Collection[str], *, reindex: bool = False) -> None:
        self._scanner.check(paths)
        if reindex:
            self._database.rows(f"INSERT OR REPLACE INTO pending (path) SELECT value FROM {AMONG}", among(paths))

    def note_write(self, paths: Collection[str], writer: object) -> None:
        for path in filter(names.is_page, paths) if self.watcher else ():
            self._writers.setdefault(path, set()).add(writer)

    def may_lag(self, paths: Collection[str], reader: object) -> bool:
        """Whether the reader may search without these pages: others wrote them, and the server is busy indexing."""
        is_busy = self._indexing.locked() or time.monotonic() < self._indexed_at + LAG_SECONDS
        return bool(reader) and is_busy and all(reader not in self._writers.get(path, [reader]) for path in paths)

    def update(self, ignore: list[str], scan: Scan, progress: Progress | None, reader: object = None) -> int:
        """Bring everything up to date, as far as `reader` needs. Returns how many pages were indexed."""
        done = 0

        def index_now(made: dict[str, "Document"]) -> None:
            nonlocal done
            if made:
                with exclusive(self.folder / "index.lock", "indexing"):
                    if not self.is_searchable():
                        self._reset_text()
                    done += self._index_batch(list(made), made)

        # A server reads the catalog in first, since writes wait for that and not for the text.
        self.check_disk(ignore, scan, progress, None if self.watcher else index_now)
        self.history.catch_up(progress)
        self.claims.catch_up()
        self.stamps.catch_up()
        if self.watcher and self.may_lag(self.catalog.pending(), reader) and self.is_searchable():
            return done
        return done + self.index_text(progress)

    def as_of(self, moment: float, ignore: list[str], progress: Progress | None) -> PastIndex:
        """Return the index of the vault as it was before that moment. Call `update` first."""
        return self._past.at(moment, ignore, progress or (lambda *_: None))

    def index_text(self, progress: Progress | None = None) -> int:
        """Index the queued pages in batches, releasing the lock after each."""
        done = 0
        waiting = self.catalog.pending()[::-1]  # pages that others queue meanwhile are theirs to wait for
        while waiting or not self.is_searchable():
            with self._indexing, exclusive(self.folder / "index.lock", "indexing"):
                if self._writers and not done and self._database.rows(_ANY_PENDING, among(waiting[:BATCH])):
                    waiting = self.catalog.pending()[::-1]  # what was written meanwhile can share the commit
                if not self.is_searchable():
                    self._reset_text()
                    waiting = self.catalog.pending()[::-1]
                if progress:
                    progress("Indexing", done, done + len(waiting))
                done += self._index_batch(waiting[:BATCH], {})
                del waiting[:BATCH]
        if done and progress:
            progress("Indexing", done, done)
        return done

    def pages_with(self, phrases: Sequence[str]) -> list[str]:
        """Return some pages that may hold one of the phrases: the index's matches, and the newest that it lacks."""
        unindexed = self._backlog(_MAX_UNINDEXED)
        if not self.is_searchable():
            return unindexed
        searcher = self.fulltext.searcher()
        clauses = [("text", terms, 1.0) for terms in map(analysis.phrase_terms, phrases) if terms]
        found = (searcher.page(number) for number, _ in searcher.search("page", clauses, None, 10 + 2 * len(clauses)))
        return [*dict.fromkeys([*(page.path for page in found if page), *unindexed])]

    def _backlog(self, most: int) -> list[str]:
        """Return the newest pages that wait to be indexed. Outside a server, a longer queue is indexed now."""
        waiting = self.catalog.pending(most + 1)
        # The text of a page that git has begun to ignore must not be found a moment longer.
        has_ignored = self._database.rows(f"SELECT 1 FROM pending JOIN files USING (path) WHERE {IGNORED} LIMIT 1")
        if has_ignored or (len(waiting) > most and self.watcher is None):
            self.index_text()
            return []
        return waiting[: MAX_DEFERRED if self.watcher else most]

    def is_searchable(self) -> bool:
        """Whether the full-text index was built from this catalog. It may still lag behind it."""
        return self._database.meta("generation") == self.fulltext.generation() != ""

    def is_behind(self) -> bool:
        """Whether pages wait to be indexed, as far as is known without a scan."""
        return self.retry_after_rebuild(lambda: bool(self.catalog.pending(1)) or not self.is_searchable())

    def _reset_text(self) -> None:
        for schema in range(SCHEMA):
            shutil.rmtree(self.folder.with_name(f"index-{schema}"), ignore_errors=True)
        shutil.rmtree(self.folder / PAST_FOLDER, ignore_errors=True)
        generation = self.fulltext.reset()
        with self._database.transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO pending (path) SELECT path FROM files WHERE visible")
            self._database.set_meta("generation", generation)

    def _index_batch(self, paths: list[str], made: Mapping[str, "Document"]) -> int:
        """Index these pages and return their number. `made` has the documents that are parsed already."""
        batch = self._database.rows(
            f"SELECT turn, path, rev, visible FROM pending LEFT JOIN files USING (path) WHERE path IN {AMONG}",
            among(paths),
        )
        revs = {path: rev for _, path, rev, visible in batch if visible}
        pages = {path: made.get(path) if path in revs else None for _, path, _, _ in batch}
        pages |= self._documents([path for path in revs if path not in made])
        outdated = [path for path, rev in revs.items() if not (found := pages[path]) or found.rev != rev]
        if batch:
            self.fulltext.replace(pages)
            self._indexed_at = time.monotonic()
            with self._database.transaction() as connection:
                connection.execute(f"DELETE FROM pending WHERE turn IN {AMONG}", [among(row[0] for row in batch)])
                connection.execute(
                    f"UPDATE files SET signature = '', rev = '' WHERE path IN {AMONG}", [among(outdated)]
                )
            self._scanner.check(outdated)
        for path in set(paths).difference(self.catalog.pending() if self._writers else paths):
            self._writers.pop(path, None)
        return len(batch)

    def _documents(self, paths: list[str]) -> dict[str, "Document | None"]:
        from vaultmem.index.parse import Job

        files = {path: data for path in paths if (data := self.read(path)) is not None}
        jobs = (Job(path, data, ignored=False, for_catalog=False, for_text=True) for path, data in files.items())
        return {path: found.document for path, found in zip(files, parse_all(jobs, len(files)), strict=True)}

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores the page, or would if it were still there."""
        if self._worktree.folder.stat_file(path):
            return bool(self.catalog.ignored_among([path]))
        return self.is_ignored_now(path)

    def is_ignored_now(self, path: str) -> bool:
        """Ask git's rules, and not the catalog."""
        return IgnoredPages(self._database, self._worktree).includes(path)

    def read(self, path: str) -> bytes | None:
        return self._worktree.read(path)

    def close(self) -> None:
        self._past.close()
        self._database.close()
