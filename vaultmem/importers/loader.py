"""`import`: read a file or a folder, and add it to the vault in one commit. Nothing is overwritten."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vaultmem import validation
from vaultmem.errors import ConfigError, InvalidInputError, NotFoundError, VaultError
from vaultmem.git.commits import dates_body
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.importers import converting, files, memories, project_files
from vaultmem.importers.converting import Item
from vaultmem.importers.format import SkippedError
from vaultmem.pages.export import refuse_overlap
from vaultmem.replies.text import plural
from vaultmem.results.memory import Imported
from vaultmem.results.pages import Problem
from vaultmem.settings import project_keys
from vaultmem.settings.caller import Caller
from vaultmem.settings.project import Project, has_project_files
from vaultmem.store import write_checks
from vaultmem.store.placement import existing_spelling
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import names
from vaultmem.text.encoding import rev_of, text_of
from vaultmem.text.model import Page
from vaultmem.text.types import JOURNAL

_COMMIT_BYTES = 256 * 1024 * 1024  # a commit is built in memory
PROJECTS_FOLDER = "imported"


class Options(NamedTuple):
    into: str | None = None
    project: str | None = None  # None: that of the source, if it has one
    dry_run: bool = False


def import_path(store: Store, path: str | None, options: Options) -> Imported:
    source = Path(store.caller.path(path)) if path else memories.auto_memory_folder(store.project.root)
    if not (source.is_dir() or source.is_file()):
        what = (
            f"There is nothing at {source}. Name" if path else "Claude Code has no auto-memory for this project. Name"
        )
        raise NotFoundError(f"{what} a file or a folder, or run `vaultmem setup` to find what can be imported.")
    if not path and (note := memories.shared_memory_note(store.project.root)):
        raise InvalidInputError(note)
    refuse_overlap(store, source)
    job = _Import(store, source, options)
    job.read()
    if options.dry_run:
        return store.read(lambda: job.add(None), "always")
    return store.write(job.add, "always")


def pages_of(store: Store, source: Path, options: Options) -> tuple[list[tuple[Item, bytes]], dict[str, str]]:
    """Return the pages that an import would make, and why each other file is skipped. Call this inside a read."""
    job = _Import(store, source, options)
    job.read()
    return job.pages()


class _Import:
    def __init__(self, store: Store, source: Path, options: Options) -> None:
        self._store, self._caller, self._source, self._options = store, store.caller, source, options
        self._is_alone = source.is_file()
        self._root = source.parent if self._is_alone else source
        self._into = _checked_folder(options.into)
        self._items: list[Item] = []
        self._skipped: dict[str, str] = {}
        self._notes: list[str] = []

    def read(self) -> None:
        root, is_alone = self._root, self._is_alone
        found = [self._source.name] if is_alone else files.below(root)
        private = set() if is_alone else files.ignored_by_git(root, found)
        if private:
            self._notes.append(f"Git ignores {plural(len(private), 'file')} there, which stay out unless named alone.")
        pages = [name for name in found if name not in private and files.is_text(name, is_alone=is_alone)]
        for number, name in enumerate(pages):
            self._report("Reading", number, len(pages))
            self._keep(name, is_page=True)
        is_code = not is_alone and has_project_files(root)
        linked = {names.link_key(link.target) for page in self._pages() for link in page.links} if is_code else set()
        for name in sorted(set(found) - private - set(pages)):
            if not is_code or names.link_key(name) in linked:
                self._keep(name, is_page=False)
        converting.set_dates(root, self._items)
        self._place(is_code=is_code)

    def _pages(self) -> list[Page]:
        return [item.document.page for item in self._items if item.document]

    def _keep(self, name: str, *, is_page: bool) -> None:
        """Read a page. An attachment is read only when it is added."""
        try:
            self._items.append(
                converting.read_page(self._root, name, is_alone=self._is_alone) if is_page else Item(name, b"")
            )
        except (SkippedError, VaultError) as reason:
            self._skipped[name] = str(reason)

    def _place(self, *, is_code: bool) -> None:
        """Choose each file's path and project. A project's own files get a folder, since each has a CLAUDE.md."""
        kinds = [item.format for item in self._items if item.document and item.format is not converting.PLAIN]
        is_mostly_own = 2 * sum(kind.is_of_project for kind in kinds) >= max(len(self._pages()), 1)
        is_of_project = is_code or is_mostly_own
        own = self._project_at(self._root) if is_of_project else None
        folder = self._into if self._options.into is not None else self._folder_for(own) if is_of_project else ""
        stated = self._options.project
        key = project_keys.current_key(stated, {}) if stated is not None else own.key if own else ""
        is_own_memory = self._root == memories.auto_memory_folder(self._store.project.root)
        key = self._store.project_key if is_own_memory and stated is None else key
        for item in self._items:
            item.path = names.join(folder, portable(item.conversion.name or item.name, is_page=bool(item.document)))
            is_general = item.conversion.is_general or (item.document and item.document.metadata.get("project"))
            item.project = "" if is_general and stated is None else key
        if own:
            self._offer_docs(own)

    def _project_at(self, folder: Path) -> Project | None:
        with suppress(ConfigError):
            found = self._store.call.project_of(Caller(self._caller.agent, folder=str(folder)))
            here = self._store.project
            found = here if found.root == here.root and found.key else found
            is_general = all(item.conversion.is_general for item in self._items)
            return found if (found.is_certain or found is here) and not is_general else None
        return None

    def _folder_for(self, project: Project | None) -> str:
        top = Path(project.code_root or project.root) if project else self._root
        inner = self._root.relative_to(top).parts if self._root.is_relative_to(top) else ()
        name = (project.key.rpartition("/")[2] if project else top.name).lstrip(".")
        return "/".join([PROJECTS_FOLDER, names.portable(name), *(part.lstrip(".") for part in inner)])

    def _offer_docs(self, project: Project) -> None:
        """Leave out what is a source of docs already, and say how the current repository's records can be one."""
        if not project.code_root or project.root != self._store.project.root:
            return
        folders: dict[str, None] = {}
        for item in [item for item in self._items if item.document]:
            path = Path(os.path.relpath(self._root / item.name, project.code_root)).as_posix()
            if any(path.startswith(f"{folder.rstrip('/')}/") for folder in project.docs):
                self._items.remove(item)
                self._skipped[item.name] = "it is recalled from the repository already, as one of its `docs`"
            elif item.format in (project_files.INSTRUCTIONS, project_files.CURSOR) and not self._notes:
                self._notes.append("A copy goes stale. `vaultmem setup` has instruction files read where they are.")
            elif item.format in (project_files.DECISIONS, project_files.SOLUTIONS) and "/" in path:
                folders[names.folder_of(path)] = None
        if outermost := [one for one in folders if not any(one.startswith(f"{other}/") for other in folders)]:
            top = os.path.commonpath(outermost).replace(os.sep, "/") if len(outermost) > 2 else ""
            listed = ", ".join(f'"{folder}"' for folder in ([top] if top else outermost))
            self._notes.append(
                f"A copy goes stale. To recall them from this repository instead, put `docs = [{listed}]` in its "
                f".vaultmem.toml{'' if self._options.dry_run else ', and run `vaultmem undo`'}."
            )

    def pages(self) -> tuple[list[tuple[Item, bytes]], dict[str, str]]:
        made, skipped, links = [], dict(self._skipped), self._links()
        for item in (item for item in self._items if item.document):
            try:
                made.append((item, converting.content(item, links)))
            except SkippedError as reason:
                skipped[item.name] = str(reason)
        return made, skipped

    def _links(self) -> converting.Links:
        return converting.Links(self._items, lambda key: self._store.catalog.files_by_key([key])[key])

    def add(self, transaction: Transaction | None) -> Imported:
        """Add the files, or with no transaction only tell which they would be."""
        store, skipped, added, size = self._store, dict(self._skipped), {}, 0
        store.history()
        taken = {names.fold(file): file for file in store.catalog.files()}
        links = self._links()
        for number, item in enumerate(self._items):
            self._report("Checking", number, len(self._items))
            try:
                data = converting.content(item, links) if item.document else self._attachment(item)
                path = _free_path(store, item, data, taken)
                if (size := size + len(data)) > _COMMIT_BYTES:
                    raise SkippedError("one commit holds no more. Import again for the rest")
            except (SkippedError, VaultError) as reason:
                skipped[item.name] = str(reason)
                continue
            taken[names.fold(path)], added[path] = path, (item, data)
            if transaction:
                transaction.put_file(path, None, data)
        self._report("Checking", 1, 1)
        return self._result(added, skipped, self._commit(transaction, added) if transaction else None)

    def _attachment(self, item: Item) -> bytes:
        return files.read(self._root, item.name, is_page=False, is_alone=self._is_alone)

    def _commit(self, transaction: Transaction, added: dict[str, tuple[Item, bytes]]) -> str | None:
        is_claudes = any(item.format is memories.CLAUDE for item, _ in added.values())
        origin = "Claude Code" if is_claudes else self._store.printable(self._source.name)
        dates = dates_body({path: item.time for path, (item, _) in added.items() if item.time})
        return transaction.commit("import", f"Import {plural(len(added), 'file')} from {origin}", body=dates)

    def _result(self, added: dict[str, tuple[Item, bytes]], skipped: dict[str, str], commit: str | None) -> Imported:
        store, is_ignored = self._store, ignore_matcher(self._store.settings.ignore)
        pages = {path: Page(path, text_of(data)) for path, (item, data) in added.items() if item.document}
        reasons = {path: "ignored" if is_ignored(path) else _why_not_recalled(page) for path, page in pages.items()}
        unseen = Counter([*filter(None, reasons.values()), *["not Markdown"] * (len(added) - len(pages))])
        counts = ", ".join(f"{count:,} {reason}" for reason, count in unseen.items())
        return Imported(
            path=str(self._source),
            files=[*added],
            skipped=[
                Problem(path=store.printable(name), line=0, kind="skipped", message=why)
                for name, why in skipped.items()
            ],
            commit=commit,
            dry_run=self._options.dry_run,
            pages=sum(not reason for reason in reasons.values()),
            kinds=dict(Counter(added[path][0].format.name for path, reason in reasons.items() if not reason)),
            notes=[
                *([f"Also copied, but not searched by recall: {counts}."] if unseen else []),
                *self._notes * bool(added),
            ],
        )

    def _report(self, stage: str, done: int, total: int) -> None:
        if progress := self._store.call.progress:
            progress(stage, done, total)


