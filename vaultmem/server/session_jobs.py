"""The hooks' slow work: briefing, closing episodes, indexing, consolidating and syncing.

Each job answers its hook as soon as it would have to wait for a lock or the network.
"""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vaultmem.admin import indexing, syncing
from vaultmem.anchors import checkout
from vaultmem.base import disk
from vaultmem.base.locks import exclusive, is_held
from vaultmem.context import briefing
from vaultmem.errors import SyncError, VaultError
from vaultmem.facts import checking, consolidating, episodes
from vaultmem.server.launcher import answer
from vaultmem.settings import cache, doc_folders
from vaultmem.settings.caller import PROGRAM, Caller
from vaultmem.state import deliveries, hook_errors, live_sessions
from vaultmem.state.counts import CONSOLIDATED, Count
from vaultmem.state.session_log import SHOWN, SessionLog, folder_of
from vaultmem.store import review_status
from vaultmem.store.open_episodes import OpenEpisodes
from vaultmem.store.store import Store
from vaultmem.store.vaults import Vaults
from vaultmem.sync.options import SyncOptions
from vaultmem.text.secrets import masked

_READING_SECONDS = 1.5  # for a vault that was never indexed
_QUICK_BACKLOG = 300
_KEPT_DAYS = 30


def start(vaults: Vaults) -> None:
    hook_errors.clear(hook_errors.BACKGROUND)
    if own := vaults.personal:
        if own.read_within(_READING_SECONDS, own.catalog.is_built) and not _is_locked(own):
            _close_abandoned(own, vaults.caller)
        OpenEpisodes(own, vaults.caller).own_or_new()
    brief(vaults)
    if own:
        _close_abandoned(own, vaults.caller)
    index(vaults)
    if sync(vaults) and (news := _unseen_briefing(vaults, briefing.NEWS)[0]):
        SessionLog(vaults.state.folder, vaults.caller.session).leave_news(news)
    _delete_old_files(vaults)
    vaults.each(lambda store: checking.prepare(store, vaults.caller))
    if (docs := vaults.docs) and (embedder := docs.embedder()):
        embedder.update(wait=False)


def brief(vaults: Vaults) -> None:
    answer(json.dumps(_unseen_briefing(vaults, briefing.OPENING)))


def brief_subagent(vaults: Vaults) -> None:
    context, _, reasons = _unseen_briefing(vaults, briefing.SUBAGENT, briefing.PINS)
    size = vaults.stores[0].project_of(vaults.caller).settings.context_loading
    if size != briefing.PINS:
        context = context or briefing.HOW_TO_RECALL
    answer(json.dumps(["" if size == "off" else context, "", reasons]))


def end(vaults: Vaults) -> None:
    caller = vaults.caller
    if own := vaults.personal:
        if _is_locked(own):
            answer()
        episodes.close(own, caller, lambda owner: owner == caller.session)
        answer()
        _consolidate_if_due(own, caller)
    sync(vaults)
    index(vaults)


def index(vaults: Vaults) -> None:
    _ = vaults.docs  # first, since they are few and change with each checkout
    vaults.each(_index)


def _index(store: Store) -> None:
    with exclusive(Path(store.state.folder, "index-job.lock"), "indexing", wait=False) as first:
        if first and not is_held(store.index.folder / "index.lock"):
            store.index.progress = lambda _, __, total: answer() if total > _QUICK_BACKLOG else None
            store.read(lambda: review_status.publish(store), "never", upto="catalog")
            indexing.index(store)


def sync(vaults: Vaults) -> bool:
    """Sync, and return whether that changed a vault. A failure shows in `status` and `doctor`."""
    answer()
    return any(vaults.each(_sync).values())


def _sync(store: Store) -> bool:
    if syncing.why_not_automatic(store):
        return False
    before = store.repository.head()
    with suppress(SyncError):
        syncing.sync(store, SyncOptions(asked=False))
    if changed := store.repository.head() != before:
        _index(store)
    return changed


@contextmanager
def recording_errors() -> Iterator[None]:
    """Record an error for `doctor`, since a job has no terminal, and go on."""
    try:
        with disk.translate_os_errors():
            yield
    except Exception as error:
        message = str(error) if isinstance(error, VaultError) else f"{type(error).__name__}: {error}"
        hook_errors.record(hook_errors.BACKGROUND, masked(message)[:500])


def _unseen_briefing(vaults: Vaults, lead: str, size: str = "") -> tuple[str, str, list[str]]:
    """Return the briefing without the lines that this context holds, its summary for the user, and the reasons."""
    made = vaults.read(lambda: briefing.gather(vaults, size), within=_READING_SECONDS / 3)
    if context := vaults.caller.context:
        unseen = SessionLog(vaults.state.folder, context).claim(SHOWN, [line.key for line in made.lines])
        made = made._replace(lines=[line for line in made.lines if line.key in unseen])
        deliveries.record(vaults.state.folder, vaults.caller.agent, made.project, "briefing", briefing.delivered(made))
    return briefing.render(made, lead), briefing.headline(made), briefing.reasons(made)


def _is_locked(store: Store) -> bool:
    return is_held(store.repository.own_folder / "write.lock") or (store.repository.git_folder / "index.lock").exists()


def _close_abandoned(store: Store, caller: Caller) -> None:
    def is_abandoned(owner: str) -> bool:
        is_other_session = owner not in ("", caller.session) and not owner.startswith(PROGRAM)
        return is_other_session and not live_sessions.is_running(store.root, owner)

    with recording_errors():
        episodes.close(store, caller, is_abandoned, "interrupted")


def _consolidate_if_due(store: Store, caller: Caller) -> None:
    project, last = store.project_of(caller), store.state.counts.all(CONSOLIDATED).get("", Count()).last
    frequency = project.settings.consolidation_frequency
    if project.writes_unasked and (frequency == "session_end" or (frequency == "daily" and time.time() - last > 86400)):
        store.state.counts.add(CONSOLIDATED, [""])
        with recording_errors():
            consolidating.consolidate(store, caller, dry_run=False)


def _delete_old_files(vaults: Vaults) -> None:
    for folder in (folder_of(vaults.state.folder), cache.folder(), checkout.cache_folder()):
        for file in Path(folder).glob("*"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                    file.unlink()
    for catalog in Path(doc_folders.cache_folder()).glob("*/*/catalog.sqlite"):  # a worktree may be long gone
        with suppress(OSError):
            if catalog.parent.stat().st_mtime < time.time() - _KEPT_DAYS * 86400:
                shutil.rmtree(catalog.parents[1])
