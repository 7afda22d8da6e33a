"""What git knows of a page's earlier versions."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from vaultmem.index.history import Logged
from vaultmem.ops.history import described
from vaultmem.page.encoding import decode
from vaultmem.results.pages import Commit
from vaultmem.store.store import Store


class Step(NamedTuple):
    commit: Logged
    before: str
    after: str


def steps(store: Store, path: str) -> Iterator[Step]:
    """Yield the page's changes, newest first, without merges, and under the page's earlier names too."""
    repository = store.repository
    revisions = store.history().of_page(path)
    known = list(dict.fromkeys(revision.path for revision in revisions))

    def text(commit: str | None, first: str) -> str:
        found = (repository.trees.lookup(repository.tree_of(commit), name) for name in (first, *known))
        entry = next(filter(None, found), None)
        return decode(repository.objects.read(entry.id)).text if entry and entry.is_file else ""

    for commit, name, rev in revisions:
        if len(parents := repository.commit(commit.id).parents) < 2:
            yield Step(commit, text(next(iter(parents), None), name), text(commit.id, name) if rev else "")


def authors(store: Store, path: str, lines: Collection[str]) -> dict[str, Commit]:
    """Find the commit that wrote each of these lines, where there is one."""
    found: dict[str, Commit] = {}
    wanted = set(lines)
    for commit, before, after in steps(store, path) if wanted else ():
        if written := wanted & set(after.split("\n")) - set(before.split("\n")):
            found |= dict.fromkeys(written, described(store, commit))
            if not (wanted := wanted - written):
                break
    return found
