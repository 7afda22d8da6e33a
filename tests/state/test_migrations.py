import sqlite3
from contextlib import closing

import pytest

from vaultmem import StorageError
from vaultmem.state import database
from vaultmem.state.vault_state import VaultState

ADDED = "CREATE TABLE pins (id TEXT); INSERT INTO pins SELECT id FROM inbox"


@pytest.fixture
def used(tmp_path):
    with closing(VaultState(str(tmp_path))) as state:
        state.inbox.add({"id": "i1"})
    return lambda: closing(VaultState(str(tmp_path)))


def test_a_migration_runs_once_and_an_older_release_still_reads_the_file(used, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, ADDED])
        for _ in range(2):
            with used() as state:
                assert state._database.run("SELECT id FROM pins") == [("i1",)]
    with used() as state:
        assert state.inbox.all() == [{"id": "i1"}]


def test_a_migration_that_fails_changes_nothing(used, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "DELETE FROM inbox; SELECT nothing"])
    with used() as state, pytest.raises(StorageError, match=r"usage\.sqlite"):
        state.inbox.all()
    with closing(sqlite3.connect(f"{state.folder}/usage.sqlite")) as file:
        assert file.execute("SELECT id FROM inbox").fetchall() == [("i1",)]
        assert file.execute("PRAGMA user_version").fetchone() == (len(database.MIGRATIONS) - 1,)
