"""Which ignore rules the catalog was built under. The prompt hook checks this, so it imports nothing slow."""

import json
import os
from collections.abc import Iterable

from vaultmem.base import appdata
from vaultmem.base.sqlite import Database

_FILES, _STAGING, _TRACKED = "ignore files", "git index", "ignored but tracked"


class IgnoreState:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self) -> dict[str, str]:
        """Return the checksum of each file that decides what is ignored. Empty if the rules were never applied."""
        return dict(json.loads(self._database.meta(_FILES) or "{}"))

    def have_files_changed(self) -> bool:
        known = self.files()
        return not known or checksums(known) != known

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
        return bool(signature != signature_of(path))

    def save_staging(self, path: str, signature: str) -> None:
        self._database.set_meta(_STAGING, json.dumps([path, signature]))


def checksums(files: Iterable[str]) -> dict[str, str]:
    return {file: appdata.checksum(appdata.load(file)) for file in files}


def signature_of(path: str) -> str:
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns} {info.st_size} {info.st_ino}"
