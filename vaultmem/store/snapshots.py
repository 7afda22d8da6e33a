"""The vault's files as one git tree, and the changes that make them another."""

from vaultmem.errors import InvalidInputError
from vaultmem.git.objects import BLOB
from vaultmem.git.trees import TreeEntry
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.sync import incoming_checks


def put_tree(transaction: Transaction, now: str, wanted: str) -> list[str]:
    """Change the files from one tree to another, and return their paths."""
    store = transaction.store
    changes = store.repository.trees.diff(now, wanted)
    incoming_checks.check_incoming(store.worktree, changes, wanted)
    transaction.about_private_links = ""
    for path, (before, after) in changes.items():
        transaction.put_file(path, _read(store, before), _read(store, after))
    return list(changes)


def _read(store: Store, entry: TreeEntry | None) -> bytes | None:
    if entry and not entry.is_file:
        raise InvalidInputError("That commit changes a symlink or a submodule. Undo it with `git revert`.")
    return store.repository.objects.read(entry.id) if entry else None


def tree_on_disk(store: Store) -> str:
    """Return a tree with the uncommitted edits, whose blobs are never stored. A large file is as it was committed."""
    repository, worktree = store.repository, store.worktree
    entries: dict[str, TreeEntry | None] = {}
    for path, found in worktree.find_all(worktree.outside_edits()):
        if found is None:
            entries[path] = None
        elif found.data is not None:
            entries[path] = found.entry
            repository.objects.add(BLOB, found.data, spill=False)
    return repository.trees.splice(repository.tree_of(repository.head()), entries)
