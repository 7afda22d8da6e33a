"""`conflicts` and `resolve`: open callouts, other tools' conflict markers, and conflicted copies of files."""

from typing import get_args

from vaultmem.base import disk
from vaultmem.errors import AmbiguousError, ConflictError, InvalidInputError, NotFoundError
from vaultmem.git.objects import BLOB
from vaultmem.pages.history import described
from vaultmem.results.pages import Commit, Conflict, ConflictsResult, WriteResult
from vaultmem.store import addresses, lookup, write_checks
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.store.vaults import Vaults
from vaultmem.text import callouts, facts, markers, names
from vaultmem.text.encoding import decode, rev_of
from vaultmem.text.markers import Markers
from vaultmem.text.model import Page
from vaultmem.text.names import original_of

_SEARCHED_REVISIONS = 200


def conflicted_paths(store: Store) -> list[str]:
    return sorted({*store.catalog.with_conflicts(), *_copies(store)})


def count(store: Store) -> int:
    listings = store.catalog.listings(store.catalog.with_conflicts())
    return sum(listing.conflicts for listing in listings.values()) + len(_copies(store))


def _copies(store: Store) -> list[str]:
    folder = store.worktree.folder
    settings = [f"{name}/{file}" for name in (".vaultmem", ".obsidian") for file in folder.names_in(name)]
    return [path for path in store.catalog.paths_containing(names.IN_EVERY_COPYS_NAME) + settings if original_of(path)]


def _open_in(page: Page) -> list[callouts.Callout | Markers]:
    """List the page's open conflicts, in the order in which they are numbered."""
    found: list[callouts.Callout | Markers] = [*page.conflicts, *page.markers]
    return sorted(found, key=lambda conflict: conflict.span)


def conflicts(store: Store, only: str | None = None) -> ConflictsResult:
    """List those of the vault, or of one file."""
    found = []
    for path in (path for path in store.catalog.with_conflicts() if only in (None, path)):
        page = lookup.load_page(store, path)
        for number, callout in enumerate(_open_in(page), 1):
            if isinstance(callout, Markers):
                found.append(_marked(store, page, number, callout))
                continue
            span = callout.standing(page.text)
            text = page.text[span.start : span.end] if span else ""
            text_by, other_by = _authors(store, path, text, callout)
            line, is_key = page.line_of(callout.span.start), span and span.start < page.frontmatter.end
            found.append(
                Conflict(
                    path=path,
                    number=number,
                    line=line,
                    text=store.redact(text),
                    other=store.redact(
                        callouts.remark_of(page.text, callout) if callout.kind == "note" else callout.other
                    ),
                    kind=callout.kind if callout.kind in ("note", "page") else "property" if is_key else "text",
                    text_by=text_by,
                    other_by=other_by,
                )
            )
    found += [
        Conflict(path=path, number=1, line=0, text=original, other=path, text_by=None, other_by=None, kind="copy")
        for path in _copies(store)
        if only in (None, path, original := original_of(path) or "")
    ]
    return ConflictsResult(conflicts=found)


def _marked(store: Store, page: Page, number: int, conflict: Markers) -> Conflict:
    shown = store.redact(page.text)
    text, other = (shown[start:end].rstrip("\n") for start, end in conflict.sides or (conflict.span, conflict.span))
    return Conflict(
        path=page.path,
        number=number,
        line=page.line_of(conflict.span.start),
        text=text,
        other=other if conflict.sides else "(the markers are not clear; edit the page)",
        kind="markers",
        text_by=None,
        other_by=None,
    )


def _authors(store: Store, path: str, standing: str, callout: callouts.Callout) -> tuple[Commit | None, Commit | None]:
    """Find the latest commit, other than a merge, that wrote each version."""
    repository = store.repository
    found: list[Commit | None] = [None, None]
    for revision in store.index.history.of_page(path)[:_SEARCHED_REVISIONS]:
        parents = repository.commit(revision.commit.id).parents
        if len(parents) > 1:
            continue
        entry = repository.trees.lookup(repository.tree_of(parents[0] if parents else None), revision.path)
        blobs = [
            entry.id if entry else None,
            next(iter(repository.objects.with_prefix(revision.rev, BLOB)), None) if revision.rev else None,
        ]
        before, after = (decode(repository.objects.read(blob)).text if blob else "" for blob in blobs)
        if callout.kind == "page":
            made = [bool(revision.rev), not revision.rev]
        else:
            made = [bool(text) and after.count(text) > before.count(text) for text in (standing, callout.other)]
            made[1] |= not callout.other and not made[0] and after.count("\n") < before.count("\n")
        for side in (0, 1):
            if made[side] and not found[side] and after.count("[!conflict]") <= before.count("[!conflict]"):
                found[side] = described(store, revision.commit, revision.rev)
    return found[0], found[1]


