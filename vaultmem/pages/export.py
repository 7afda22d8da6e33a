"""`export`: copy the vault's files to a plain folder. Nothing there is overwritten."""

import filecmp
import os
import shutil
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError
from vaultmem.results.memory import Transfer
from vaultmem.results.pages import Problem
from vaultmem.store.store import Store


def export(store: Store, root: Path) -> Transfer:
    """Copy the pages and their attachments, byte for byte, without git or any settings."""
    refuse_overlap(store, root)
    root.mkdir(parents=True, exist_ok=True)
    target, written, skipped = disk.Folder(root), [], []
    for name in store.catalog.files():
        original, copy = store.worktree.folder.native(name), target.native(name)
        is_copied = bool(target.stat_file(name)) and filecmp.cmp(original, copy, shallow=False)
        if target.blocker(name) or (target.lstat(name) and not is_copied):
            skipped.append(Problem(path=name, line=0, kind="skipped", message="something else of that name is there"))
        else:
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copyfile(original, copy)
            written.append(name)
    return Transfer(path=str(root), files=written, skipped=skipped)


def refuse_overlap(store: Store, folder: Path) -> None:
    if folder.is_relative_to(store.root) or store.root.is_relative_to(folder):
        raise InvalidInputError(f"{folder} overlaps the vault. Name a folder outside it.")
