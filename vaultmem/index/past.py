"""The index as it would have been at a past moment: a copy of today's, with the pages since changed put back."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from vaultmem.base import appdata
from vaultmem.base.locks import exclusive
from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.git.repository import Repository
from vaultmem.index.catalog import IGNORED, Catalog
from vaultmem.index.claim_log import ClaimLog
from vaultmem.index.fulltext import FullText
from vaultmem.index.history import History
from vaultmem.index.layout import number_of
from vaultmem.index.scan import BATCH, is_visible, parse_all, store_parsed
from vaultmem.index.schema import CATALOG, PAST_FOLDER
from vaultmem.settings.call import Progress
from vaultmem.text import limits, names

_KEPT = 3  # each is as large as the index

# Each page that differs from what it was at the moment ?1: its blob then, or NULL, and when it got that.
_DIFFERING = f"""
WITH past AS (
    SELECT path, rev, blob, time, max(place * 10000000 + seq) FROM changes JOIN commits USING (seq)
    WHERE time < ?1 GROUP BY path),
later AS (SELECT DISTINCT path FROM changes JOIN commits USING (seq) WHERE time >= ?1),
same AS (
    SELECT path FROM files WHERE {IGNORED} OR (path NOT IN (SELECT path FROM pending) AND (
        rev = (SELECT rev FROM past WHERE past.path = files.path)
        OR (path NOT IN later AND EXISTS (SELECT 1 FROM changes c WHERE (c.path, c.rev) = (files.path, files.rev))))))
SELECT path, past.rev, blob, time
FROM (SELECT path FROM files UNION SELECT path FROM past UNION SELECT path FROM pending)
LEFT JOIN past USING (path) WHERE path NOT IN same
"""


class PastIndex:
    def __init__(self, folder: Path, repository: Repository) -> None:
        self.folder, self._repository = folder, repository
        self._database = Database(folder / "catalog.sqlite", [CATALOG])
        self.catalog, self.fulltext = Catalog(self._database), FullText(folder)
        self.claims = ClaimLog(self._database, History(self._database, repository))

    def read(self, path: str, rev: str) -> bytes | None:
        blobs = self._database.column("SELECT blob FROM changes WHERE path = ? AND rev = ? LIMIT 1", path, rev)
        return self._repository.objects.read(blobs[0]) if blobs and blobs[0] else None

    @cached_property
    def restored(self) -> frozenset[int]:
        """The numbers of the pages that were put back."""
        return frozenset(
            number_of(*row) for row in self._database.rows("SELECT path, rev FROM files JOIN pending USING (path)")
        )

    def close(self) -> None:
        self._database.close()

    def rewind(self, moment: float, ignore: list[str], progress: Progress) -> None:
        """Turn a copy of today's index into that of the moment."""
        from vaultmem.index.parse import Job

        rows = [row for row in self._database.rows(_DIFFERING, moment) if names.is_page(row[0]) and is_visible(row[0])]
        with self._database.transaction() as connection:
            connection.execute(f"DELETE FROM files WHERE path IN {AMONG}", [among(row[0] for row in rows)])
            connection.execute("DELETE FROM commits WHERE time >= ?", [moment])
            connection.execute("DELETE FROM changes WHERE seq NOT IN (SELECT seq FROM commits)")
            for table in ("claims", "claims_read", "pending"):
                connection.execute(f"DELETE FROM {table}")
        self.fulltext.replace(dict.fromkeys(row[0] for row in rows))
        restored = [row for row in rows if row[2]]
        is_ignored = ignore_matcher(ignore)

        def jobs() -> Iterator[Job]:
            for path, _, blob, _ in restored:
                data = self._repository.objects.read(blob)
                is_text = len(data) <= limits.PAGE_BYTES and not data.startswith(b"\0GITCRYPT")
                yield Job(path, data * is_text, is_ignored(path) or not is_text, for_catalog=True, for_text=True)

        parsed = zip(restored, parse_all(jobs(), len(restored)), strict=True)
        for start in range(0, len(restored), BATCH):
            progress("Indexing the past", start, len(restored))
            batch = list(islice(parsed, BATCH))
            with self._database.transaction() as connection:
                for (path, rev, _, time), made in batch:
                    store_parsed(connection, path, rev, time, made)
            self.fulltext.replace({row[0]: made.document for row, made in batch})
        progress("Indexing the past", len(restored), len(restored))


class PastIndexes:
    """The last few that were asked for, on disk."""

    def __init__(self, folder: Path, database: Database, fulltext: FullText, repository: Repository) -> None:
        self._index_folder, self._folder = folder, folder / PAST_FOLDER
        self._database, self._fulltext, self._repository = database, fulltext, repository
        self._open: dict[Path, PastIndex] = {}

    def at(self, moment: float, ignore: list[str], progress: Progress) -> PastIndex:
        """Return the index of what was committed before the moment. Today's must be up to date."""
        state = self._database.rows("SELECT count(*), max(seq), id FROM commits WHERE time < ?", moment)
        folder = self._folder / appdata.checksum(f"{state} {ignore} {self._fulltext.generation()}")
        if not (folder / "ready").exists():
            with exclusive(self._index_folder / "past.lock", "indexing the past"):
                if not (folder / "ready").exists():
                    self._build(folder, moment, ignore, progress)
        with suppress(OSError):
            os.utime(folder)
        return self._open.get(folder) or self._open.setdefault(folder, PastIndex(folder, self._repository))

    def _build(self, folder: Path, moment: float, ignore: list[str], progress: Progress) -> None:
        others = sorted(self._folder.glob("*"), key=lambda other: -other.stat().st_mtime)
        for old in [folder, *others[_KEPT - 1 :]]:
            if index := self._open.pop(old, None):
                index.close()
            (old / "ready").unlink(missing_ok=True)
            shutil.rmtree(old, ignore_errors=True)
        with exclusive(self._index_folder / "index.lock", "indexing"):
            self._fulltext.copy_to(folder)
            self._database.copy_to(folder / "catalog.sqlite")
        self._open[folder] = PastIndex(folder, self._repository)
        self._open[folder].rewind(moment, ignore, progress)
        (folder / "ready").touch()

    def close(self) -> None:
        for index in self._open.values():
            index.close()
