"""Put incoming LFS, git-crypt and other filtered files on disk as git's own filter gives them.

A checkout writes them as they are stored. The filter runs afterwards, without the write lock, since it may
wait for the network.
"""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vaultmem.base import disk, renaming
from vaultmem.git.program import has_git
from vaultmem.git.trees import TreeEntry
from vaultmem.git.worktree import GIT_CRYPT, LFS_POINTER, WorkTree, smudge
from vaultmem.git.writer import Writer
from vaultmem.replies.text import listed
from vaultmem.text import names

_STORED_FORMS = {
    LFS_POINTER: "These are only LFS pointers: {}. Install git and git-lfs, run `git lfs install`, and sync.",
    GIT_CRYPT: "git-crypt is locked, so these are still encrypted: {}. Run `git-crypt unlock` in the vault.",
}


def queue(worktree: WorkTree, paths: Collection[str]) -> None:
    """Queue files for smudging. Call it before the checkout, so that the next sync can finish after a crash."""
    if paths:
        _save_queue(worktree, {*_queued(worktree), *paths})


def smudge_queued(worktree: WorkTree, writer: Writer) -> list[str]:
    """Run the filter on the queued files and on any LFS pointer. Returns notes on those that are still unusable."""
    queued = _queued(worktree)
    has_lfs = any(worktree.repository.setting("filter", "lfs", key) for key in ("process", "smudge"))
    pointers = _in_stored_form(worktree)[LFS_POINTER] if has_lfs else []
    written: dict[str, tuple[TreeEntry, os.stat_result]] = {}
    failed = []
    for path in worktree.attributes.filters(sorted({*queued, *pointers})):
        entry = worktree.committed(path)
        if entry and entry.is_file and worktree.holds_unfiltered(path, entry.id):
            if not _smudge(worktree, path, entry):
                failed.append(path)
            elif info := worktree.folder.stat_file(path):
                written[path] = entry, info
    clean_ids = worktree.clean_ids(written)
    if done := {path: (entry, info) for path, (entry, info) in written.items() if clean_ids.get(path) == entry.id}:
        writer.run(lambda: writer.refresh_index(done))
    if queued or failed:
        _save_queue(worktree, failed)
    if failed:
        cause = "git's filter failed on" if has_git() else "git is not installed to run the filter for"
        shown = listed([disk.printable(path) for path in failed], 5)
        return [f"{cause} {shown}, so the disk has the stored form. The next sync tries again."]
    return list(unusable(worktree).values()) if queued else []


def unusable(worktree: WorkTree) -> dict[str, str]:
    """A message for each kind of file that is on disk as a pointer or as ciphertext, by the first such path."""
    return {
        paths[0]: _STORED_FORMS[start].format(listed([disk.printable(path) for path in paths], 5))
        for start, paths in _in_stored_form(worktree).items()
        if paths
    }


def _in_stored_form(worktree: WorkTree) -> dict[bytes, list[str]]:
    repository = worktree.repository
    found: dict[bytes, list[str]] = {start: [] for start in _STORED_FORMS}
    for path in worktree.attributes.filters(repository.trees.raw_files(repository.tree_of(repository.head()))):
        head = next(worktree.folder.chunks(path, 64), b"")
        for start in filter(head.startswith, found):
            found[start].append(path)
    return found


def _smudge(worktree: WorkTree, path: str, entry: TreeEntry) -> bool:
    """Run git's smudge filter on a file, and return False if it fails. A file saved meanwhile is left alone."""
    temporary = worktree.folder.native(names.join(names.folder_of(path), ".vaultmem-smudge.tmp"))
    info = worktree.folder.stat_file(path)
    try:
        with disk.create_file(temporary, info.st_mode & 0o777 if info else 0o666) as file:
            if not smudge(worktree.rules, path, entry.id, file):
                return False
            os.fsync(file.fileno())
        if worktree.holds_unfiltered(path, entry.id):
            renaming.replace(temporary, worktree.folder.native(path), unless_changed=True)
        return True
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _queue_file(worktree: WorkTree) -> Path:
    return worktree.repository.own_folder / "to-smudge"


def _queued(worktree: WorkTree) -> list[str]:
    with suppress(FileNotFoundError, ValueError):
        return list(json.loads(_queue_file(worktree).read_bytes()))
    return []


def _save_queue(worktree: WorkTree, paths: Collection[str]) -> None:
    disk.write_atomically(_queue_file(worktree), json.dumps(sorted(paths)).encode(), durably=True)
