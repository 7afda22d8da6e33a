"""Find the page that a name, path, link, alias or id means."""

from difflib import get_close_matches

from vaultmem import validation
from vaultmem.errors import AmbiguousError, InvalidInputError, NotFoundError
from vaultmem.index.catalog import Catalog
from vaultmem.store.store import Store
from vaultmem.text import limits, names
from vaultmem.text.encoding import text_of
from vaultmem.text.model import Page


def find_page(store: Store, reference: str) -> str | None:
    """Return the page's path, or None. Raises if several match."""
    name, _ = names.split_reference(validation.text(reference, "page name"))
    refuse_symlink(store, name)
    matches = [path for path in candidates(store.catalog, name) if store.worktree.folder.stat_file(path)]
    if len(matches) > 1:
        raise AmbiguousError(
            f"{name!r} could mean several pages. Use one of these paths: {', '.join(matches[:10])}", matches
        )
    return matches[0] if matches else None


def candidates(catalog: Catalog, name: str) -> list[str]:
    path = name.replace("\\", "/")
    wanted = path if names.has_page_suffix(path) else f"{path}.md"
    key = names.link_key(wanted)
    files = [file for file in catalog.files_by_key([key])[key] if names.is_page(file)]
    exact = []
    if "/" in path or names.has_page_suffix(path):
        exact = [file for file in files if file == wanted] or [
            file for file in files if names.fold(file) == names.fold(wanted)
        ]
    ignored = catalog.ignored_among(files)  # these open by path alone
    ends = [file for file in files if file not in ignored and f"/{names.fold(file)}".endswith(f"/{names.fold(wanted)}")]
    if len({names.fold(file) for file in ends}) == 1:  # namesakes that differ only in case
        ends = [file for file in ends if f"/{file}".endswith(f"/{wanted}")] or ends
    if found := exact or ends:
        return found
    known = [
        entry for entry in catalog.names_like(name) if names.fold(entry.name) == names.fold(" ".join(name.split()))
    ]
    by_id = [entry.path for entry in known if entry.kind == "id"]
    return list(dict.fromkeys(by_id or [entry.path for entry in known]))


def refuse_symlink(store: Store, name: str) -> None:
    folder = store.worktree.folder
    path = name if names.has_page_suffix(name) else f"{name}.md"
    if blocker := folder.blocker(path) or (path if folder.lstat(path) and not folder.stat_file(path) else None):
        raise InvalidInputError(
            f"{blocker} is a symlink, or not the kind of file that this path needs. Use another path."
        )


def require_page(store: Store, reference: str) -> str:
    if path := find_page(store, reference):
        return path
    store.check_disk("always")
    if path := find_page(store, reference):
        return path
    raise no_such_page(store, reference)


def no_such_page(store: Store, reference: str) -> NotFoundError:
    name, _ = names.split_reference(reference)
    history = store.history()
    for former in history.former_paths(names.link_key(name)):
        if (now := history.moved_to(former)) and store.worktree.folder.stat_file(now):
            return NotFoundError(f"No page {name!r}: it was moved to {now}.")
    near = closest(store, name)
    return NotFoundError(
        f"No page {name!r}. " + (f"Closest: {', '.join(near)}" if near else "Try `search`, or create it with `write`.")
    )


def closest(store: Store, name: str) -> list[str]:
    known = store.catalog.all_names()
    wanted = names.loose(names.name_of(name))
    close = get_close_matches(wanted, known, n=5, cutoff=0.6) + [other for other in known if wanted in other][:5]
    return list(dict.fromkeys(known[other] for other in close))[:5]


def existing_or_former(store: Store, reference: str) -> str:
    """Return the page's path, even if it now exists only in history."""
    store.history()
    return find_page(store, reference) or find_former(store, reference) or require_page(store, reference)


def find_former(store: Store, reference: str) -> str | None:
    name = names.fold(names.without_suffix(names.split_reference(reference)[0]))
    former = store.history().former_paths(names.link_key(name))
    matches = [path for path in former if f"/{names.fold(names.without_suffix(path))}".endswith(f"/{name}")]
    if len(matches) > 1:
        raise AmbiguousError(f"Several pages had that name. Use one of these paths: {', '.join(matches[:10])}", matches)
    return matches[0] if matches else None


def load(store: Store, path: str) -> bytes:
    info = store.worktree.folder.stat_file(path)
    if info and info.st_size > limits.PAGE_BYTES:
        raise InvalidInputError(f"{path} is {limits.PAGE_TOO_LARGE}. Split it in an editor.")
    data = store.worktree.read(path)
    if data is None:
        raise NotFoundError(f"{path} is not on disk. `history` shows what became of it.")
    return data


def load_page(store: Store, path: str) -> Page:
    return Page(path, text_of(load(store, path)))
