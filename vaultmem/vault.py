"""`Vault`: the page operations. A thin front; the work is in `vaultmem.ops`, which is imported on use so that
a command starts sooner."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, TypeVar

from vaultmem import validation
from vaultmem.base import disk
from vaultmem.errors import VaultError
from vaultmem.git.commits import Note
from vaultmem.page.secrets import masked
from vaultmem.settings import config
from vaultmem.store.store import Store

if TYPE_CHECKING:
    from vaultmem.ops.reviewing import Action
    from vaultmem.results import pages as results
    from vaultmem.results import recall as found

T = TypeVar("T")
PathLike = str | os.PathLike[str]


class Vault:
    """A vault on this machine. Safe to share between threads; any number of processes may open the same one."""

    def __init__(self, path: PathLike | None = None, *, agent: str = "python") -> None:
        """Open the vault at `path`, else at `VAULTMEM_VAULT`, else the default one. Commits name `agent`."""
        self._agent = agent
        with _explained():
            self._store = Store(config.locate_vault(path))
            try:
                self._store.writer.recover_if_crashed()
                self._store.settings()
            except BaseException:
                self.close()
                raise

    @classmethod
    def init(cls, path: PathLike, *, agent: str = "python") -> Self:
        """Make a vault in a new folder, or adopt an existing one without changing any of its files."""
        from vaultmem.ops import setup

        with _explained():
            setup.init(Path(path).expanduser().resolve())
        return cls(path, agent=agent)

    @classmethod
    def clone(cls, url: PathLike, path: PathLike | None = None, *, agent: str = "python") -> Self:
        """Copy a vault from a git remote into `path`, or into a folder named after the remote."""
        from vaultmem.ops import setup

        root = Path(path or setup.folder_for_clone(os.fspath(url))).expanduser().resolve()
        with _explained():
            setup.clone(os.fspath(url), root)
        return cls(root, agent=agent)

    @property
    def path(self) -> Path:
        return self._store.root

    def close(self) -> None:
        """Free the files that the vault holds open. A `with` block does this."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def recall(
        self,
        query: str,
        keywords: Sequence[str] | None = None,
        type: str | None = None,
        entity: str | None = None,
        min_confidence: float | str | None = None,
        budget: int = 2000,
    ) -> found.RecallResult:
        """The best passages that fit in `budget` tokens."""
        from vaultmem.ops import recall

        filters = recall.Filters(type, entity, min_confidence)
        return self._ask(lambda store: recall.recall(store, query, keywords, filters, budget))

    def search(
        self, query: str = "", type: str | None = None, tag: str | None = None, limit: int = 10
    ) -> found.SearchResult:
        """Pages with snippets; recent pages if `query` is empty."""
        from vaultmem.ops import search

        return self._ask(lambda store: search.search(store, query, type, tag, limit))

    def read(self, page: str, section: str | None = None, rev: str | None = None) -> results.ReadResult:
        """A page or one section of it, now or at an older rev."""
        from vaultmem.ops import reading

        return self._ask(lambda store: reading.read(store, page, section, rev))

    def write(
        self, page: str, content: str, summary: str, base_rev: str | None = None, force: bool = False
    ) -> results.WriteResult:
        """Create a page, or replace the one that was read at `base_rev`."""
        from vaultmem.ops import writing

        return self._change(lambda store: writing.write(store, page, content, self._note(summary), base_rev, force))

    def edit(
        self,
        page: str,
        summary: str,
        old: str | None = None,
        new: str | None = None,
        section: str | None = None,
        append: str | None = None,
        set: Mapping[str, object] | None = None,
        base_rev: str | None = None,
    ) -> results.WriteResult:
        """Replace one snippet, append to a section, or set frontmatter keys (None removes a key)."""
        from vaultmem.ops import writing

        change = writing.Edit(old, new, section, append, set)
        return self._change(lambda store: writing.edit(store, page, change, self._note(summary), base_rev))

    def move(self, page: str, to: str, summary: str | None = None) -> results.MoveResult:
        """Rename a page and mend the links to it."""
        from vaultmem.ops import moving

        return self._change(lambda store: moving.move(store, page, to, summary, self._agent))

    def history(self, page: str | None = None, *, limit: int = 20) -> results.HistoryResult:
        """The latest commits of the vault, or of one page under all its names."""
        from vaultmem.ops import history

        return self._ask(lambda store: history.history(store, page, limit))

    def diff(self, page: str | None = None, *, commit: str | None = None, rev: str | None = None) -> results.DiffResult:
        """What a commit changed, or a page since `rev`; else what is uncommitted; else the latest commit."""
        from vaultmem.ops import history

        return self._ask(lambda store: history.diff(store, page, commit, rev))

    def undo(self, commit: str | None = None, *, episode: bool = False) -> results.UndoResult:
        """Revert a commit, by default this machine's latest write, as a new commit; or a whole episode."""
        from vaultmem.ops import undoing

        return self._change(lambda store: undoing.undo(store, commit, self._agent, episode=episode))

    def remote(self, url: PathLike | None = None) -> results.RemoteResult:
        """Show the remote, or set it."""
        from vaultmem.ops import setup

        return self._change(lambda store: setup.remote(store, None if url is None else os.fspath(url)))

    def sync(
        self, *, accept_rewrite: bool = False, allow_deletions: bool = False, scrub: bool = False
    ) -> results.SyncResult:
        """Commit outside edits, merge the remote's changes, and push."""
        from vaultmem.ops import syncing
        from vaultmem.sync.options import SyncOptions

        return self._change(lambda store: syncing.sync(store, SyncOptions(accept_rewrite, allow_deletions, scrub)))

    def conflicts(self) -> results.ConflictsResult:
        """The open conflicts, with who wrote each version and when."""
        from vaultmem.ops import conflicts

        return self._ask(conflicts.conflicts)

    def resolve(
        self, page: str, keep: Literal["text", "callout", "both"] = "text", *, number: int | None = None
    ) -> results.WriteResult:
        """Settle one conflict by keeping the version in the text, the one in the callout, or both."""
        from vaultmem.ops import conflicts

        return self._change(lambda store: conflicts.resolve(store, page, keep, number, self._agent))

    def review(self, action: Action = "status", target: str | None = None) -> results.ReviewResult:
        """Do what the `review` command does for that action."""
        from vaultmem.ops import reviewing

        return self._change(lambda store: reviewing.review(store, action, target, self._agent))

    def status(self) -> results.StatusResult:
        """What is uncommitted, unpushed, held back or in conflict."""
        from vaultmem.ops import status

        return self._ask(status.status)

    def map(self) -> results.MapResult:
        """Counts by type, the most linked pages and the most recent."""
        from vaultmem.ops import status

        return self._ask(status.memory_map)

    def index(self, *, rebuild: bool = False) -> results.IndexResult:
        """Bring the index up to date. Every other call does that as far as it needs to."""
        from vaultmem.ops import status

        return self._ask(lambda store: status.index(store, rebuild, embed=True))

    def upgrade(self, *, add: bool = False, dry_run: bool = False) -> results.UpgradeResult:
        """Refresh the built-in pages by three-way merge. `add` also adds those that are missing."""
        from vaultmem.ops import upgrading

        return self._change(lambda store: upgrading.upgrade(store, self._agent, add=add, dry_run=dry_run))

    def lint(self, *, base: str | None = None) -> results.CheckResult:
        """Broken links, bad frontmatter and unportable names. With `base`, what is new since that commit."""
        from vaultmem.ops import lint, lint_changes

        return self._ask(lint.lint if base is None else lambda store: lint_changes.lint_changes(store, base))

    def doctor(self) -> results.CheckResult:
        """Faults in the settings and the repository, and pages that cannot be read properly."""
        from vaultmem.ops import doctor

        return self._ask(doctor.doctor)

    def _as_agent(self, agent: str) -> Self:
        view = copy.copy(self)
        view._agent = agent
        return view

    def _note(self, summary: str) -> Note:
        return Note(validation.summary(summary), self._agent)

    def _ask(self, operation: Callable[[Store], T]) -> T:
        """For what may be run again after the index has been mended."""
        with _explained():
            return self._store.index.retry_after_rebuild(lambda: operation(self._store))

    def _change(self, operation: Callable[[Store], T]) -> T:
        with _explained():
            self._store.settings()
            return operation(self._store)


@contextmanager
def _explained() -> Iterator[None]:
    """Only our own errors get out, and none repeats a credential that the request held."""
    try:
        with disk.explained():
            yield
    except VaultError as error:
        error.args = (masked(disk.printable(str(error))),)
        raise
