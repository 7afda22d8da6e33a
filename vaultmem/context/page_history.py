"""What git knows of a page's earlier versions."""

from collections.abc import Collection

from vaultmem.pages.history import described
from vaultmem.results.pages import Commit
from vaultmem.store.store import Store


def authors(store: Store, path: str, lines: Collection[str]) -> dict[str, Commit]:
    """Find the commit that wrote each of these lines, where there is one."""
    found: dict[str, Commit] = {}
    wanted = set(lines)
    for commit, before, after in store.history().steps(path) if wanted else ():
        if written := wanted & set(after.split("\n")) - set(before.split("\n")):
            found |= dict.fromkeys(written, described(store, commit))
            if not (wanted := wanted - written):
                break
    return found
