"""`write` and `edit`: validate, lock, merge against the base, commit, and say what to fix."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from vaultmem import validation
from vaultmem.errors import ConfigError, ConflictError, InvalidInputError, NotFoundError
from vaultmem.merge.pages import merge_text
from vaultmem.pages.hints import close_entities, hints_for
from vaultmem.results.pages import WriteResult
from vaultmem.settings.caller import PROGRAM
from vaultmem.store import attribution, lookup, revs, write_checks
from vaultmem.store.code import Stamper
from vaultmem.store.placement import place
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import builtins, code_stamps, edits, facts, names, properties
from vaultmem.text.encoding import decode, is_utf8, normalise, rev_of
from vaultmem.text.model import Page
from vaultmem.text.types import JOURNAL, SCRATCHPAD, folder_for


class Saved(NamedTuple):
    result: WriteResult
    page: Page

    @property
    def hints(self) -> list[str]:
        return self.result.hints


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


def write(store: Store, reference: str, content: str, summary: str, base_rev: str | None, force: bool) -> WriteResult:
    summary = validation.summary(summary)
    write_checks.check_size(validation.text(content, "content").encode())
    text = normalise(content.removeprefix("\ufeff"))

    def replacement(base: Page) -> str:
        # The writer never typed the title that we added for a name that no file can have.
        known_by_title = base.title == reference.strip() != base.name
        if not force:
            write_checks.check_placeholder(base, text, "Send the whole text, use `edit` for a part, or pass `force`.")
            if store.caller.reads_in_parts:
                write_checks.check_unread_parts(base, text)
        titled = _with_key(Page(base.path, text), "title", base.title if known_by_title else "")
        # Nor the project, and without it the page would turn up in all others.
        is_own = base.frontmatter.text("project") == _project_for(store, base)
        return _with_key(Page(base.path, titled), "project", base.frontmatter.text("project") if is_own else "")

    stamper = _prepared_stamper(store, reference, lambda _: text)

    def work(transaction: Transaction) -> Saved:
        path = lookup.find_page(store, reference)
        if path is None and base_rev:
            raise NotFoundError(f"{lookup.no_such_page(store, reference)}\nTo create it, leave out `base_rev`.")
        if path is None or (force and not base_rev and _differs_only_in_case(reference, path)):
            return _create(transaction, stamper, reference, content, summary, force)
        if not base_rev:
            store.revs.keep(data := lookup.load(store, path))
            raise ConflictError(
                f"{path} exists, at rev {rev_of(data)}. Use `edit` to change a part of it, "
                "or `read` it and pass that rev as `base_rev` to replace it.",
                rev_of(data),
            )
        return _change(transaction, stamper, "write", path, replacement, summary, base_rev, check_losses=not force)

    return _with_hints(
        store, *store.write(work, "unless watched" if base_rev else "unless recent"), is_new=not base_rev
    )


def edit(store: Store, reference: str, change: Edit, summary: str, base_rev: str | None) -> WriteResult:
    summary = validation.summary(summary)
    change.check()
    if not change.section and change.append is not None:
        change = replace(change, section=names.split_reference(validation.text(reference, "page name"))[1])

    stamper = _prepared_stamper(store, reference, change.apply)

    def work(transaction: Transaction) -> Saved:
        path = lookup.require_page(store, reference)
        addition = change.append and attribution.attributed(store, path, normalise(change.append))
        apply = replace(change, append=addition).apply
        return _change(transaction, stamper, "edit", path, apply, summary, base_rev, check_losses=False)

    return _with_hints(store, *store.write(work, "unless recent"), is_new=False)


def _prepared_stamper(store: Store, reference: str, change: Callable[[Page], str]) -> Stamper:
    """Search the code for what the change will add, so that the write lock is not held for that."""

    def prepare() -> None:
        path = lookup.find_page(store, reference)
        page = lookup.load_page(store, path) if path else Page(f"{reference}.md", "")
        stamper.prepare(page.text, Page(page.path, change(page)))

    if stamper := Stamper(store):
        store.try_read(prepare)  # the write itself says what is wrong
    return stamper


def _differs_only_in_case(reference: str, path: str) -> bool:
    """Whether the name asked for differs from the page's only in case or Unicode form."""
    wanted, name = names.name_of(names.split_reference(reference)[0]), names.name_of(path)
    return wanted != name and names.fold(wanted) == names.fold(name)


