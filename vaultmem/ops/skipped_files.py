"""The part of `doctor` that names the pages and folders that the index never sees."""

import os
import stat
from collections.abc import Iterator

from vaultmem.base import disk
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.page import names
from vaultmem.results.pages import Problem
from vaultmem.store.store import Store

_NEAR_SUFFIXES = (".markdown", ".mdown", ".mkd", ".md.txt")


def left_out(store: Store) -> Iterator[Problem]:
    """Other than hidden and ignored ones, which are left out on purpose."""
    folder, is_ignored = store.worktree.folder, ignore_matcher(store.settings().ignore)

    def is_wanted(path: str) -> bool:
        return not is_ignored(path) and store.worktree.wants(path)

    def below(parent: str) -> Iterator[tuple[str, str]]:
        try:
            children = [names.join(parent, name) for name in sorted(folder.names_in(parent))]
            found = [(path, folder.lstat(path)) for path in children if not names.is_hidden(path)]
        except OSError as error:
            yield parent or ".", f"this folder cannot be read ({error.strerror}), so its pages are not indexed"
            return
        for path, info in found:
            if info and stat.S_ISDIR(info.st_mode) and not folder.blocker(f"{path}/"):
                if is_wanted(f"{path}/"):
                    yield from below(path)
            elif info and (cause := _cause(folder, path, info)) and is_wanted(path):
                yield path, cause

    for path, cause in below(""):
        yield Problem(path=store.printable(path), line=0, kind="skipped", message=cause)


def _cause(folder: disk.Folder, path: str, info: os.stat_result) -> str:
    """Why something that is not a real folder is left out, or nothing if it is not."""
    if stat.S_ISREG(info.st_mode):
        if names.is_page(path) and disk.printable(path) != path:
            return "its name is not UTF-8; it is not indexed"
        return "only a file that ends in .md is a page. Rename it" if path.lower().endswith(_NEAR_SUFFIXES) else ""
    if os.path.isdir(folder.native(path)):
        return "a symlink to a folder is not followed, so its pages are not indexed or synced. Move the folder here"
    if stat.S_ISLNK(info.st_mode) and not os.path.exists(folder.native(path)):
        return "a symlink to something that is missing; it is not indexed"
    if not names.is_page(path):
        return ""
    if stat.S_ISLNK(info.st_mode):
        return "a symlink is not followed, so this page is not indexed. Move the file here"
    return "not a regular file; it is not indexed"
