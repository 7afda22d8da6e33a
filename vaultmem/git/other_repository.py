"""Ask git about the files of someone else's repository: which it ignores, and when each was committed."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from vaultmem.base import disk
from vaultmem.git.program import READ_ONLY, git_output, has_git
from vaultmem.text import names
from vaultmem.text.encoding import REV_LENGTH

_LOGGED = re.compile(rb"(?:^|\0)(\d+)(?=\0)|:\d+ \d+ \w+ (\w+) \w\0([^\0]+)")


def ignored(folder: Path, paths: Collection[str], timeout: float) -> set[str]:
    listed = _git(folder, timeout, paths, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")
    return set(paths) & set(listed.decode(errors="replace").split("\0"))


def tracked(folder: Path, paths: Collection[str], timeout: float) -> set[str]:
    return set(paths) & set(_git(folder, timeout, paths, "ls-files", "-z").decode(errors="replace").split("\0"))


def commit_times(folder: Path, paths: Collection[str], timeout: float) -> dict[tuple[str, str], int]:
    """Return when each rev of each file was committed. A checkout gives every file the time of the clone."""
    options = ("--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=%at", "-z", "--relative")
    times: dict[tuple[str, str], int] = {}
    moment = 0
    for when, blob, path in _LOGGED.findall(_git(folder, timeout, paths, "log", *options)):
        moment = int(when) if when else moment
        times.setdefault((path.decode(errors="replace"), blob[:REV_LENGTH].decode()), moment)
    return times


def _git(folder: Path, timeout: float, paths: Collection[str], *arguments: str) -> bytes:
    """Return nothing if git is not installed, or the folder is in no repository."""
    if not (paths and has_git()):
        return b""
    words = (*READ_ONLY, "--literal-pathspecs", *arguments, "--", *_parents(paths))
    return git_output(folder, *(os.fsdecode(disk.to_bytes(word)) for word in words), timeout=timeout) or b""


def _parents(paths: Collection[str]) -> list[str]:
    """Return the outermost folders of the paths, which fit on a command line as the paths may not."""
    folders = {names.folder_of(path) for path in paths}
    return ["."] if "" in folders else sorted(one for one in folders if folders.isdisjoint(disk.parents(one)))
