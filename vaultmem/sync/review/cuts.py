"""What reviewers cut from a proposal, and who did."""

from collections.abc import Iterator

from vaultmem.git import ancestry
from vaultmem.git.repository import Repository
from vaultmem.state.rejections import Rejection
from vaultmem.text import claims, entries, fields, names


def cuts(repository: Repository, before: str, after: str, proposed: str | None) -> Iterator[Rejection]:
    """Yield the claims that the local branch had at `before`, and lacks after the review's outcome was applied.

    `proposed` is the commit that the reviewers saw, or None if they rejected all of it.
    """
    changes = repository.trees.diff(repository.tree_of(before), repository.tree_of(after))
    pages = {
        path: (repository.text(old), repository.text(new))
        for path, (old, new) in changes.items()
        if names.is_page(path)
    }
    kept = {claim.key for _, new in pages.values() for claim in claims.claims_of(new)}
    for path, (old, _) in pages.items():
        lost = [claim for claim in claims.claims_of(old) if claim.key not in kept]
        how, time = _reviewer(repository, proposed, after, path) if lost else ("", 0)
        for claim in lost:
            line = old[claim.start : claim.end]
            entity = (entry := entries.parse(line)) and entry.about
            yield Rejection(entity or names.name_of(path), claim.words, fields.project_in(line), how, time)


def _reviewer(repository: Repository, proposed: str | None, after: str, path: str) -> tuple[str, int]:
    """Name the author of the latest commit by a person that changed the page. Git cannot tell who closed a request."""
    trees = repository.trees
    later = ancestry.only_in(repository, after, proposed) if proposed else ()
    for commit in sorted(map(repository.commit, later), key=lambda one: -one.time):
        parent = repository.tree_of(commit.parents[0] if commit.parents else None)
        if not commit.trailer("Machine") and trees.lookup(parent, path) != trees.lookup(commit.tree, path):
            return f"{commit.author} cut it in review", commit.time
    return "A reviewer rejected it", 0
