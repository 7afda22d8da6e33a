"""Decide whether a proposal was merged or rejected. A squash or a rebase leaves no ancestry, so compare content."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from vaultmem.git import ancestry
from vaultmem.git.commits import CommitInfo
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.merge import matching
from vaultmem.sync.review.proposal import Proposal, Push
from vaultmem.sync.review.request_state import RequestState
from vaultmem.sync.treemerge import base_tree, merge_commits, merge_trees
from vaultmem.text import frontmatter, names
from vaultmem.text.encoding import decode


class Verdict(NamedTuple):
    outcome: Literal["merged", "rejected"]
    push: Push  # the last that was judged; later work goes into the next proposal
    fully_merged: bool = False  # whether everything on the branch is known to have reached the shared branch
    certain: bool = True


def judge(
    repository: Repository,
    proposal: Proposal,
    branch_tip: str | None,
    shared: str,
    state: RequestState,
    *,
    just_pushed: bool = False,
) -> Verdict | None:
    """Return the proposal's outcome, or None while it is under review."""
    request = state.request
    if not proposal.pushes or (branch_tip and request and request.state == "open"):
        return None
    last = proposal.pushes[-1]
    seen = next((push for push in reversed(proposal.pushes) if request and push.tip == request.head), last)
    if request and request.state == "closed":
        return Verdict("rejected", seen)
    if branch_tip and has_landed(repository, branch_tip, shared):
        tree = repository.commit(shared).tree
        late = (
            merge_trees(repository, repository.tree_of(last.tip), repository.commit(branch_tip).tree, tree).tree != tree
        )
        return Verdict("merged", last, fully_merged=not late)  # a reviewer may have added a commit after the merge
    # With the branch gone, a merge that lacks the last push means that a reviewer removed it.
    for push in reversed(proposal.pushes) if branch_tip or just_pushed else [last]:
        if has_landed(repository, push.tip, shared, since=last.tip):
            return Verdict("merged", push)
    if request and request.state == "merged":
        return Verdict("merged", seen)
    if _landed_in_part(repository, proposal.branch, branch_tip or last.tip, shared, sure=bool(branch_tip)):
        return Verdict("merged", last)
    closed = next((push for push in proposal.pushes if push.tip == state.closed_at), None) if branch_tip else last
    if not closed:
        return None
    since = changes_proposed(repository, shared, last.tip)
    is_clean = since.keys().isdisjoint(changes_proposed(repository, last.tip, shared))
    return (
        None
        if branch_tip and state.needs_clean_merge and not is_clean
        else Verdict("rejected", closed, certain=is_clean)
    )


def has_landed(repository: Repository, tip: str, shared: str, since: str | None = None) -> bool:
    """Whether the shared branch has, or once had, every change of `tip`."""
    if ancestry.contains(repository, shared, tip):
        return True
    paths = changes_proposed(repository, tip, shared).keys()
    for commit in map(repository.commit, ancestry.only_in(repository, shared, since or tip)):
        if paths & _changes_of(repository, commit).keys():
            graph = ancestry.Ancestry(repository, [tip, commit.id])
            if merge_commits(repository, graph, tip, commit.id).tree == commit.tree:
                return True
    return False


def changes_proposed(repository: Repository, tip: str, shared: str | None) -> dict[str, Change]:
    graph = ancestry.Ancestry(repository, [tip, shared])
    base = base_tree(repository, graph, graph.merge_bases([tip], shared)) if shared else None
    return repository.trees.diff(base, repository.tree_of(tip))


def _landed_in_part(repository: Repository, branch: str, tip: str, shared: str, *, sure: bool) -> bool:
    """True if it was squashed or rebased with lines cut or reworded. With `sure`, the commit may add nothing else."""
    own = [repository.commit(commit) for commit in ancestry.only_in(repository, tip, shared)]
    machines, marks = {commit.trailer("Machine") for commit in own}, {commit.mark for commit in own}
    changes = changes_proposed(repository, tip, shared)
    proposed = _added_lines(repository, changes)
    for commit in map(repository.commit, ancestry.only_in(repository, shared, tip)):
        theirs = _changes_of(repository, commit)
        elsewhere = set(re.findall(r"^ *Machine: *(.*)", commit.message, re.M)) - machines
        picked_early = sure and commit.mark in marks and len(own) > 1
        if elsewhere or picked_early or not theirs.keys() & changes.keys():
            continue
        if all(mine.id in commit.message for mine in own):  # as `git merge --squash` writes it
            return True
        added = _added_lines(repository, theirs)
        unmatched = proposed - added
        reworded = [
            any(matching.similarity(line, mine) >= matching.SIMILAR for mine in unmatched) for line in added - proposed
        ]
        if branch in commit.message and (added & proposed or any(reworded)):
            return True
        if added & proposed and (not sure or (theirs.keys() <= changes.keys() and all(reworded))):
            return True
    return False


def _changes_of(repository: Repository, commit: CommitInfo) -> dict[str, Change]:
    return repository.trees.diff(repository.tree_of(commit.parents[0] if commit.parents else None), commit.tree)


def _added_lines(repository: Repository, changes: Mapping[str, Change]) -> set[str]:
    """Return the added lines of pages, without frontmatter and headings, which different authors write alike."""

    def lines(entry: TreeEntry | None) -> set[str]:
        text = decode(repository.objects.read(entry.id)).text if entry and entry.is_file else ""
        body = text[frontmatter.parse(text).body_start :].split("\n")
        return {line.strip() for line in body if matching.words(line) and not line.startswith(("#", "```", "~~~"))}

    pages = (change for path, change in changes.items() if names.is_page(path))
    return {line for before, after in pages for line in lines(after) - lines(before)}
