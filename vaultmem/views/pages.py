"""One page for reading, its images, and the journal's days."""

from dataclasses import dataclass
from functools import cache

from vaultmem.base.times import date_of
from vaultmem.errors import NotFoundError
from vaultmem.memory import entities
from vaultmem.ops import reading
from vaultmem.page import names
from vaultmem.page.model import Page
from vaultmem.page.types import JOURNAL, SCRATCHPAD
from vaultmem.results.pages import ReadResult
from vaultmem.settings.caller import Caller
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.views import rendering

_MAX_IMAGE_BYTES = 20_000_000


@dataclass(frozen=True, kw_only=True)
class PageView:
    page: ReadResult
    html: str
    properties: list[tuple[str, str]]
    date: str
    deleted: bool  # then this is its last version


@dataclass(frozen=True, kw_only=True)
class Journal:
    days: list[str]  # paths, newest first
    scratchpad: str | None


def page_view(store: Store, caller: Caller, reference: str, rev: str | None) -> PageView:
    path, last_rev = _locate(store, reference)
    read = reading.read(store, caller._replace(counts_visits=False), path, None, rev or last_rev)
    page, listing = Page(read.path, read.content), store.catalog.listings([read.path]).get(read.path)
    resolve = cache(lambda target: store.catalog.resolve_links(page.path, [target])[target])
    shown = [entry for entry in page.frontmatter.entries if entry.name not in ("type", "title") and entry.node.value]
    return PageView(
        page=read,
        html=rendering.to_html(page, resolve),
        properties=[(entry.key.text, ", ".join(node.text for node in entry.node.scalars())) for entry in shown],
        date=date_of(listing.changed) if listing and not rev else "",
        deleted=bool(last_rev),
    )


def _locate(store: Store, reference: str) -> tuple[str, str | None]:
    """Follow a page through its moves. Returns its path, and its last rev if it was deleted."""
    history, exists = store.index.history, store.worktree.folder.stat_file
    trail = [lookup.existing_or_former(store, reference)]
    while not exists(trail[-1]) and (moved := history.moved_to(trail[-1])) and moved not in trail:
        trail.append(moved)
    if exists(path := trail[-1]):
        return path, None
    return path, next((revision.rev for revision in history.of_page(path) if revision.rev), None)


def image(store: Store, path: str) -> tuple[bytes, str]:
    """Return an image's bytes and media type. Nothing hidden, linked or outside the vault is served."""
    key = names.link_key(path)
    is_listed = rendering.is_image(path) and path in store.catalog.files_by_key([key])[key]
    info = store.worktree.folder.stat_file(path) if is_listed else None
    if not info or info.st_size > _MAX_IMAGE_BYTES:
        raise NotFoundError("The vault has no such image, or it is over 20 MB. Open it in Obsidian.")
    return store.worktree.folder.read(path) or b"", f"image/{rendering.IMAGES[path.rpartition('.')[2].lower()]}"


def journal(store: Store) -> Journal:
    days = sorted((listing.path for listing in store.catalog.recent(10**9, [JOURNAL])), key=names.name_of)
    return Journal(days=days[::-1], scratchpad=entities.find(store, names.name_of(SCRATCHPAD)))
