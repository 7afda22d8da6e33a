"""`Api`: the public operations, and those that only the CLI and the servers offer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.api.public import PathLike, PublicApi, open_vault
from vaultmem.errors import ConfigError, VaultError
from vaultmem.settings.caller import Caller

if TYPE_CHECKING:
    from vaultmem.background.manager import Background
    from vaultmem.results import memory as memories
    from vaultmem.results import pages as results
    from vaultmem.views import activity, dashboard, graph, pages


class Api(PublicApi):
    def __init__(self, background: Background, caller: Caller) -> None:
        self._background, self.caller = background, caller

    @classmethod
    def open(cls, path: PathLike | None, caller: Caller) -> Api:
        return cls(open_vault(path), caller)

    def for_caller(self, caller: Caller) -> Api:
        """Return the same open vault for another caller. Both may be used at once."""
        return Api(self._background, caller)

    @property
    def _caller(self) -> Caller:
        return self.caller

    def warnings(self) -> list[str]:
        return self._store.warnings(self.caller)

    def report_progress(self, report: Callable[[str, int, int], None] | None) -> None:
        self._store.index.progress = report

    # Memory

    def context(self, size: str = "summary") -> str:
        """Return the briefing that a session with hooks gets at its start."""
        from vaultmem.memory import briefing

        made = self._run(lambda store: store.read_within(10, lambda: briefing.gather(store, self.caller, size)))
        return briefing.render(made, briefing.OPENING) or "Nothing is stored for this project yet."

    def loop(self, order: memories.LoopOrder, owner: str = "") -> memories.LoopResult:
        """Start, list, resume or end a loop for the session `owner`, by default the caller's."""
        from vaultmem.memory.loops import Loops

        return self._run(lambda store: Loops(store, self.caller, owner).run(order))

    def add_routine(self, file: Path) -> memories.Stored:
        from vaultmem.memory import routines

        return self._write(lambda transaction: routines.add(transaction, Path(self.caller.folder, file)))

    def retire_routine(self, routine: str, by: str | None = None) -> memories.Stored:
        from vaultmem.memory import routines

        return self._write(lambda transaction: routines.retire(transaction, routine, by))

    def routine_stats(self, routine: str | None = None) -> memories.StatsResult:
        from vaultmem.memory import routines

        return self._read(lambda store: routines.stats(store, routine))

    def promote(self, routine: str, client: str = "claude", folder: str | None = None) -> memories.Promoted:
        from vaultmem.memory import skills

        folder = folder and self.caller.path(folder)
        return self._read(lambda store: skills.promote(store, routine, client, folder), upto="catalog")

    def consolidate(self, *, dry_run: bool = False) -> memories.Consolidation:
        from vaultmem.memory import consolidating

        return self._run(lambda store: consolidating.consolidate(store, self.caller, dry_run=dry_run))

    # The vault as a whole

    def import_folder(self, path: str | None = None) -> memories.Transfer:
        from vaultmem.importers import folder

        return self._run(lambda store: folder.import_folder(store, self.caller, path))

    def export(self, path: str) -> memories.Transfer:
        from vaultmem.ops import export

        return self._read(lambda store: export.export(store, Path(self.caller.path(path))), "always", upto="catalog")

    def update_index(self, *, rebuild: bool = False, model: bool = False) -> results.IndexResult:
        """Like `index`. With `model` it downloads the default model too; without, it embeds nothing."""
        from vaultmem.ops import indexing

        return self._run(lambda store: indexing.index(store, rebuild=rebuild, embed=model, download=model))

    def download_model(self) -> list[str]:
        """Download the embedding model if it is wanted and absent. Returns what there is to tell."""
        from vaultmem.ops import indexing

        return self._run(lambda store: indexing.download_model(store.user)[1])

    def bench(self, questions: Path, only: str | None, budget: int, preamble: str) -> results.BenchResult:
        from vaultmem.ops import bench

        cases = bench.read_cases(Path(self.caller.folder, questions), self.path.name, only)
        return self._read(lambda store: bench.bench(store, self.caller, cases, budget, preamble), upto="full text")

    def watch(self, on_sync: Callable[[results.SyncResult | VaultError], None]) -> None:
        from vaultmem.background import autosync

        autosync.watch(self._store, on_sync)

    # Servers

    def start_background(self, delay: float = 0.0) -> None:
        if delay:
            self._background.start_after(delay)
        else:
            self._background.start()

    def stop_syncing(self) -> None:
        self._background.stop_syncing()

    def take_notices(self) -> list[str]:
        """Return what automatic sync has to tell, each thing once."""
        return self._background.take_notices()

    def known_map(self) -> results.MapResult | None:
        from vaultmem.ops import status

        return status.known_map(self._store)

    def capture_mode(self) -> str:
        """Return `auto_capture`, or "off" if the settings cannot be read. The first call that needs them says why."""
        with suppress(ConfigError, OSError):
            return self._store.project_of(self.caller).settings.auto_capture
        return "off"

    # The web UI

    def page_view(self, page: str, rev: str | None) -> pages.PageView:
        from vaultmem.views import pages

        return self._read(lambda store: pages.page_view(store, self.caller, page, rev))

    def image(self, path: str) -> tuple[bytes, str]:
        from vaultmem.views import pages

        return self._read(lambda store: pages.image(store, path), "never", upto="catalog")

    def journal(self) -> pages.Journal:
        from vaultmem.views import pages

        return self._read(pages.journal)

    def commit(self, commit: str) -> results.Commit:
        from vaultmem.ops import history

        return self._read(lambda store: history.one_commit(store, commit), "never")

    def graph(self) -> graph.Graph:
        from vaultmem.views import graph

        return self._read(graph.graph, upto="catalog")

    def dashboard(self) -> dashboard.Dashboard:
        from vaultmem.views import dashboard

        return self._read(lambda store: dashboard.dashboard(store, self.caller))

    def activity(self, days: int) -> activity.Activity:
        from vaultmem.views import activity

        return self._read(lambda store: activity.activity(store, days))

    def web_settings(self, new: dict[str, object] | None = None) -> dict[str, object]:
        """Return the web UI's settings, after replacing them if `new` is given."""
        from vaultmem.state import web_settings

        return self._run(
            lambda store: web_settings.load(store.root) if new is None else web_settings.save(store.root, new)
        )


def merge_for_git(base: Path, ours: Path, theirs: Path) -> None:
    """Merge as git's merge driver. It needs no vault."""
    from vaultmem.sync import files

    files.merge_for_git(base, ours, theirs)