def _with_key(page: Page, key: str, value: str) -> str:
    """Return the text with the key set, unless it has one. An empty `project` says that the page is general."""
    has_one = page.frontmatter.find(key) if key == "project" else page.frontmatter.text(key)
    return (
        properties.set_keys(page.text, {key: value})
        if value and not (has_one or page.frontmatter.problem)
        else page.text
    )


def _project_for(store: Store, page: Page) -> str:
    """Return the project of a page that names none. A Python program's own get none, as released."""
    is_shared = page.type == JOURNAL or page.name == names.name_of(SCRATCHPAD) or builtins.is_template(page)
    with suppress(ConfigError):  # the project's config is broken, which is no reason to refuse the text
        is_exempt = not store.is_for_project if store.added else store.caller.session.startswith(PROGRAM)
        if not (is_shared or is_exempt) and (key := store.project_key):
            # Any folder has a key. One that nothing marks as a project counts once an agent has worked there.
            is_real = store.project.is_certain or store.caller.hooked_session or store.catalog.with_facts([key])
            return key if is_real else ""
    return ""


def _create(
    transaction: Transaction, stamper: Stamper, reference: str, content: str, summary: str, force: bool
) -> Saved:
    store = transaction.store
    source = decode(content.encode())
    name, _ = names.split_reference(reference)
    page = Page(name, source.text)
    write_checks.check_page(store, page, None)
    path, title = place(store, name, folder_for(page.type), force=force)
    titled = _with_key(page, "title", title)
    project = _project_for(store, Page(path, titled))
    placed = _with_key(Page(path, titled), "project", project)
    text = facts.with_unique_ids(Page(path, placed), Page(path, ""))
    transaction.restamp(stamper.prepare("", Page(path, text)))
    hints = close_entities(store, Page(path, text)) if page.type == "entity" else []
    hints += [f'It belongs to {project}. For every project, set `project` to "".'] if placed != titled else []
    data = source.encode(text)
    write_checks.check_size(data)
    write_checks.check_writable(store, [path])
    data = store.worktree.for_git(path, data)
    transaction.put_file(path, None, data)
    commit = transaction.commit("write", summary, exact_summary=True)
    data = transaction.content(path) or b""
    return Saved(WriteResult(path=path, rev=rev_of(data), commit=commit, merged=False, hints=hints), Page(path, text))


def _change(
    transaction: Transaction,
    stamper: Stamper,
    operation: str,
    path: str,
    change: Callable[[Page], str],
    summary: str,
    base_rev: str | None,
    *,
    check_losses: bool,
) -> Saved:
    store = transaction.store
    before = lookup.load(store, path)
    source = decode(before)
    base = current = Page(path, source.text)
    stale = bool(base_rev) and not rev_of(before).startswith(revs.checked(base_rev or ""))
    if stale:
        base = Page(path, decode(store.revs.text(path, base_rev or "")).text)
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
    if check_losses:
        write_checks.check_losses(base, written, current, result)
    result = Page(path, facts.with_unique_ids(result, current))
    # Stamps of release 0.2 stay with their claims, whether or not the writer sent them back.
    result = Page(
        path,
        code_stamps.pruned(result.text, [*code_stamps.stamps_of(current.text), *code_stamps.stamps_of(result.text)]),
    )
    after = before if result.text == current.text else source.encode(result.text)
    write_checks.check_size(after)
    if after == before:
        write_checks.check_writable(store, [path])
        store.writer.commit_outside_edits([path])
        return Saved(WriteResult(path=path, rev=rev_of(after), commit=None, merged=stale, hints=[]), result)
    transaction.put_file(path, before, after)
    transaction.restamp(stamper.prepare(current.text, result))
    commit = transaction.commit(operation, summary, exact_summary=True)
    after = transaction.content(path) or b""
    converted = source.codec == "cp1252" and not after.isascii() and is_utf8(after)
    hints = ["The file is now UTF-8: its old encoding could not hold the new text."] if converted else []
    return Saved(WriteResult(path=path, rev=rev_of(after), commit=commit, merged=stale, hints=hints), result)


def _with_hints(store: Store, result: WriteResult, page: Page, *, is_new: bool) -> WriteResult:
    return replace(result, hints=result.hints + (store.try_read(lambda: hints_for(store, page, is_new=is_new)) or []))
