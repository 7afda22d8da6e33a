"""The vault's files as one git tree, and a commit that makes them another."""

from vaultmem.errors import InvalidInputError
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.trees import Entry
from vaultmem.store import write_checks
from vaultmem.store.store import Store
from vaultmem.sync import incoming_checks


def commit_tree(store: Store, now: str, wanted: str, note: Note) -> tuple[str, list[str]]:
    """Change the files from one tree to another. Returns the commit and the paths."""
    changes = store.repository.trees.diff(now, wanted)
    incoming_checks.check_incoming(store.worktree, changes, wanted)
    write_checks.check_writable(store, changes)
    contents = {path: (_read(store, before), _read(store, after)) for path, (before, after) in changes.items()}
    return store.commit(contents, note), list(changes)


def _read(store: Store, entry: Entry | None) -> bytes | None:
    if entry and not entry.is_file:
        raise InvalidInputError("That commit changes a symlink or a submodule. Undo it with `git revert`.")
    return store.repository.objects.read(entry.id) if entry else None


def tree_on_disk(store: Store) -> str:
    """With uncommitted edits, which are only lent for reading. A large file is left as it was committed."""
    repository, worktree = store.repository, store.worktree
    entries: dict[str, Entry | None] = {}
    for path, found in worktree.find_all(worktree.outside_edits()):
        if found is None:
            entries[path] = None
        elif found.data is not None:
            entries[path] = found.entry
            repository.objects.add(BLOB, found.data, spill=False)
    return repository.trees.splice(repository.tree_of(repository.head()), entries)
