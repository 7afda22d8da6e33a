"""`write` and `edit`: validate, lock, merge against the base, commit, and say what to mend."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from vaultmem import validation
from vaultmem.errors import ConflictError, InvalidInputError, NotFoundError
from vaultmem.git.commits import Note
from vaultmem.merge.pages import merge_text
from vaultmem.ops.hints import hints_for
from vaultmem.page import edits, names, properties
from vaultmem.page.encoding import decode, is_utf8, normalise, rev_of
from vaultmem.page.model import Page
from vaultmem.page.types import folder_for
from vaultmem.results.pages import WriteResult
from vaultmem.store import lookup, revs, write_checks
from vaultmem.store.placement import place
from vaultmem.store.store import Store

Saved = tuple[WriteResult, Page]


@dataclass(frozen=True)
class Edit:
    old: str | None
    new: str | None
    section: str | None
    append: str | None
    keys: Mapping[str, object] | None

    def check(self) -> None:
        if (self.old is None) != (self.new is None):
            raise InvalidInputError("`old` and `new` go together. Give both; an empty `new` deletes the snippet.")
        if self.old is None and self.append is None and not self.keys:
            raise InvalidInputError(
                "Nothing to change. Give `old` and `new`, or `append` (with a `section`), or `set`."
            )
        if self.keys and not isinstance(self.keys, Mapping):
            raise InvalidInputError("`set` must map frontmatter keys to values.")
        for name in ("old", "new", "section", "append"):
            if (value := getattr(self, name)) is not None:
                write_checks.check_size(validation.text(value, f"`{name}`").encode())

    def apply(self, page: Page) -> str:
        if self.old is not None and self.new is not None:
            within = self.section if self.append is None else None
            text = edits.replace_snippet(page, normalise(self.old), normalise(self.new), within)
            advice = "Put only what changes in `old` and `new`. If it is meant, delete the text first, then add it."
            write_checks.check_placeholder(page, text, advice)
            page = Page(page.path, text)
        if self.append is not None:
            page = Page(page.path, edits.append(page, normalise(self.append), self.section))
        return properties.set_keys(page.text, self.keys) if self.keys else page.text


def write(
    store: Store,
    reference: str,
    content: str,
    note: Note,
    base_rev: str | None,
    force: bool,
    *,
    in_parts: bool = False,
) -> WriteResult:
    """`in_parts` says that the caller's `read` cuts a long page."""
    write_checks.check_size(validation.text(content, "content").encode())
    text = normalise(content.removeprefix("\ufeff"))

    def replacement(base: Page) -> str:
        # The writer never typed the title that we added for a name that no file can have.
        known_by_title = base.title == reference.strip() != base.name
        if not force:
            write_checks.check_placeholder(base, text, "Send the whole text, use `edit` for a part, or pass `force`.")
            if in_parts:
                write_checks.check_unread_parts(base, text)
        return _titled(Page(base.path, text), base.title if known_by_title else "")

    def work() -> Saved:
        path = store.index.retry_after_rebuild(lambda: lookup.find_page(store, reference))
        if path is None and base_rev:
            missing = store.index.retry_after_rebuild(lambda: lookup.no_such_page(store, reference))
            raise NotFoundError(f"{missing}\nTo create it, leave out `base_rev`.")
        if path is None or (force and not base_rev and _is_twin(reference, path)):
            return _create(store, reference, content, note, force)
        if not base_rev:
            store.revs.keep(data := lookup.load(store, path))
            raise ConflictError(
                f"{path} exists, at rev {rev_of(data)}. Use `edit` to change a part of it, "
                "or `read` it and pass that rev as `base_rev` to replace it.",
                rev_of(data),
            )
        return _change(store, path, replacement, note, base_rev, careful=not force)

    store.index.retry_after_rebuild(lambda: store.index.check_disk(unless_recent=not base_rev))
    return _finish(store, store.writer.run(work))


def edit(store: Store, reference: str, change: Edit, note: Note, base_rev: str | None) -> WriteResult:
    change.check()
    if not change.section and change.append is not None:
        change = replace(change, section=names.split_reference(validation.text(reference, "page name"))[1])

    def work() -> Saved:
        path = store.index.retry_after_rebuild(lambda: lookup.require_page(store, reference))
        return _change(store, path, change.apply, note, base_rev, careful=False)

    store.index.retry_after_rebuild(lambda: store.index.check_disk(unless_recent=True))
    return _finish(store, store.writer.run(work))


def _is_twin(reference: str, path: str) -> bool:
    """Whether the name asked for differs from the page's only in case or Unicode form."""
    wanted, name = names.name_of(names.split_reference(reference)[0]), names.name_of(path)
    return wanted != name and names.fold(wanted) == names.fold(name)


def _titled(page: Page, title: str) -> str:
    lacks_one = title and not page.frontmatter.text("title") and not page.frontmatter.problem
    return properties.set_keys(page.text, {"title": title}) if lacks_one else page.text


def _create(store: Store, reference: str, content: str, note: Note, force: bool) -> Saved:
    source = decode(content.encode())
    name, _ = names.split_reference(reference)
    page = Page(name, source.text)
    write_checks.check_page(store, page, None)
    path, title = store.index.retry_after_rebuild(lambda: place(store, name, folder_for(page.type), force=force))
    text = _titled(page, title)
    data = source.encode(text)
    write_checks.check_size(data)
    write_checks.check_writable(store, [path])
    data = store.worktree.for_git(path, data)
    commit = store.commit({path: (None, data)}, note)
    return WriteResult(path=path, rev=rev_of(data), commit=commit, merged=False, hints=[]), Page(path, text)


def _change(
    store: Store, path: str, change: Callable[[Page], str], note: Note, base_rev: str | None, *, careful: bool
) -> Saved:
    before = lookup.load(store, path)
    source = decode(before)
    base = current = Page(path, source.text)
    stale = bool(base_rev) and not rev_of(before).startswith(revs.checked(base_rev or ""))
    if stale:
        base = Page(path, decode(store.index.retry_after_rebuild(lambda: store.revs.text(path, base_rev or ""))).text)
    result = written = Page(path, change(base))
    if "\0" not in base.text:  # a fault that the page already had is no reason to refuse
        validation.text(written.text, "new text")
    write_checks.check_page(store, written, base)
    if stale:
        merged = merge_text(base.text, current.text, written.text)
        if merged.collisions:
            store.revs.keep(before)
            raise ConflictError(
                f"{path} has changed since rev {base_rev} and is now at rev {rev_of(before)}. "
                "Nothing was written, because these lines collide. Read the page and make the change again.\n"
                + write_checks.describe_collisions(merged.collisions, current.text),
                rev_of(before),
            )
        result = Page(path, merged.text)
    if careful:
        write_checks.check_losses(base, written, current, result)
    after = before if result.text == current.text else source.encode(result.text)
    write_checks.check_size(after)
    write_checks.check_writable(store, [path])
    if after == before:
        store.writer.commit_outside_edits([path])
        return WriteResult(path=path, rev=rev_of(after), commit=None, merged=stale, hints=[]), result
    commit = store.commit({path: (before, after)}, note)
    converted = source.codec == "cp1252" and not after.isascii() and is_utf8(after)
    hints = ["The file is now UTF-8: its old encoding could not hold the new text."] if converted else []
    return WriteResult(path=path, rev=rev_of(after), commit=commit, merged=stale, hints=hints), result


def _finish(store: Store, saved: Saved) -> WriteResult:
    result, page = saved
    return replace(result, hints=result.hints + (store.index.if_possible(lambda: hints_for(store, page)) or []))