def _checked_folder(into: str | None) -> str:
    folder = validation.text(into or "", "folder").replace("\\", "/").strip().removeprefix("./").rstrip("/")
    try:
        return "" if folder in ("", ".") else names.folder_of(names.split_reference(f"{folder}/page")[0])
    except InvalidInputError:
        raise InvalidInputError(
            f"--into takes a folder inside the vault, such as notes/old, not {folder[:100]!r}."
        ) from None


def portable(name: str, *, is_page: bool) -> str:
    """Return a path that is not hidden, is valid on every system, and for a page ends in .md."""
    *folders, last = (part.lstrip(".") for part in name.split("/"))
    stem, suffix = os.path.splitext(last)
    stem = names.portable(stem) if names.portability_problem(last).startswith("Windows") else stem
    return "/".join([*folders, stem + (".md" if is_page and suffix.lower() != ".md" else suffix)])


def _why_not_recalled(page: Page) -> str:
    if page.frontmatter.past_limit:
        return "with too much frontmatter"
    return (
        "retired"
        if page.retired
        else "of type journal"
        if page.type == JOURNAL
        else ""
        if page.text.strip()
        else "empty"
    )


def _free_path(store: Store, item: Item, data: bytes, taken: dict[str, str]) -> str:
    *folders, name = item.path.split("/")
    path = names.join(existing_spelling(store, folders), name)
    if item.project and (present := store.worktree.read(path) if names.fold(path) in taken else None):
        theirs = Page(path, text_of(present)).frontmatter.text("project")
        path = f"{path[:-3]} ({names.portable(item.project)}).md" if theirs not in ("", item.project) else path
    history = store.index.history
    rev, key = rev_of(store.worktree.for_git(path, data)), names.link_key(path)
    earlier = [old for old in history.paths_with_rev(rev) if names.link_key(old) == key]
    if any(history.of_page(old)[0].commit.operation != "undo-import" for old in earlier):
        raise SkippedError("imported before")
    folder = store.worktree.folder
    if names.fold(path) in taken or folder.lstat(path) or folder.blocker(path):
        raise SkippedError(f"the vault has {taken.get(names.fold(path), path)} already")
    check_storable(store, path, data, is_page=bool(item.document))
    return path


def check_storable(store: Store, path: str, data: bytes, *, is_page: bool) -> None:
    write_checks.check_writable(store, [path])
    write_checks.check_size(data if is_page else b"")
    if finding := next(store.guard.scanner([]).findings(path, data), None):
        raise SkippedError(f"{finding}. {finding.allow_hint}")
