"""Refuse to push commits that contain a credential, an oversized file or a private one."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from vaultmem.base import disk
from vaultmem.errors import SecretError, SyncError
from vaultmem.git import ancestry, tree_rules
from vaultmem.git.commit_guard import RAISE_LIMIT, Guard
from vaultmem.git.ignoring import Ignore
from vaultmem.git.repository import Repository
from vaultmem.git.worktree import WorkTree
from vaultmem.replies.text import listed
from vaultmem.settings import config
from vaultmem.text.names import original_of

_STOPPED = "Changes were pulled, but nothing was pushed. Run `vaultmem sync --scrub` to rebuild the unpushed commits"


class OutgoingVersion(NamedTuple):
    path: str
    blob: str


class _NewVersion(NamedTuple):
    """A file version that a commit has and none of its parents has."""

    version: OutgoingVersion
    is_new_path: bool
    is_merge: bool
    by_git: bool  # a person's own commit, which has been through git's rules


def check(worktree: WorkTree, guard: Guard, commits: set[str], tips: Collection[str | None]) -> None:
    """Raise if the commits must not be pushed. `tips` are the remote branches that they would be added to."""
    if found := unpushable(worktree, guard, commits, tips):
        reasons = {disk.printable(version.path): reason for version, reason in found.items()}
        files = listed([f"{path} ({reason})" for path, reason in reasons.items()], 5)
        advice = f" {RAISE_LIMIT}" if any("over the limit" in reason for reason in reasons.values()) else ""
        raise SyncError(
            f"Unpushed commits hold files that must not be pushed: {files}. "
            f"{_STOPPED} without them; no file on disk is changed.{advice}"
        )
    for commit in commits:
        if finding := next(guard.findings_in(commit), None):
            raise SecretError(
                f"{finding} in the unpushed commit {commit[:12]}. {_STOPPED} without it. {finding.allow_hint}"
            )


def unpushable(
    worktree: WorkTree, guard: Guard, commits: set[str], tips: Collection[str | None]
) -> dict[OutgoingVersion, str]:
    """The file versions in these commits that are too large or private, each with the reason."""
    repository = worktree.repository
    new = [each for commit in ancestry.oldest_first(repository, commits) for each in _new_versions(repository, commit)]
    ours = [each for each in new if not (each.by_git or each.is_merge)]
    private = _unfiltered(worktree, ours, {each.version.blob for each in new if each.by_git})
    private |= _ignored(worktree, ours, tips)
    reasons = {version.path: reason for version, reason in private.items()}
    for each in new:  # a merge may have carried their text into a new version, or into a conflicted copy
        path = original_of(each.version.path) or each.version.path
        if each.is_merge and path in reasons:
            private[each.version] = reasons[path]
    found = private | {
        each.version: f"it {reason}"
        for each in new
        if (reason := guard.why_too_large(repository.objects.size(each.version.blob)))
    }
    trees = (repository.trees.files(repository.tree_of(tip)) for tip in (tips if found else ()))
    published = {entry.id for files in trees for entry in files.values()}
    return {version: reason for version, reason in found.items() if version.blob not in published}


def _new_versions(repository: Repository, commit_id: str) -> Iterator[_NewVersion]:
    commit = repository.commit(commit_id)
    diffs = [repository.trees.diff(repository.tree_of(parent), commit.tree) for parent in commit.parents or [None]]
    for path, (before, after) in diffs[0].items():
        if after and after.is_file and all(path in diff for diff in diffs):
            yield _NewVersion(
                OutgoingVersion(path, after.id), not before, len(diffs) > 1, not commit.trailer("Machine")
            )


def _unfiltered(worktree: WorkTree, ours: list[_NewVersion], made_by_git: set[str]) -> dict[OutgoingVersion, str]:
    """Return the versions that vaultmem committed unfiltered, but that a later rule wants filtered."""
    filters = worktree.attributes.filters({each.version.path for each in ours})
    clean_ids = worktree.clean_ids(filters)
    return {
        OutgoingVersion(path, blob): f"git passes it through {filters[path]}, but it was committed unfiltered"
        for path, blob in (each.version for each in ours)
        if path in filters
        and blob not in made_by_git
        and (clean_ids.get(path) != blob or worktree.holds_unfiltered(path, blob))
    }


def _ignored(worktree: WorkTree, ours: list[_NewVersion], tips: Collection[str | None]) -> dict[OutgoingVersion, str]:
    """Return the versions that vaultmem committed before they were untracked, or before an ignore rule arrived."""
    repository = worktree.repository
    ignored = worktree.ignore.matching({each.version.path for each in ours} - {config.VAULT_CONFIG})
    if not ignored:
        return {}
    staging = worktree.read_staging()
    private = {path for path in ignored if not staging.has(path) and worktree.folder.stat_file(path)}
    added = ignored & {each.version.path for each in ours if each.is_new_path}

    def ignored_by(tree: str | None) -> set[str]:
        with tree_rules.rules_of(repository, tree, added) as rules:
            return Ignore(rules).matching(path for path in added if not repository.trees.lookup(tree, path))

    for tip in filter(None, tips if added else ()):
        private |= ignored_by(repository.tree_of(tip)) - ignored_by(None)
    return {each.version: "git is told to ignore it" for each in ours if each.version.path in private}
