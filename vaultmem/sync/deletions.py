"""Stop a sync that would spread a mass deletion. A file that was emptied counts as deleted."""

from collections.abc import Iterable, Mapping, Sequence

from vaultmem.base import disk
from vaultmem.errors import SyncError
from vaultmem.git.renames import find_renames
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.git.worktree import WorkTree
from vaultmem.settings import config
from vaultmem.text import code_stamps, names

_FEW, _MANY = 4, 200
_BLANK = b" \t\r\n\f\v\0\xef\xbb\xbf\xff\xfe"  # white space, NULs and byte-order marks


def check_on_disk(worktree: WorkTree, paths: Sequence[str], changes: Mapping[str, Change], tree: str | None) -> None:
    """Raise if the uncommitted edits `paths` are a mass deletion. `changes` are their deletions and additions."""
    repository = worktree.repository
    emptied = {
        path
        for path, entry in worktree.committed_among(paths if len(paths) > _FEW else ()).items()
        if worktree.folder.stat_file(path)
        and _is_blank(worktree.folder.chunks(path))
        and _has_content(repository, entry)
    }
    _check(repository, changes, emptied, tree, ("missing from", "the vault's folder"))


def check_commits(repository: Repository, changes: Mapping[str, Change], tree: str | None, where: str) -> None:
    """Raise if applying `changes` to `tree` would be a mass deletion."""
    emptied = {
        path
        for path, (before, after) in (changes.items() if len(changes) > _FEW else ())
        if before
        and after
        and after.is_file
        and not _has_content(repository, after)
        and _has_content(repository, before)
    }
    _check(repository, changes, emptied, tree, ("deleted in", where))


def _check(
    repository: Repository, changes: Mapping[str, Change], emptied: set[str], tree: str | None, wording: tuple[str, str]
) -> None:
    """Raise if too many files are deleted or emptied. Files that were only moved do not count."""
    gone = {path for path, change in changes.items() if not (change.after or code_stamps.is_file(path))}
    if len(gone | emptied) <= _FEW and config.VAULT_CONFIG not in gone:
        return
    gone -= find_renames(repository.objects, changes).keys()
    lost = gone | emptied
    total = sum(not names.is_hidden(path) for path in repository.trees.raw_files(tree))
    if config.VAULT_CONFIG in gone or len(lost) >= _MANY or (len(lost) > _FEW and 2 * len(lost) > total):
        deleted, where = wording
        what = " or ".join(verb for verb, paths in ((deleted, gone), ("emptied in", emptied)) if paths)
        raise SyncError(
            f"{len(lost):,} files, such as {disk.printable(max(lost))}, are {what} {where}. "
            "Sync has stopped and deleted nothing. "
            "If that is intended, run `vaultmem sync --allow-deletions`; if not, restore them first."
        )


def _has_content(repository: Repository, entry: TreeEntry) -> bool:
    return entry.is_file and not _is_blank(repository.objects.chunks(entry.id))


def _is_blank(chunks: Iterable[bytes]) -> bool:
    return not any(chunk.strip(_BLANK) for chunk in chunks)