def resolve_anywhere(
    vaults: Vaults, reference: str, keep: callouts.Keep, number: int | None, shown: tuple[str, str] | None = None
) -> WriteResult:
    """Settle a conflict in the vault where that page has one. With `shown`, only if those are still its versions."""

    def conflicted(store: Store, name: str) -> str | None:
        path = lookup.find_page(store, name) or name
        return path if path in conflicted_paths(store) else None

    vaults.widen_outside_projects()
    store, name = addresses.holder(vaults, reference, conflicted, lookup.find_page)

    def work(transaction: Transaction) -> WriteResult:
        now = conflicts(store, conflicted(store, name) or "").conflicts if shown else []
        if shown and (number, *shown) not in [(one.number, one.text, one.other) for one in now]:
            raise ConflictError("Nothing was changed, since that conflict has been settled or edited meanwhile.", "")
        return resolve(transaction, name, keep, number)

    return vaults.run(store, lambda: store.write(work, "always"))


def resolve(transaction: Transaction, reference: str, keep: callouts.Keep, number: int | None) -> WriteResult:
    if keep not in get_args(callouts.Keep):
        raise InvalidInputError(f"`keep` must be text, callout or both, not {keep!r}.")
    store = transaction.store
    if not (copy := _copy_meant(store, reference)):
        path = lookup.require_page(store, reference)
        copy = None if _open_in(transaction.page(path)) else _copy_meant(store, path)
    if copy:
        path = _settle_copy(transaction, copy, keep)
    else:
        transaction.put(path, _settled(store, transaction.page(path), keep, number))
    commit = transaction.commit(
        "resolve", f"Resolve a conflict in {disk.printable(path)}", episode="", exact_summary=True
    )
    data = store.worktree.read(path)
    return WriteResult(path=path, rev="" if data is None else rev_of(data), commit=commit, merged=False, hints=[])


def _settled(store: Store, page: Page, keep: callouts.Keep, number: int | None) -> str | None:
    """Return the page's text with one conflict settled, or None if that deletes the page."""
    conflict = _chosen(page, number)
    if isinstance(conflict, Markers):
        settled = Page(page.path, markers.settle(page.text, conflict, keep))
        if keep == "both" and conflict.span.start < settled.frontmatter.end and "twice" in settled.frontmatter.problem:
            raise InvalidInputError("Both sides set the same frontmatter key. Keep one, or edit the page.")
    elif conflict.kind == "page" and keep == "callout":
        return None
    else:
        settled = Page(page.path, callouts.settle(page.text, conflict, keep))
        write_checks.check_page(store, settled, page)
    return facts.with_unique_ids(settled, page)


def _copy_meant(store: Store, path: str) -> str | None:
    """Return the conflicted copy at that path, or one of the file there."""
    return next((copy for copy in _copies(store) if path in (copy, original_of(copy))), None)


def _chosen(page: Page, number: int | None) -> callouts.Callout | Markers:
    found = _open_in(page)
    total = len(found)
    if not total:
        raise NotFoundError(f"{page.path} has no open conflict. `conflicts` lists the pages that do.")
    if number is None and total > 1:
        raise AmbiguousError(
            f"{page.path} has {total} open conflicts. Choose one with --number; `conflicts` lists them."
        )
    if number is not None and not 1 <= number <= total:
        raise NotFoundError(f"{page.path} has no conflict {number}. Choose from 1 to {total}.")
    return found[(number or 1) - 1]


def _settle_copy(transaction: Transaction, copy: str, keep: callouts.Keep) -> str:
    """Remove a conflicted copy, and return the path of the version that is kept."""
    worktree, original = transaction.store.worktree, original_of(copy) or copy
    data, present = worktree.read(copy), worktree.read(original)
    transaction.put_file(copy, data, None)
    if keep == "text" and present is not None:
        return original
    replaces = keep == "callout" and (present is not None or not worktree.folder.lstat(original))
    kept = original if replaces else names.settled_name(copy)
    transaction.put_file(kept, worktree.read(kept), data)
    return kept
