"""Keep the vectors in step with the catalog, and find the passages that are near a question."""

import sqlite3
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from vaultmem.base import appdata, tokens
from vaultmem.base.locks import exclusive, is_held
from vaultmem.base.sqlite import is_damage
from vaultmem.errors import ConfigError, StorageError, VaultError
from vaultmem.git.program import start_detached
from vaultmem.index import patience
from vaultmem.index.chunking import chunks_of
from vaultmem.index.manager import Index
from vaultmem.index.vectors.model import Model, NotDownloadedError
from vaultmem.index.vectors.storage import VectorStore
from vaultmem.page import entries
from vaultmem.page.encoding import rev_of, text_of
from vaultmem.page.model import Page
from vaultmem.recall.lexical import Meaning

_SECONDS = 4.0  # that a recall waits, loading the model included
_RELAUNCH_SECONDS = 20.0
_FEW_BYTES = 12_000  # of changed pages, which a recall embeds itself so that it finds what was just written
_NEAREST = 200
_NEAR_ENOUGH = 0.2
_SMALL_VAULT = 20  # passages; the median of fewer says nothing
_SHORT = 32  # tokens


class Embedder:
    def __init__(self, name: str, index: Index, root: Path) -> None:
        self._name, self._index, self._root = name, index, root
        self._folder = index.folder.with_name("vectors")
        self._fault = self._folder / f"fault-{appdata.checksum(name)}"
        self._lock = threading.Lock()
        self._model: Model | None = None
        self._store: VectorStore | None = None
        self._running: Future[Meaning | None] | None = None
        self._current_at, self._launched = "", -_RELAUNCH_SECONDS

    def meaning(self, query: str) -> Meaning | None:
        """Raises if it cannot answer in time. It never downloads, and embeds no more than a page or two."""
        if self._running and not self._running.done():
            return None
        work = patience.started(lambda: self._guarded(query))
        try:
            return work.result(_SECONDS)
        except TimeoutError:
            self._running = work
            raise VaultError(f"The model took over {_SECONDS:.0f} s. It is used again once it has caught up.") from None

    def check(self) -> None:
        """Raises if the model does not load."""
        with self._lock:
            self._opened(download=False)

    def warm_up(self) -> None:
        patience.started(lambda: self._guarded(""))

    def _guarded(self, query: str) -> Meaning | None:
        with self._lock:
            try:
                return self._meaning(query)
            except NotDownloadedError as error:
                self._launch()
                raise ConfigError(appdata.load(str(self._fault)) or str(error)) from None
            except (sqlite3.Error, OSError, ValueError) as error:
                self._forget(error)
                raise StorageError(
                    f"The vectors cannot be read ({error}). `vaultmem index` makes them again."
                ) from None

    def _meaning(self, query: str) -> Meaning | None:
        model, store = self._opened(download=False)
        if (version := self._index.catalog.version()) != self._current_at:
            behind = self._behind(store)
            if len(behind) <= 50 and sum(len(self._index.read(path) or b"") for path in behind) <= _FEW_BYTES:
                self._embed(behind)
                self._current_at = version
            else:
                self._launch()
        store.catch_up()
        if not store.embedded and self._current_at != version:
            raise VaultError("The pages are being embedded in the background. `vaultmem index` waits for that.")
        if not query or not model.knows_the_script(query):
            return None
        cosines, median = store.nearest(model.embed(query, is_query=True), _NEAREST)
        if not cosines or (best := max(cosines.values())) < _NEAR_ENOUGH:
            return None
        floor = max(median, min(cosines.values())) if len(cosines) >= _SMALL_VAULT else min(median, _NEAR_ENOUGH)
        floor = min(floor, best - 0.05)
        nearness = {place: (cosine - floor) / (best - floor) for place, cosine in cosines.items() if cosine > floor}
        return Meaning(nearness, frozenset(at for at in nearness if cosines[at] >= _NEAR_ENOUGH), store.embedded)

    def update(self, *, wait: bool) -> None:
        """Download the model if need be, and embed every page that lacks it."""
        self._folder.mkdir(parents=True, exist_ok=True)
        while wait and is_held(self._folder / "lock"):
            time.sleep(0.2)
        with exclusive(self._folder / "lock", "embedding", wait=False) as first, self._lock:
            for is_last_try in (False, True) if first else ():
                try:
                    store = self._opened(download=True)[1]
                    self._fault.unlink(missing_ok=True)
                    while (behind := self._behind(store)) and self._embed(behind):
                        pass
                    store.prune()
                    return
                except ConfigError as error:
                    appdata.save(str(self._fault), str(error))
                    raise
                except sqlite3.Error as error:
                    self._forget(error)
                    if is_last_try:
                        raise StorageError(f"{self._folder} cannot be written ({error}). Check that disk.") from None

    def _opened(self, *, download: bool) -> tuple[Model, VectorStore]:
        self._model = self._model or Model(self._name, download=download)
        if self._store is None or self._store.database.was_replaced():
            self._store, self._current_at = VectorStore(self._folder / f"{self._model.identity}.sqlite"), ""
        return self._model, self._store

    def _forget(self, error: Exception) -> None:
        if self._store and (isinstance(error, ValueError) or (isinstance(error, sqlite3.Error) and is_damage(error))):
            self._store.database.destroy()
        self._store = None

    def _behind(self, store: VectorStore) -> dict[str, str]:
        """Each page whose vectors are missing or stale, with its rev; none if it is gone."""
        wanted, stored = self._index.catalog.visible_revs(), store.stored_revs()
        return dict.fromkeys(stored.keys() - wanted.keys(), "") | dict(wanted.items() - stored.items())

    def _embed(self, pages: dict[str, str]) -> int:
        """Returns how many were as the catalog has them, and so could be done."""
        (model, store), done = self._opened(download=False), 0
        for number, (path, rev) in enumerate(pages.items(), 1):
            data = self._index.read(path) if rev else None
            if not rev or (data is not None and rev_of(data) == rev):
                store.put(path, rev, _texts(Page(path, text_of(data))) if data is not None else [], model.embed)
                done += 1
            if self._index.progress:
                self._index.progress("Embedding", number, len(pages))
        return done

    def _launch(self) -> None:
        if time.monotonic() > self._launched + _RELAUNCH_SECONDS and not is_held(self._folder / "lock"):
            self._launched = time.monotonic()
            with suppress(OSError):
                start_detached("vaultmem.ops.embedding", str(self._root))

    def close(self) -> None:
        if self._store:
            self._store.database.close()


def _texts(page: Page) -> list[str]:
    """A short passage, such as a fact, often lacks its subject. In a long one the title would only blur it."""
    texts = []
    for chunk in chunks_of(page):
        text = entries.searchable(page.text[chunk.start : chunk.end])
        texts.append(
            f"{page.title} {chunk.section}\n{text}" if chunk.is_entry or tokens.roughly(text) < _SHORT else text
        )
    return texts
