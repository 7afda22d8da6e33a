"""Run git's own filters, such as LFS and git-crypt. vaultmem never commits what they produce."""

import os
from collections.abc import Sequence
from typing import IO

from vaultmem.base import disk
from vaultmem.git.program import git_output, git_to_file, has_git
from vaultmem.git.rules import RuleFiles

LFS_POINTER, GIT_CRYPT = b"version https://git-lfs.github.com/spec/", b"\0GITCRYPT\0"
_TIMEOUT_SECONDS = 600.0  # a filter may download a large file without any output


def clean_ids(files: RuleFiles, paths: Sequence[str]) -> dict[str, str]:
    """The blob that `git add` would make of each file. A file is left out if git cannot tell."""
    if not (paths and has_git()):
        return {}
    feed = b"".join(_quoted(path) + b"\n" for path in paths)
    output = git_output(files.folder.root, "hash-object", "--stdin-paths", feed=feed, timeout=_TIMEOUT_SECONDS)
    return dict(zip(paths, (output or b"").decode().split(), strict=False))


def smudge(files: RuleFiles, path: str, blob: str, output: IO[bytes]) -> bool:
    """Write what git would put on disk for this blob. False if git or the filter is missing, or fails."""
    command = [*files.options, "cat-file", "--filters", f"--path={os.fsdecode(disk.to_bytes(path))}", blob]
    return has_git() and git_to_file(files.folder.root, *command, output=output, timeout=_TIMEOUT_SECONDS)


def _quoted(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in disk.to_bytes(path))
