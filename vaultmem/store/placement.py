"""Choose the path for a new page: portable, and never a nearly the same as an existing one."""

from itertools import count
from typing import NamedTuple

from vaultmem.errors import InvalidInputError
from vaultmem.store.lookup import refuse_symlink
from vaultmem.store.store import Store
from vaultmem.text import names

_PATH_BYTES = 900


class NewPath(NamedTuple):
    path: str
    title: str  # the name as asked for, if the file could not have it


def place(store: Store, wanted: str, default_folder: str, *, force: bool = False, moving: str = "") -> NewPath:
    """Choose a free path. `wanted` is one if it has a folder or ends in .md; a bare name goes in `default_folder`."""
    *folders, name = [wanted] if " / " in wanted else wanted.replace("\\", "/").split("/")
    explicit = bool(folders) or names.has_page_suffix(name)
    title = " ".join(names.without_suffix(name).split())
    if not title:
        raise InvalidInputError(f"{wanted!r} has no page name. Add one, as in 'topics/Job Queue'.")
    folder = existing_spelling(store, folders if explicit else default_folder.split("/"))
    stem = names.portable(title)
    namesakes = [
        entry.path
        for entry in store.catalog.names_like(title)
        if entry.path != moving and (not folders or (entry.kind == "name" and names.folder_of(entry.path) == folder))
    ]
    if namesakes and not force:
        way_out = (
            "Choose another name."
            if moving
            else "Edit that page, or choose another name; `force` creates this one too."
        )
        raise InvalidInputError(f"{title!r} is too close to the name of {namesakes[0]}. {way_out}")
    for number in count(1):
        free = stem if number == 1 else f"{stem} {number}"
        path = names.join(folder, f"{free}.md")
        refuse_symlink(store, path)
        if not _is_taken(store, path, moving, anywhere=not folders):
            break
    if len(path.encode()) > _PATH_BYTES:
        raise InvalidInputError(f"The path is over the limit of {_PATH_BYTES} bytes. Use fewer or shorter folders.")
    return NewPath(path, "" if names.fold(free) == names.fold(title) else title)


def _is_taken(store: Store, path: str, moving: str, *, anywhere: bool) -> bool:
    key = names.link_key(path)
    rivals = [file for file in store.catalog.files_by_key([key])[key] if file != moving and names.is_page(file)]
    on_disk = store.worktree.folder.lstat(path) is not None and names.fold(path) != names.fold(moving)
    return on_disk or any(anywhere or names.fold(rival) == names.fold(path) for rival in rivals)


def existing_spelling(store: Store, folders: list[str]) -> str:
    """Spell the folders as the vault has them, since most disks cannot hold both `sources` and `Sources`."""
    path = ""
    for folder in filter(None, map(str.strip, folders)):
        found = [store.worktree.folder.lstat(names.join(path, name)) for name in (folder, folder.swapcase())]
        is_exact = folder.isascii() and folder[0] != "." and found[0] and not found[1]  # which spares a long listing
        present = [folder] if is_exact else store.worktree.folder.names_in(path)
        if folder not in present:
            folder = next((name for name in present if names.fold(name) == names.fold(folder)), names.portable(folder))
        path = names.join(path, folder)
    return path
