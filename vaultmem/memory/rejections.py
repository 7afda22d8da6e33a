"""What a person has turned down, so that an agent does not store it again unasked."""

from collections.abc import Iterator

from vaultmem.base.times import date_of
from vaultmem.memory import rivalry
from vaultmem.memory.rivalry import Statement
from vaultmem.page import names
from vaultmem.results.memory import NewMemory
from vaultmem.settings import project_keys
from vaultmem.state.rejections import Rejection
from vaultmem.store.store import Store


def of(store: Store, memory: NewMemory) -> str:
    """Say who rejected these words, or nearly these, and when; or return ""."""
    entity = _entity_of(store, memory)
    for rejection in _in_project(store, memory.project):
        if rivalry.is_rewording(Statement(entity, memory.text), Statement(rejection.entity, rejection.words)):
            return f"{rejection.how} on {date_of(rejection.time)}."
    return ""


def record_drop(store: Store, memory: NewMemory) -> None:
    how = f"{store.repository.identity().partition(' <')[0]} dropped it from the inbox"
    store.state.rejections.add([Rejection(_entity_of(store, memory), memory.text, memory.project, how)])


def _entity_of(store: Store, memory: NewMemory) -> str:
    """Return the entity's name as its page has it, since it may have been given by an alias."""
    known = store.catalog.names_like(memory.entity) if memory.entity else []
    return names.name_of(known[0].path if known else memory.entity)


def _in_project(store: Store, project: str) -> Iterator[Rejection]:
    """Yield those that only this machine knows of, then those in the history, which every machine has."""
    projects = [*project_keys.all_keys(project, store.settings().projects), ""]
    yield from (found for found in store.state.rejections.all() if found.project in projects)
    store.history()
    for path, words, author, time in store.index.claims.removals(projects):
        yield Rejection(names.name_of(path), words, "", f"{author} removed it from {path}", time)
