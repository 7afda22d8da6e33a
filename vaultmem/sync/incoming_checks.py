"""Refuse incoming changes that are unsafe to check out. All checks run before any file changes."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping

from vaultmem.base import disk
from vaultmem.base.regex import lazy
from vaultmem.errors import SyncError
from vaultmem.git.program import has_git
from vaultmem.git.trees import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Change
from vaultmem.git.worktree import TOO_LONG, WorkTree, is_volatile
from vaultmem.settings import config
from vaultmem.text import names

# Every spelling that Windows or macOS would take for `.git`.
_GIT_FOLDER = lazy(r"(\.git|git~1)[. ]*(:.*)?", re.I | re.S)
_UNSEEN = lazy("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_MODES = (FILE, EXECUTABLE, SYMLINK, SUBMODULE, 0o100664)  # the last is from early versions of git
_NAME_BYTES = 255


def check_incoming(worktree: WorkTree, changes: Mapping[str, Change], tree: str) -> None:
    for path, (_, after) in changes.items():
        if after and (problem := _path_problem(path) or ("" if after.mode in _MODES else "its mode is unknown")):
            raise _refusal(path, problem)
        if after and worktree.is_too_long(path):
            raise _refusal(path, TOO_LONG)
    repository = worktree.repository
    if (change := changes.get(config.VAULT_CONFIG)) and change.after and change.after.is_file:
        config.parse_vault_config(repository.objects.read(change.after.id), f"The remote's {config.VAULT_CONFIG}")
    if changes and worktree.folder.ignores_case():
        counts = Counter(map(names.fold, repository.trees.files(tree)))
        if twin := next((path for path in changes if counts[names.fold(path)] > 1), None):
            raise _refusal(twin, "another name differs from it only in case, and this disk cannot hold both")


def _refusal(path: str, problem: str) -> SyncError:
    return SyncError(
        f"The remote has a file that is unsafe here, {disk.printable(path)!r}: {problem}. "
        "Nothing was changed. Rename or remove it in another clone, push, and sync again."
    )


def _path_problem(path: str) -> str:
    if any(part.strip(" ") in (".", "..") for part in re.split(r"[/\\]", path)) or "" in path.split("/"):
        return "it leads out of the vault"
    if any(_GIT_FOLDER.fullmatch(_UNSEEN.sub("", part)) for part in re.split(r"[/\\]", path)):
        return "it leads into .git"
    if any(len(disk.to_bytes(part)) > _NAME_BYTES for part in path.split("/")):
        return "its name is too long"
    problem = names.portability_problem(path) if os.name == "nt" else ""
    return problem if problem.startswith("Windows") else ""


def check_replaceable(worktree: WorkTree, changes: Mapping[str, Change], held: Collection[str]) -> None:
    """Refuse to replace a file that git does not track, which may be private, or whose state only git can tell."""
    folder = worktree.folder
    added = {path: after for path, (before, after) in changes.items() if after and not before and path not in held}
    present = [path for path in added if not is_volatile(path) and folder.stat_file(path)]
    misspelt = folder.misspelt(present)
    vacated = {names.fold(path) for path, change in changes.items() if not change.after and path not in held}
    spared = set(map(names.fold, held))
    for path in present:
        if path in misspelt and names.fold(path) in vacated:
            continue
        is_held_twin = path in misspelt and names.fold(path) in spared
        if is_held_twin or not (worktree.holds(path, added[path].id) or worktree.wants(path)):
            raise SyncError(
                f"The remote has {disk.printable(path)}, and so does this folder, where it is not synced. "
                "Nothing was changed. Move the local file aside and sync again."
            )
    for path, converter in () if has_git() else worktree.attributes.filters(changes).items():
        before = changes[path].before
        if before and path not in held and not worktree.holds(path, before.id):
            raise SyncError(
                f"The remote changed {disk.printable(path)}, which git passes through {converter}. "
                "Nothing was changed. Install git, which alone can run that, and sync again."
            )
