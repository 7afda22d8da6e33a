"""`history` and `diff`."""

from datetime import UTC, datetime
from difflib import unified_diff

from vaultmem import disk
from vaultmem.errors import NotFoundError
from vaultmem.git.renames import find_renames
from vaultmem.git.trees import Entry
from vaultmem.index.history import Logged
from vaultmem.ops import inputs, lookup
from vaultmem.ops.reading import at_rev
from vaultmem.ops.workspace import Workspace
from vaultmem.page import limits, secrets
from vaultmem.page.encoding import decode, split_lines
from vaultmem.results import Commit, DiffResult, HistoryResult

Versions = dict[str, tuple[bytes | None, bytes | None]]
_TOO_LARGE = b"\0\0\0\0 too large "  # stands in for content that is not read


def history(workspace: Workspace, reference: str | None, limit: int) -> HistoryResult:
    limit = inputs.count(limit, "limit")
    cache = workspace.index.history
    cache.catch_up(workspace.index.progress)
    if not reference:
        return HistoryResult(commits=[described(workspace, commit) for commit in cache.latest(limit)])
    workspace.index.check_disk()
    revisions = cache.of_page(lookup.existing_or_former(workspace, reference))[:limit]
    return HistoryResult(commits=[described(workspace, revision.commit, revision.rev) for revision in revisions])


def one_commit(workspace: Workspace, name: str) -> Commit:
    workspace.index.history.catch_up()
    if not (found := workspace.index.history.find(workspace.repository.find_commit(name))):
        raise NotFoundError("That commit is not on the vault's branch. `history` lists those that are.")
    return described(workspace, found)


def iso_time(moment: float) -> str:
    return datetime.fromtimestamp(int(min(max(moment, 0), 2**34)), UTC).astimezone().isoformat()


def described(workspace: Workspace, commit: Logged, rev: str | None = None) -> Commit:
    return Commit(
        commit=commit.id,
        summary=secrets.masked(commit.summary),
        author=commit.author,
        agent=commit.agent,
        machine=commit.machine,
        episode=commit.episode,
        time=iso_time(commit.time),
        paths=workspace.index.history.paths_of(commit),
        rev=rev,
    )


def diff(workspace: Workspace, reference: str | None, commit: str | None, rev: str | None) -> DiffResult:
    """A commit's changes, a page's since a rev, or else what is uncommitted, or else the latest commit's."""
    workspace.index.check_disk()
    repository, worktree = workspace.repository, workspace.worktree
    path = None
    if reference:
        try:
            path = lookup.existing_or_former(workspace, reference)
        except NotFoundError as missing:
            try:
                commit = commit or repository.find_commit(reference)
            except NotFoundError:
                raise missing from None
    if rev:
        if path is None:
            raise NotFoundError("A rev belongs to a page. Name the page too.")
        return _render({path: (at_rev(workspace, path, rev), worktree.read(path))})
    if not commit:
        if edited := _uncommitted(workspace, path):
            return _render(edited)
        latest = history(workspace, path, 1).commits
        if not latest:
            return _render({})
        commit = latest[0].commit
    info = repository.commit(repository.find_commit(commit))
    changes = repository.trees.diff(repository.tree_of(info.parents[0] if info.parents else None), info.tree)
    if path:
        own = {path, *(revision.path for revision in workspace.index.history.of_page(path))}
        changes = {name: change for name, change in changes.items() if name in own}
    origins = {new: old for old, new in find_renames(repository.objects, changes).items()}
    versions = {
        name: (_content(workspace, changes[origins.get(name, name)].before), _content(workspace, change.after))
        for name, change in changes.items()
        if name not in origins.values()
    }
    return _render(versions, origins)


def _uncommitted(workspace: Workspace, path: str | None) -> Versions:
    """A file that the user keeps from git is shown only if it is asked for."""
    from vaultmem.sync import holding  # it loads the merge, which `history` does without

    worktree = workspace.worktree
    edits = [edit for edit in worktree.outside_edits() if path in (None, edit)]
    holds = {} if path else holding.by_rule(worktree, workspace.guard, edits)
    misspelt = worktree.folder.misspelt(edits)
    return {
        edit: (_content(workspace, worktree.committed(edit)), None if edit in misspelt else _on_disk(workspace, edit))
        for edit in edits
        if edit not in holds or holds[edit].kind != "private"
    }


def _on_disk(workspace: Workspace, path: str) -> bytes | None:
    info = workspace.worktree.folder.stat_file(path)
    return _TOO_LARGE if info and info.st_size > limits.PAGE_BYTES else workspace.worktree.read(path)


def _content(workspace: Workspace, entry: Entry | None) -> bytes | None:
    if not (entry and entry.is_file):
        return None
    objects = workspace.repository.objects
    return _TOO_LARGE + entry.id.encode() if objects.size(entry.id) > limits.PAGE_BYTES else objects.read(entry.id)


def _render(versions: Versions, origins: dict[str, str] | None = None) -> DiffResult:
    text = "".join(_file_diff((origins or {}).get(path, path), path, *pair) for path, pair in versions.items())
    return DiffResult(paths=[disk.printable(path) for path in versions], diff=disk.printable(text))


def _can_be_shown(data: bytes) -> bool:
    return len(data) <= limits.PAGE_BYTES and not data.startswith(_TOO_LARGE)


def _file_diff(old_path: str, path: str, before: bytes | None, after: bytes | None) -> str:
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
