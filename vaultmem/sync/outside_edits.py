"""Commit what people changed outside vaultmem."""

from collections.abc import Collection, Mapping, Sequence

from vaultmem.git.commit_guard import Guard
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.renames import find_renames
from vaultmem.git.trees import Change
from vaultmem.git.worktree import WorkTree
from vaultmem.git.writer import Writer
from vaultmem.sync import deletions
from vaultmem.sync.held_files import Hold
from vaultmem.text import names


def commit_edits(
    worktree: WorkTree,
    writer: Writer,
    paths: Sequence[str],
    holds: Mapping[str, Hold],
    *,
    allow_deletions: bool,
    note: Note | None = None,
) -> dict[str, Hold]:
    """Commit the paths that are not in `holds`. Returns `holds` plus the files found to contain a credential."""
    repository = worktree.repository
    paths = [path for path in paths if path not in holds]
    if not allow_deletions:
        tree = repository.tree_of(repository.head())
        deletions.check_on_disk(worktree, paths, _as_changes(worktree, paths, ()), tree)
    refused: dict[str, str] = {}
    writer.commit_outside_edits(paths, note, refused)
    return dict(sorted({**holds, **{path: Hold("secret", message) for path, message in refused.items()}}.items()))


def held_moves(worktree: WorkTree, guard: Guard, paths: Sequence[str], holds: Mapping[str, Hold]) -> dict[str, str]:
    """Old path to new for moved files that will be held back. The old path must stay until the new one can go."""
    large = [path for path, hold in holds.items() if hold.kind == "size"]
    changes = _as_changes(worktree, paths, large)
    renames = find_renames(worktree.repository.objects, changes)
    by_name = {names.link_key(path): path for path in large if not worktree.committed(path)}
    for old in (path for path, change in changes.items() if not change.after and path not in renames):
        if new := by_name.get(names.link_key(old)):  # it grew as it was moved
            renames[old] = new
    scanner = guard.scanner(worktree.committed_among(paths).values())
    return {
        old: new
        for old, new in renames.items()
        if new in holds or any(scanner.findings(new, worktree.folder.chunks(new)))
    }


def _as_changes(worktree: WorkTree, paths: Sequence[str], unread: Collection[str]) -> dict[str, Change]:
    """The deletions, and if there are any, the new files that they may have been moved to."""
    known = worktree.committed_among(paths)
    misspelt = worktree.folder.misspelt(paths)
    changes = {
        path: Change(entry, None)
        for path, entry in known.items()
        if path in misspelt or not worktree.folder.stat_file(path)
    }
    blobs = {before.id for before, _ in changes.values() if before}
    added = [path for path in paths if changes and path not in known and path not in unread]
    for path, found in worktree.find_all(added):
        # Only pages are compared by text, so only they need to be readable by id.
        if found and found.data is not None and names.is_page(path):
            worktree.repository.objects.add(BLOB, found.data, spill=False)
        if found and (found.data is not None or found.entry.id in blobs):
            changes[path] = Change(None, found.entry)
    return changes
