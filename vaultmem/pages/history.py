"""`history` and `diff`."""

from difflib import unified_diff

from vaultmem import validation
from vaultmem.base import disk
from vaultmem.base.lines import one_line
from vaultmem.base.times import iso_time
from vaultmem.errors import NotFoundError
from vaultmem.git.renames import find_renames
from vaultmem.git.trees import TreeEntry
from vaultmem.index.history import Logged
from vaultmem.pages.reading import at_rev
from vaultmem.results.pages import Commit, DiffResult, HistoryResult
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.text import code_stamps, limits, secrets
from vaultmem.text.encoding import decode, split_lines

Versions = dict[str, tuple[bytes | None, bytes | None]]
_TOO_LARGE = b"\0\0\0\0 too large "  # stands in for content that is not read


def history(store: Store, reference: str | None, limit: int) -> HistoryResult:
    limit = validation.count(limit, "limit")
    cache = store.history()
    if not reference:
        return HistoryResult(commits=[described(store, commit) for commit in cache.latest(limit)])
    revisions = cache.of_page(lookup.existing_or_former(store, reference))[:limit]
    return HistoryResult(commits=[described(store, revision.commit, revision.rev) for revision in revisions])


def logged(store: Store, name: str) -> Logged:
    if not (found := store.index.history.find(store.repository.find_commit(name))):
        raise NotFoundError("That commit is not on the vault's branch. `history` lists those that are.")
    return found


def changed_paths(store: Store, commit: str) -> list[str]:
    """List the files of a commit's diff. For a merge those are all that it brought."""
    repository = store.repository
    info = repository.commit(commit)
    return [
        *map(
            disk.printable,
            code_stamps.worth_listing(repository.trees.diff(repository.tree_of(info.parents[0]), info.tree)),
        )
    ]


def uncommitted_diff(store: Store, path: str) -> str:
    return _render(_uncommitted(store, path)).diff


def described(store: Store, commit: Logged, rev: str | None = None) -> Commit:
    return Commit(
        vault=store.name,
        commit=commit.id,
        summary=secrets.masked(one_line(commit.summary)),
        author=one_line(commit.author),
        agent=commit.agent,
        machine=commit.machine,
        episode=commit.episode,
        time=iso_time(commit.time),
        paths=code_stamps.worth_listing(store.index.history.paths_of(commit)),
        rev=rev,
    )


def diff(store: Store, reference: str | None, commit: str | None, rev: str | None) -> DiffResult:
    """Show a commit's changes, a page's since a rev, or else what is uncommitted, or else the latest commit's."""
    repository, worktree = store.repository, store.worktree
    path = None
    if reference:
        try:
            path = lookup.existing_or_former(store, reference)
        except NotFoundError as missing:
            try:
                commit = commit or repository.find_commit(reference)
            except NotFoundError:
                raise missing from None
    if rev:
        if path is None:
            raise NotFoundError("A rev belongs to a page. Name the page too.")
        return _render({path: (at_rev(store, path, rev), worktree.read(path))})
    if not commit:
        if edited := _uncommitted(store, path):
            return _render(edited)
        latest = history(store, path, 1).commits
        if not latest:
            return _render({})
        commit = latest[0].commit
    info = repository.commit(repository.find_commit(commit))
    changes = repository.trees.diff(repository.tree_of(info.parents[0] if info.parents else None), info.tree)
    changes = {name: changes[name] for name in code_stamps.worth_listing(changes)}
    if path:
        own = {path, *(revision.path for revision in store.index.history.of_page(path))}
        changes = {name: change for name, change in changes.items() if name in own}
    origins = {new: old for old, new in find_renames(repository.objects, changes).items()}
    versions = {
        name: (_content(store, changes[origins.get(name, name)].before), _content(store, change.after))
        for name, change in changes.items()
        if name not in origins.values()
    }
    return _render(versions, origins)


def _uncommitted(store: Store, path: str | None) -> Versions:
    """Return the uncommitted changes. A file that the user keeps from git is included only if it is asked for."""
    from vaultmem.sync import held_files  # it loads the merge, which `history` does without

    worktree = store.worktree
    edits = [edit for edit in worktree.outside_edits() if path in (None, edit)]
    holds = {} if path else held_files.by_rule(worktree, store.guard, edits)
    misspelt = worktree.folder.misspelt(edits)
    return {
        edit: (_content(store, worktree.committed(edit)), None if edit in misspelt else _on_disk(store, edit))
        for edit in edits
        if edit not in holds or holds[edit].kind != "private"
    }


def _on_disk(store: Store, path: str) -> bytes | None:
    info = store.worktree.folder.stat_file(path)
    return _TOO_LARGE if info and info.st_size > limits.PAGE_BYTES else store.worktree.read(path)


def _content(store: Store, entry: TreeEntry | None) -> bytes | None:
    if not (entry and entry.is_file):
        return None
    objects = store.repository.objects
    return _TOO_LARGE + entry.id.encode() if objects.size(entry.id) > limits.PAGE_BYTES else objects.read(entry.id)


def _render(versions: Versions, origins: dict[str, str] | None = None) -> DiffResult:
    text = "".join(_file_diff((origins or {}).get(path, path), path, *pair) for path, pair in versions.items())
    return DiffResult(paths=[disk.printable(path) for path in versions], diff=disk.valid_text(text))


def _can_be_shown(data: bytes) -> bool:
    return len(data) <= limits.PAGE_BYTES and not data.startswith(_TOO_LARGE)


def _file_diff(old_path: str, path: str, before: bytes | None, after: bytes | None) -> str:
    old_path, path = disk.printable(old_path), disk.printable(path)
    moved = f"rename from {old_path}\nrename to {path}\n" if old_path != path else ""
    if before == after:
        return moved
    texts = [decode(data or b"").text if _can_be_shown(data or b"") else "\0" for data in (before, after)]
    if any("\0" in text for text in texts):
        return f"{moved}{path}: a binary or very large file changed\n"
    old, new = (split_lines(secrets.masked(text)) for text in texts)
    lines = unified_diff(
        old, new, "/dev/null" if before is None else f"a/{old_path}", "/dev/null" if after is None else f"b/{path}"
    )
    body = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return moved + (body or f"{path}: changed in nothing that can be shown (line ends, encoding or a credential)\n")
