"""Rebuild local commits: on another history, or without what must not be pushed."""

import re
from collections.abc import Collection

from vaultmem.git import ancestry
from vaultmem.git.commit_guard import Guard, scanned_text, secrets_in
from vaultmem.git.commits import CommitInfo, Note
from vaultmem.git.objects import BLOB, COMMIT
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.sync.outgoing_checks import OutgoingVersion
from vaultmem.sync.treemerge import join, merge_trees
from vaultmem.text import secrets
from vaultmem.text.encoding import decode


def withdrawn(repository: Repository, head: str, tip: str | None, published: Collection[str]) -> set[str]:
    """Return the local commits that were once on the remote, and that it has since dropped."""
    if not published:
        return set()
    if tip is None:
        return set(published)
    graph = ancestry.Ancestry(repository, [head, tip, *published])
    return graph.only_in(head, tip) & graph.reachable(published)


def reverted(repository: Repository, dropped: Collection[str], head: str, replayed: str) -> dict[str, Change]:
    """How the files that the dropped commits had changed would differ after a replay."""
    touched: set[str] = set()
    for commit in map(repository.commit, dropped):
        touched.update(repository.trees.diff(repository.tree_of(next(iter(commit.parents), None)), commit.tree))
    changes = repository.trees.diff(repository.tree_of(head), repository.tree_of(replayed))
    return {path: change for path, change in changes.items() if path in touched}


def replay(repository: Repository, head: str, tip: str | None, published: Collection[str]) -> str:
    """The work that was never pushed, as new commits on `tip`. None descends from a withdrawn commit."""
    if tip is None:
        return repository.new_commit(repository.commit(head).tree, [], Note("Start the history again"))
    return rebase(repository, ancestry.only_in(repository, head, tip, *published), tip, purged=True)


def rebase(repository: Repository, commits: set[str], onto: str, *, purged: bool = False) -> str:
    """Replay each commit's change on `onto`, and return the new tip. See `merge_trees` for `purged`."""
    for commit in map(repository.commit, ancestry.oldest_first(repository, commits)):
        if commit.parents == (onto,):
            onto = commit.id
        elif len(commit.parents) < 2 or not commit.trailer("Machine"):  # our merges add nothing of their own
            before = repository.commit(onto).tree
            tree = merge_trees(repository, _tree_before(repository, commit), before, commit.tree, purged=purged).tree
            if tree != before:
                onto = copy_commit(repository, commit.id, tree, [onto], commit.message)
    return onto


def _tree_before(repository: Repository, commit: CommitInfo) -> str | None:
    """Return the tree to diff a commit against: its parent's, or for a manual merge the automatic result."""
    joined = commit.parents[0] if commit.parents else None
    for parent in commit.parents[1:]:
        joined = join(repository, joined or parent, parent, "")[0]
    return repository.tree_of(joined)


def scrub(
    repository: Repository, guard: Guard, head: str, outgoing: set[str], unpushable: Collection[OutgoingVersion]
) -> str:
    """Rebuild `head` without the unfit versions, and with the outgoing commits' new credentials redacted."""
    fingerprints = {finding.secret.fingerprint for commit in outgoing for finding in guard.findings_in(commit)}

    def cleaned(text: str) -> str:
        return secrets.without(text, [secret for secret in secrets.find(text) if secret.fingerprint in fingerprints])

    copies: dict[str, str] = {}
    for commit in map(repository.commit, ancestry.oldest_first(repository, outgoing)):
        parents = [copies.get(parent, parent) for parent in commit.parents]
        changes: dict[str, TreeEntry | None] = {}
        # Against the cleaned parent, so that a file which merely keeps its credential shows as changed.
        for path, (_, after) in repository.trees.diff(
            repository.tree_of(parents[0] if parents else None), commit.tree
        ).items():
            if after and OutgoingVersion(path, after.id) in unpushable:
                changes[path] = _earlier_entry(repository, parents, path)
            elif after and after.is_file and fingerprints:
                found = secrets_in(repository.objects.chunks(after.id))
                if any(secret.fingerprint in fingerprints for _, secret in found):
                    data = repository.objects.read(after.id)
                    after = TreeEntry(
                        after.mode, repository.objects.add(BLOB, decode(data).encode(cleaned(scanned_text(data))))
                    )
                changes |= {path: None, cleaned(path): after}
        tree, message = repository.trees.splice(commit.tree, changes), cleaned(commit.message)
        if (tree, tuple(parents), message) != (commit.tree, commit.parents, commit.message):
            copies[commit.id] = copy_commit(repository, commit.id, tree, parents, message)
    return copies.get(head, head)


def _earlier_entry(repository: Repository, parents: list[str], path: str) -> TreeEntry | None:
    """What the parents have at `path`. Of a merge's two, the second counts if it changed the file."""
    entries = [repository.trees.lookup(repository.tree_of(parent), path) for parent in parents]
    if len(entries) > 1:
        bases = ancestry.Ancestry(repository, parents).merge_bases(parents[:1], parents[-1])
        if entries[-1] != repository.trees.lookup(repository.tree_of(next(iter(bases), None)), path):
            return entries[-1]
    return next(iter(entries), None)


def copy_commit(repository: Repository, commit: str, tree: str, parents: list[str], message: str) -> str:
    """Create a copy of a commit that keeps the original's author and dates."""
    header = repository.objects.read(commit).partition(b"\n\n")[0]
    people = re.findall(rb"^(?:author|committer) .*", header, re.M)
    lines = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents), *people]
    return repository.objects.add(COMMIT, b"\n".join([*lines, b"", message.encode()]))
