"""`status`, `map` and `index`."""

from datetime import datetime

from vaultmem import disk
from vaultmem.git import ancestry
from vaultmem.ops.workspace import Workspace
from vaultmem.page import names, secrets
from vaultmem.page.types import JOURNAL
from vaultmem.results import IndexResult, MapResult, StatusResult
from vaultmem.sync.remote import Remote

NESTED = "is a git repository of its own, so its pages are not synced. Remove its .git to include them."

_LISTED = 6


def status(workspace: Workspace) -> StatusResult:
    """Touches no network: `ahead` and `behind` are as of the last fetch."""
    from vaultmem.ops.autosync import why_off  # these load sync and merge, which the map and the index do without
    from vaultmem.ops.conflicts import conflicted_paths
    from vaultmem.sync import holding, smudging

    repository, worktree = workspace.repository, workspace.worktree
    workspace.index.check_disk()
    worktree.reload_rules()
    remote = Remote(repository)
    head, tip = repository.head(), remote.tip()
    edits = worktree.outside_edits()
    held = holding.all_holds(worktree, workspace.guard, edits)
    notes = [*workspace.warnings(), *(hold.message for hold in held.values()), *smudging.unusable(worktree).values()]
    notes += filter(None, [repository.damage()])
    notes += [f"{folder} {NESTED}" for folder in nested_repositories(workspace)]
    if workspace.settings().review:
        notes.append("Review is on: a sync that is asked for proposes changes. `vaultmem review` shows their state.")
    if remote.url and (off := why_off(workspace)):
        notes.append(f"Automatic sync is {off}.")
    moment, problem = remote.last_outcome() or (None, "")
    if problem:
        notes.append(f"The last sync failed: {problem}")
    return StatusResult(
        path=str(workspace.root),
        branch=remote.local,
        remote=secrets.masked(remote.url) if remote.url else None,
        pages=workspace.catalog.page_count(),
        uncommitted=[workspace.printable(path) for path in edits],
        held=[workspace.printable(path) for path in held],
        ahead=len(ancestry.only_in(repository, head, tip)) if remote.url else 0,
        behind=len(ancestry.only_in(repository, tip, head)),
        last_sync=datetime.fromtimestamp(int(moment)).astimezone().isoformat() if moment else None,
        conflicts=conflicted_paths(workspace),
        notes=notes,
    )


def nested_repositories(workspace: Workspace) -> list[str]:
    """Other than submodules and ignored folders, which are left out on purpose."""
    worktree = workspace.worktree
    innermost = {names.folder_of(path) for path in workspace.catalog.files() if names.is_page(path)}
    folders = {parent for folder in innermost - {""} for parent in disk.parents(f"{folder}/")}
    nested = filter(worktree.is_repository, folders)
    return sorted(folder for folder in nested if worktree.wants(f"{folder}/") and not worktree.committed(folder))


def memory_map(workspace: Workspace) -> MapResult:
    workspace.index.check_disk()
    workspace.index.history.catch_up(workspace.index.progress)
    return map_as_indexed(workspace)


def map_as_indexed(workspace: Workspace) -> MapResult:
    """From the catalog as it stands, without a scan of the disk."""
    workspace.index.check_ignore_rules()
    catalog = workspace.catalog
    types = catalog.counts_by_type()
    lasting = [name for name in types if name not in ("episode", JOURNAL)] or ["topic"]
    return MapResult(
        pages=sum(types.values()),
        types={name or "untyped": count for name, count in types.items()},
        most_linked=[names.name_of(path) for path in catalog.most_linked(_LISTED)],
        recent=[names.name_of(listing.path) for listing in catalog.recent(_LISTED, lasting) if not listing.builtin],
    )


def index(workspace: Workspace, rebuild: bool = False, *, embed: bool = False) -> IndexResult:
    if rebuild:
        workspace.index.discard()
    indexed = workspace.index.update()
    workspace.index.fulltext.searchers()
    workspace.revs.prune()
    notes = workspace.aids.embed_all() if embed else []
    skipped = [path for path, _, skip in workspace.catalog.problems() if skip]
    return IndexResult(pages=workspace.catalog.page_count(), indexed=indexed, skipped=skipped, notes=notes)
