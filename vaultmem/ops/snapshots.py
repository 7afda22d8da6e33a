"""The vault's files as one git tree, and a commit that makes them another."""

from vaultmem.errors import InvalidInputError
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.trees import Entry
from vaultmem.ops import refusals
from vaultmem.ops.workspace import Workspace
from vaultmem.sync import safety


def commit_tree(workspace: Workspace, now: str, wanted: str, note: Note) -> tuple[str, list[str]]:
    """Change the files from one tree to another. Returns the commit and the paths."""
    changes = workspace.repository.trees.diff(now, wanted)
    safety.check_incoming(workspace.worktree, changes, wanted)
    refusals.check_writable(workspace, changes)
    contents = {path: (_read(workspace, before), _read(workspace, after)) for path, (before, after) in changes.items()}
    return workspace.commit(contents, note), list(changes)


def _read(workspace: Workspace, entry: Entry | None) -> bytes | None:
    if entry and not entry.is_file:
        raise InvalidInputError("That commit changes a symlink or a submodule. Undo it with `git revert`.")
    return workspace.repository.objects.read(entry.id) if entry else None


def tree_on_disk(workspace: Workspace) -> str:
    """With uncommitted edits, which are only lent for reading. A large file is left as it was committed."""
    repository, worktree = workspace.repository, workspace.worktree
    entries: dict[str, Entry | None] = {}
    for path, found in worktree.find_all(worktree.outside_edits()):
        if found is None:
            entries[path] = None
        elif found.data is not None:
            entries[path] = found.entry
            repository.objects.add(BLOB, found.data, spill=False)
    return repository.trees.splice(repository.tree_of(repository.head()), entries)
