"""Open conflicts, with their two versions ready to be set side by side."""

from dataclasses import dataclass

from vaultmem.pages import conflicts
from vaultmem.results.pages import Conflict
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.text import limits
from vaultmem.text.encoding import is_utf8, text_of
from vaultmem.web.views import differences
from vaultmem.web.views.differences import Marked


@dataclass(frozen=True, kw_only=True)
class ConflictView:
    conflict: Conflict
    prefix: str
    versions: tuple[Marked, Marked] | None  # None for files that are not text


def of_vault(vaults: Vaults, store: Store, path: str | None = None) -> list[ConflictView]:
    return [view(vaults, store, found) for found in conflicts.conflicts(store, path).conflicts]


def view(vaults: Vaults, store: Store, found: Conflict) -> ConflictView:
    one, other = (_text_of(store, text) if found.kind == "copy" else text for text in (found.text, found.other))
    versions = None if one is None or other is None else differences.marked(one, other)
    return ConflictView(conflict=vaults.label(store, found), prefix=vaults.prefix(store), versions=versions)


def _text_of(store: Store, path: str) -> str | None:
    if (info := store.worktree.folder.stat_file(path)) and info.st_size > limits.PAGE_BYTES:
        return None
    data = store.worktree.read(path) or b""
    return store.redact(text_of(data)) if path.endswith(".md") or (is_utf8(data) and b"\0" not in data) else None
