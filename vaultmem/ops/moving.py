"""`move`: rename a page and mend the links to it, in one commit."""

from vaultmem import validation
from vaultmem.errors import InvalidInputError, VaultError
from vaultmem.git.commits import Note
from vaultmem.page import frontmatter, names, properties
from vaultmem.page.encoding import decode, rev_of
from vaultmem.page.model import Page
from vaultmem.page.relink import relink
from vaultmem.results.pages import MoveResult
from vaultmem.store import lookup, write_checks
from vaultmem.store.placement import Place, place
from vaultmem.store.store import Store

Contents = dict[str, tuple[bytes | None, bytes | None]]


def move(store: Store, reference: str, to: str, summary: str | None, agent: str) -> MoveResult:
    def plan() -> tuple[str, str, Contents, list[str]]:
        store.index.check_disk(scan=True)
        old = lookup.require_page(store, reference)
        new, title = _destination(store, old, to)
        write_checks.check_writable(store, [old, new])
        before = lookup.load(store, old)
        contents: Contents = {old: (before, None), new: (None, _mended(store, old, before, {old: new}, title))}
        hints = []
        # Links to the new name matter too: the moved page could capture them from another of that name.
        for path in dict.fromkeys(source for source, _ in store.catalog.links_by_key(map(names.link_key, (old, new)))):
            try:
                if (
                    path != old
                    and (after := _mended(store, path, data := lookup.load(store, path), {old: new})) != data
                ):
                    write_checks.check_writable(store, [path])
                    contents[path] = data, after
            except VaultError as error:
                hints.append(f"The links in {path} were not mended. {error}")
        return old, new, contents, hints

    def work() -> MoveResult:
        old, new, contents, hints = store.index.retry_after_rebuild(plan)
        commit = store.commit(contents, Note(validation.summary(summary or f"Move {old} to {new}"), agent))
        store.usage.follow_move(old, new)
        rev = rev_of(contents[new][1] or b"")
        return MoveResult(path=new, old_path=old, rev=rev, commit=commit, mended=list(contents)[2:], hints=hints)

    store.index.retry_after_rebuild(store.index.check_disk)
    return store.writer.run(work)


def _destination(store: Store, old: str, to: str) -> Place:
    wanted, _ = names.split_reference(validation.text(to, "new name"))
    if wanted.endswith("/"):
        wanted += old.rpartition("/")[2]
    destination = place(store, wanted, names.folder_of(old), moving=old)
    if destination.path == old:
        raise InvalidInputError(f"{old} already has that name. Give a new name, a path, or a folder ending in /.")
    return destination


def _mended(store: Store, path: str, data: bytes, moves: dict[str, str], title: str = "") -> bytes:
    source = decode(data)
    page = Page(path, source.text)
    keys = [names.link_key(target) for target in (*moves.values(), *(link.target for link in page.links))]
    text = relink(page, moves, store.catalog.files_by_key(keys))
    if title and page.title == page.name:
        text = properties.set_keys(text, {"title": title})
    if frontmatter.parse(text).problem and not page.frontmatter.problem:
        raise InvalidInputError(f"The new name would break the frontmatter of {path}. Quote the link there first.")
    return data if text == page.text else source.encode(text)
