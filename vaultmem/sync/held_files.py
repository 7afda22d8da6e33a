"""Which uncommitted files sync holds back, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from vaultmem.base import disk
from vaultmem.git.attributes import Attributes
from vaultmem.git.commit_guard import RAISE_LIMIT, Guard
from vaultmem.git.ignoring import Ignore
from vaultmem.git.rules import RuleFiles
from vaultmem.git.worktree import WorkTree
from vaultmem.text import names, secrets
from vaultmem.text.names import original_of

Kind = Literal["private", "filter", "size", "name", "secret"]


class Hold(NamedTuple):
    kind: Kind
    message: str


def all_holds(worktree: WorkTree, guard: Guard, paths: Collection[str]) -> dict[str, Hold]:
    """Return the holds of `by_rule`, plus the files with a new credential."""
    holds = by_rule(worktree, guard, paths)
    scanner = guard.scanner(worktree.committed_among(paths).values())
    for path in paths:
        if path not in holds and (finding := next(scanner.findings(path, worktree.folder.chunks(path)), None)):
            holds[path] = Hold("secret", finding.held_back())
    return holds


def by_rule(worktree: WorkTree, guard: Guard, paths: Collection[str]) -> dict[str, Hold]:
    """The files that git would filter, skip or ignore, that are too large, or that this disk cannot tell apart."""
    if not paths:
        return {}
    return {
        **dict(_too_large(worktree, guard, paths)),
        **dict(_sharing_a_file(worktree, paths)),
        **_filtered(worktree.attributes, paths),
        **dict(_private(worktree, paths)),
    }


def by_incoming_rules(worktree: WorkTree, rules: RuleFiles, tree: str, paths: Collection[str]) -> dict[str, Hold]:
    """The files that the rules of a fetched tree would filter, or ignore because that tree does not track them."""
    lookup = worktree.repository.trees.lookup
    untracked = (path for path in paths if not lookup(tree, path) and worktree.folder.stat_file(path))
    ignored = Ignore(rules).matching(untracked)
    holds = {path: _hold("private", path, "the remote's .gitignore leaves it out.") for path in ignored}
    return holds | _filtered(Attributes(rules), paths)


def _hold(kind: Kind, path: str, reason: str) -> Hold:
    return Hold(kind, f"{secrets.masked(disk.printable(path))} is held back: {reason}")


def _filtered(attributes: Attributes, paths: Collection[str]) -> dict[str, Hold]:
    originals = {path: original for path in paths if (original := original_of(path))}
    filters = attributes.filters([*paths, *originals.values()])
    copies = {
        path: _hold("filter", path, f"it is a copy of a file that git passes through {filters[original]}.")
        for path, original in originals.items()
        if original in filters
    }
    return copies | {
        path: _hold("filter", path, f"git passes it through {filters[path]}. Commit it with git.")
        for path in paths
        if path in filters
    }


def _private(worktree: WorkTree, paths: Collection[str]) -> Iterator[tuple[str, Hold]]:
    staging = worktree.read_staging()
    for path in paths:
        if mark := staging.mark(path):
            reason = f"git is told to skip its changes. To share them, run `git update-index --no-{mark}` on it."
            yield path, _hold("private", path, reason)
    unstaged = worktree.committed_among(path for path in paths if not staging.has(path))
    for path in worktree.ignore.matching(filter(worktree.folder.stat_file, unstaged)):
        reason = "it is ignored and out of git's index. Run `git commit` to remove it from the other machines too."
        yield path, _hold("private", path, reason)


def _too_large(worktree: WorkTree, guard: Guard, paths: Collection[str]) -> Iterator[tuple[str, Hold]]:
    sizes = {path: info.st_size for path in paths if (info := worktree.folder.stat_file(path))}
    reasons = {path: reason for path, size in sizes.items() if (reason := guard.why_too_large(size))}
    committed = defaultdict(set)
    for entry in worktree.committed_among(paths if reasons else ()).values():
        if entry.is_file:
            committed[worktree.repository.objects.size(entry.id)].add(entry.id)
    for path, reason in reasons.items():
        only_moved = any(worktree.holds_unfiltered(path, blob) for blob in committed[sizes[path]])
        if not only_moved:
            yield path, _hold("size", path, f"it {reason}. Ignore it, or track it with git LFS. {RAISE_LIMIT}")


def _sharing_a_file(worktree: WorkTree, paths: Collection[str]) -> Iterator[tuple[str, Hold]]:
    """Hold committed files that differ but share one name on this disk, as after a `git clone` on a Mac."""
    repository = worktree.repository
    if not (misspelt := set(map(names.fold, worktree.folder.misspelt(paths)))):
        return
    blobs = defaultdict(set)
    for path, entry in repository.trees.files(repository.tree_of(repository.head())).items():
        blobs[names.fold(path)].add(entry.id)
    for path in paths:
        if names.fold(path) in misspelt and len(blobs[names.fold(path)]) > 1:
            reason = "another file's name differs only in case or Unicode form. Rename one on a disk that holds both."
            yield path, _hold("name", path, reason)
