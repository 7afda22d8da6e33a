"""Find the git checkout that a folder is in, without loading a git library."""

import os


def root_of(folder: str) -> str | None:
    """Return the top folder of the nearest checkout, or None outside any."""
    while not _is_root(folder):
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent
    return folder


def _is_root(folder: str) -> bool:
    # An empty .git is no repository. A sandbox makes one for as long as a command runs, to keep that name read-only.
    git = os.path.join(folder, ".git")
    try:
        return os.path.lexists(os.path.join(git, "HEAD")) if os.path.isdir(git) else os.path.getsize(git) > 0
    except (OSError, ValueError):
        return False
