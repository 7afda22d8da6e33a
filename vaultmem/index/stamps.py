"""The code stamps of the checked-out commit, by their claims and by the code that they cite."""

from collections.abc import Iterable

from vaultmem.base.sqlite import AMONG, Database, among
from vaultmem.git.repository import Repository
from vaultmem.text import code_stamps
from vaultmem.text.code_stamps import FOLDER, Stamp

_MAX_BYTES = 10_000  # of a file that can be a stamp
# Whether a page may have stamped claims: it was committed with a stamp, or has text from under another name.
_MAY_HAVE = f"""SELECT own.path FROM changes own JOIN commits USING (seq) WHERE {{}} AND (own.old_path IS NOT NULL
    OR operation = 'merge' OR EXISTS (
    SELECT 1 FROM changes INDEXED BY changes_stamps WHERE seq = own.seq AND path GLOB '{FOLDER}/*'))"""


class StampIndex:
    def __init__(self, database: Database, repository: Repository) -> None:
        self._database, self._repository = database, repository

    def catch_up(self) -> None:
        repository = self._repository
        tree = repository.trees.folder(repository.tree_of(repository.head()), FOLDER) or ""
        if tree == self._database.meta("stamps"):
            return
        with self._database.transaction() as connection:
            known = self._database.meta("stamps")
            if known and not repository.objects.has(known):
                connection.execute("DELETE FROM stamps")
                known = ""
            for name, (_, entry) in repository.trees.diff(known or None, tree or None).items():
                file = f"{FOLDER}/{name}"
                connection.execute(
                    "DELETE FROM stamps WHERE key = ? AND file = ?", (code_stamps.key_of_file(file), file)
                )
                is_small = entry and entry.is_file and repository.objects.size(entry.id) < _MAX_BYTES
                stamp = code_stamps.from_file(repository.objects.read(entry.id)) if entry and is_small else None
                if stamp and stamp.key == code_stamps.key_of_file(file):
                    paths = {anchor.path for anchor in stamp.anchors} or {""}
                    rows = [(file, stamp.key, stamp.line, path) for path in paths]
                    connection.executemany("INSERT INTO stamps VALUES (?, ?, ?, ?)", rows)
            self._database.set_meta("stamps", tree)

    def is_empty(self) -> bool:
        return not self._database.meta("stamps")

    def of(self, keys: Iterable[str]) -> list[Stamp]:
        lines = self._database.column(f"SELECT DISTINCT line FROM stamps WHERE key IN {AMONG}", among(keys))
        return code_stamps.parse("".join(lines))

    def by_file(self, keys: Iterable[str]) -> dict[str, Stamp]:
        rows = self._database.rows(f"SELECT file, line FROM stamps WHERE key IN {AMONG}", among(keys))
        return {file: stamp for file, line in rows for stamp in code_stamps.parse(line)}

    def may_be_in(self, path: str) -> bool:
        return bool(self._database.rows(f"{_MAY_HAVE.format('own.path = ?')} ORDER BY own.rev LIMIT 1", path))

    def pages(self) -> set[str]:
        """Return the paths for which `may_be_in` holds."""
        return set() if self.is_empty() else set(self._database.column(_MAY_HAVE.format("own.path LIKE '%.md'")))
