"""Apply incoming changes to files that are held back, without overwriting or publishing their content."""

import os
import shlex
import tempfile
from collections.abc import Iterable, Mapping

from vaultmem.base import disk, renaming
from vaultmem.git.attributes import Attributes
from vaultmem.git.file_update import ChangedMeanwhileError
from vaultmem.git.rules import RuleFiles
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.git.worktree import GIT_CRYPT, LFS_POINTER, WorkTree, smudge
from vaultmem.sync import files
from vaultmem.sync.held_files import Hold
from vaultmem.text import names


def apply_incoming(
    worktree: WorkTree, incoming_rules: RuleFiles, changes: Mapping[str, Change], holds: Mapping[str, Hold]
) -> list[str]:
    """Merge each change into its held file, and return notes on those that cannot be merged. Idempotent."""
    notes = []
    for path, hold in holds.items():
        before, after = changes.get(path, (None, None))
        if not (after and after.is_file and worktree.folder.stat_file(path)):
            continue
        if not worktree.holds(path, after.id) and not _merge(worktree, incoming_rules, path, before, after):
            if hold.kind in ("secret", "size"):
                copy = files.copy_path(path, after.id)
                if not worktree.holds(copy, after.id):
                    _replace(worktree, copy, None, worktree.content_for_disk(path, after.id))
            else:  # a copy would be synced, and could escape the rule that covers the file
                shown = disk.printable(path)
                notes.append(
                    f"{shown} changed here and on the remote, and cannot be merged. Yours stays on disk; "
                    f"`git cat-file --filters {shlex.quote(f'HEAD:{shown}')}` prints the remote's."
                )
    return notes


def _merge(
    worktree: WorkTree, incoming_rules: RuleFiles, path: str, before: TreeEntry | None, after: TreeEntry
) -> bool:
    """Merge one incoming change into the file on disk. Returns False if it cannot be merged as text."""
    info = worktree.folder.stat_file(path)
    if info is None or info.st_size > disk.STREAM_ABOVE:
        return False
    base = _readable(worktree.rules, path, before.id) if before and before.is_file else b""
    mine, theirs = worktree.read(path), _readable(incoming_rules, path, after.id)
    if base is None or mine is None or theirs is None:
        return False
    merged = files.merge_file(path, base, mine, theirs)
    if merged.copy is not None or merged.note:  # a note names a value that the merge would drop
        return False
    if merged.data != mine:
        _replace(worktree, path, mine, [worktree.for_disk(path, merged.data)])
    return True


def _readable(rules: RuleFiles, path: str, blob: str) -> bytes | None:
    """A blob after its filter, if it has one. None if it is large, or the filter does not make it readable."""
    objects = rules.repository.objects
    if objects.size(blob) > disk.STREAM_ABOVE:
        return None
    if not Attributes(rules).filter_of(path):
        return objects.read(blob)
    objects.persist([blob])  # git cannot read a merge result that is only in memory
    with tempfile.TemporaryFile() as file:
        if not (names.is_page(path) and smudge(rules, path, blob, file)):
            return None
        file.seek(0)
        data = file.read(disk.STREAM_ABOVE + 1)
    is_stored_form = data.startswith((LFS_POINTER, GIT_CRYPT))
    return None if is_stored_form or len(data) > disk.STREAM_ABOVE else data


def _replace(worktree: WorkTree, path: str, expected: bytes | None, content: Iterable[bytes]) -> None:
    temporary = worktree.folder.native(names.join(names.folder_of(path), ".vaultmem-held.tmp"))
    info = worktree.folder.stat_file(path)
    disk.write_file(temporary, content, info.st_mode & 0o777 if info else 0o666)
    if worktree.read(path) != expected:
        os.unlink(temporary)
        raise ChangedMeanwhileError(path)
    renaming.replace(temporary, worktree.folder.native(path), unless_changed=True)
