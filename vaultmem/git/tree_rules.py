"""The ignore and attribute rules of a tree that is not checked out."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from vaultmem.base import disk
from vaultmem.git.repository import Repository
from vaultmem.git.rules import ATTRIBUTES_FILE, IGNORE_FILE, RuleFiles
from vaultmem.text import names


@contextmanager
def rules_of(repository: Repository, tree: str | None, paths: Iterable[str]) -> Iterator[RuleFiles]:
    """Yield the tree's rule files for these paths, written to a temporary folder that git can run in."""
    folders = {parent for path in paths for parent in ("", *disk.parents(path))}
    current, vault = repository.tree_of(repository.head()), disk.Folder(repository.root)

    def content_of(path: str) -> Iterable[bytes] | None:
        if entry := repository.trees.lookup(tree, path):
            return repository.objects.chunks(entry.id) if entry.is_file else []
        if repository.trees.lookup(current, path):
            return []  # without a file, git would fall back on the one in its index
        return vault.chunks(path) if vault.stat_file(path) else None  # an untracked one stays

    with tempfile.TemporaryDirectory(prefix="vaultmem-") as root:
        rules = RuleFiles(repository, Path(root))
        for folder, name in product(folders, (IGNORE_FILE, ATTRIBUTES_FILE)):
            if (content := content_of(path := names.join(folder, name))) is not None:
                os.makedirs(rules.folder.native(folder), exist_ok=True)
                disk.write_file(rules.folder.native(path), content, durably=False)
        yield rules
