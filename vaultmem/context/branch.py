"""What bears on the branch that a session works on, and on the files that are changed there."""

import re
from collections.abc import Sequence
from pathlib import Path

from vaultmem.base.locks import is_held
from vaultmem.git.changed_files import TRUNKS, changed_files
from vaultmem.recall.candidate import Candidate
from vaultmem.recall.clues import files
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import BRANCH, Request
from vaultmem.recall.source import Source
from vaultmem.settings.project import checkout_of
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults

_MAX_FILES = 20
_QUICK_BACKLOG = 300  # pages
_KINDS = re.compile(r"^(?:[^/]*/)+|\b(?:feat|feature|fix|bugfix|hotfix|chore|wip|[a-z]{2,10}-\d+$|\d+)\b")


def related(vaults: Vaults, sources: Sequence[Source]) -> list[Candidate]:
    """Return the facts and pages, best first. A vault has none until its full-text index is built."""
    checkout = checkout_of(Path(vaults.caller.folder)) if vaults.caller.folder else None
    if not (checkout and vaults.project) or any(checkout == store.root for store in vaults.stores):
        return []
    branch = vaults.project.branch
    words = "" if branch in TRUNKS else " ".join(re.findall(r"[^\W_]+", _KINDS.sub(" ", branch.lower())))
    paths = changed_files(checkout, branch)[:_MAX_FILES]
    clues = [clue for path in paths for clue in files.clues_of(path, str(checkout))]
    if not (words or clues):
        return []
    ready = {store.name for store in vaults.stores if _is_searchable(store)}
    sources = [source for source in sources if source.is_docs or source.name in ready]
    request = Request(words, project=vaults.project.key, agent=vaults.caller.agent, clues=clues)
    return retrieve(sources, request, BRANCH).kept if sources else []


def _is_searchable(store: Store) -> bool:
    """Update the full-text index if that is quick, and return whether it can be used."""
    index, catalog = store.index, store.catalog
    waiting = len(catalog.pending(_QUICK_BACKLOG)) if index.is_searchable() else catalog.page_count()
    if catalog.is_built() and waiting < _QUICK_BACKLOG and not is_held(index.folder / "index.lock"):
        index.index_text()
    return index.is_searchable()
