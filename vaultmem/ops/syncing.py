"""`sync`."""

from vaultmem.base import disk
from vaultmem.ops.conflicts import conflicted_paths
from vaultmem.results.pages import SyncResult
from vaultmem.store import review_status
from vaultmem.store.store import Store
from vaultmem.sync.options import SyncOptions
from vaultmem.sync.session import Session


def session(store: Store, options: SyncOptions) -> Session:
    return Session(store.worktree, store.writer, store.guard, options, store.user.sync_timeout)


def sync(store: Store, options: SyncOptions) -> SyncResult:
    store.settings()
    try:
        report = session(store, options).run()
    finally:
        store.upkeep.after_write()

    def open_conflicts() -> list[str]:
        if store.catalog.is_built():
            store.index.check_files(report.changed | set(store.catalog.with_conflicts()))
        else:
            store.index.check_disk()
        review_status.publish(store)
        return conflicted_paths(store)

    conflicts = {*(store.index.if_possible(open_conflicts) or []), *report.conflicts}
    return SyncResult(
        pulled=max(report.pulled, 0),
        pushed=report.pushed,
        proposal=report.proposal,
        conflicts=sorted(map(disk.printable, conflicts)),
        held=[store.printable(path) for path in report.held],
        notes=[*map(disk.printable, report.merge_notes + report.notes), *report.held.values()],
    )
