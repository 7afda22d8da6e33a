"""Only real damage to the index leads to a rebuild, and a write never runs on an empty catalog."""

import sqlite3

import pytest

from tests.helpers import save, store_of
from tests.hooks.scene import InProcessClient


@pytest.mark.parametrize(
    ("mistake", "raised"),
    [
        (lambda _: int("x"), ValueError),
        (lambda index: index._database.rows("SELECT nothing FROM files"), sqlite3.OperationalError),
        (lambda index: index._database.rows("SELECT 1 FROM nowhere"), sqlite3.OperationalError),
        (lambda index: index._database.rows("SELECT ?"), sqlite3.ProgrammingError),
    ],
    ids=["a value", "a column", "a table", "an argument"],
)
def test_a_mistake_in_an_operation_is_not_taken_for_damage(vault, mistake, raised):
    vault.index()
    index, calls = store_of(vault).index, []
    with pytest.raises(raised):
        store_of(vault).read(lambda: calls.append(1) or mistake(index))
    assert calls == [1]
    assert index.is_searchable()
    assert vault.index().indexed == 0


def test_a_table_that_is_really_missing_is_damage(vault):
    vault.index()
    store_of(vault).index._database.rows("DROP TABLE names")
    assert vault.read("Home").backlinks == []
    assert vault.remember("Home", "is small").path == "Home.md"


def test_a_write_that_meets_damage_runs_again_on_a_full_catalog(vault):
    store, seen = store_of(vault), []

    def work(_):
        seen.append(store.catalog.files())
        if len(seen) == 1:
            store.index._database.rows("DROP TABLE names")
            store.catalog.names_like("Home")

    store.write(work)
    assert seen == [["Home.md"], ["Home.md"]]


def test_a_move_updates_a_link_that_arrived_while_it_waited_for_the_lock(vault, monkeypatch):
    vault.write("Queue", "Text.", "Add")
    run = store_of(vault).writer.run
    monkeypatch.setattr(store_of(vault).writer, "run", lambda work: (save(vault, "New.md", "[[Queue]]"), run(work))[1])
    assert vault.move("Queue", "Jobs").mended == ["New.md"]


def test_the_prompt_hook_has_a_damaged_index_rebuilt(vault, home):
    save(vault, "Gateway.md", "The gateway listens on port 8443.")
    vault.index()
    for file in store_of(vault).index.folder.rglob("meta.json"):
        file.write_bytes(b"junk")
    assert "8443" in InProcessClient(vault, home).ask("Which port does the gateway listen on?")
