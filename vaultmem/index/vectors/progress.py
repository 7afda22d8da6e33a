"""How far the embedding of a vault has come. It loads neither the model nor its libraries."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from vaultmem.base.locks import is_held
from vaultmem.index.vectors import PARTIAL
from vaultmem.index.vectors.loading import Indexed


def folder_of(index: Indexed) -> Path:
    return index.folder.with_name("vectors")


def embedded(index: Indexed) -> tuple[int, int, bool]:
    """Return how many pages have vectors, how many could, and whether a process is making them now."""
    wanted, stored = index.catalog.visible_revs(), set()
    with suppress(OSError, ValueError, sqlite3.Error):
        latest = max(folder_of(index).glob("*.sqlite"), key=lambda file: file.stat().st_mtime)  # each model has one
        with closing(sqlite3.connect(latest)) as connection:
            stored = set(connection.execute("SELECT path, rtrim(rev, ?) FROM pages", [PARTIAL]))
    return len(stored & wanted.items()), len(wanted), is_held(folder_of(index) / "lock")
