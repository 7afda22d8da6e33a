"""The folders of a project that its `docs` setting names, and the pages in them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from vaultmem.base import appdata

INSTRUCTIONS = "@instructions"  # in place of a folder: the instruction files, wherever they are
MAX_ENTRIES = 10_000  # every hook lists them
_IGNORE_FILE = ".gitignore"


def cache_folder(root: str = "") -> str:
    """Return the folder for one checkout's index, or the folder of them all."""
    return os.path.join(appdata.app_folder("cache"), "docs", root and appdata.file_name(os.path.basename(root), root))


def inside(root: str, folder: str) -> str | None:
    """Return the folder's real path relative to the checkout, or None if it leaves that, or leads into `.git`."""
    with suppress(ValueError):  # a NUL, or another drive
        top = os.path.realpath(root)
        parts = os.path.relpath(os.path.realpath(os.path.join(top, folder)), top).split(os.sep)
        if not (folder.startswith("~") or {"..", ".git"} & {part.lower() for part in parts}):
            return "" if parts == ["."] else "/".join(parts)
    return None


def entries(root: str, folders: Iterable[str]) -> dict[str, os.stat_result]:
    """Return everything in the folders by its path, up to the limit. No symlink is followed."""
    real = dict.fromkeys(found for folder in folders if (found := inside(root, folder)) is not None)
    return dict(islice((entry for folder in real for entry in _walk(root, folder)), MAX_ENTRIES))


def checksum(root: str, found: dict[str, os.stat_result]) -> str:
    """Return a value that changes with any of the entries, or with a .gitignore above them."""
    parents = {path[: at + 1] for path in {path.rpartition("/")[0] + "/" for path in found} for at in _slashes(path)}
    rules = [appdata.load(os.path.join(root, parent.lstrip("/"), _IGNORE_FILE)) for parent in sorted({"", *parents})]
    return appdata.checksum(repr([rules, sorted((path, signature(info)) for path, info in found.items())]))


def signature(info: os.stat_result) -> str:
    return f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size}"


def _slashes(path: str) -> Iterator[int]:
    return (at for at, char in enumerate(path) if char == "/")


def _walk(root: str, folder: str) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [folder]
    for parent in waiting:
        with suppress(OSError), os.scandir(os.path.join(os.fsencode(root), os.fsencode(parent))) as listing:
            for entry in listing:
                path = f"{parent}/{entry.name.decode(errors='replace')}".lstrip("/")
                if not entry.name.startswith(b".") and "\ufffd" not in path and path.splitlines() == [path]:
                    yield path, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{parent}/{os.fsdecode(entry.name)}".lstrip("/"))
