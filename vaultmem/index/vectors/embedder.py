"""Keep the vectors in step with the catalog, and find the passages that are near a question."""

import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

from vaultmem.base import tokens
from vaultmem.base.locks import exclusive, is_held
from vaultmem.base.timeouts import call_with_timeout
from vaultmem.errors import StorageError, VaultError
from vaultmem.index.chunking import chunks_of
from vaultmem.index.layout import PROPERTIES, number_of
from vaultmem.index.vectors import NEAREST, Neighbours
from vaultmem.index.vectors.loading import Indexed, Models, folder_of
from vaultmem.index.vectors.model import Model, Vector
from vaultmem.index.vectors.storage import VectorStore
from vaultmem.settings.call import Progress
from vaultmem.text import fields
from vaultmem.text.encoding import rev_of, text_of
from vaultmem.text.model import Page

_SECONDS = 4.0  # that a recall waits, loading the model included
_REPORT_SECONDS = 20.0
_FEW_BYTES = 12_000  # of changed pages, which a recall embeds itself so that it finds what was just written
_MANY_PAGES = 100
_CACHED_VECTORS = 2000
_SHORT = 32  # tokens


class Embedder:
    def __init__(self, name: str, index: Indexed, models: Models, on_backlog: Callable[[], None]) -> None:
        """`on_backlog` is called when more pages wait than a recall may embed itself."""
        self._name, self._index, self._models, self._on_backlog = name, index, models, on_backlog
        self._folder = folder_of(index)
        self._lock = threading.Lock()
        self._store: VectorStore | None = None
        self._running: threading.Event | None = None  # set when a call that timed out has ended
        self._short_vector = lru_cache(_CACHED_VECTORS)(self._embed_short)
        self._current_at, self._reported = "", -_REPORT_SECONDS

    def nearest(self, query: str, seconds: float = _SECONDS) -> Neighbours | None:
        """Find the nearest passages, or raise if that takes too long. It embeds only a page or two."""
        if self._running and not self._running.is_set():
            return None
        done = threading.Event()

        def work() -> Neighbours | None:
            try:
                return self._search(query)
            finally:
                done.set()

        try:
            return call_with_timeout(seconds, work)
        except TimeoutError:
            self._running = done
            raise VaultError(f"The model took over {seconds:g} s. It is used again once it has caught up.") from None

    def cosines(self, texts: Sequence[str], seconds: float) -> Callable[[str, str], float | None]:
        """Embed a few short texts, and return a function for the cosine of two. It gives None for an unknown script.

        Raises TimeoutError after that long.
        """

        def work() -> dict[str, Vector | None]:
            with self._lock:
                return {text: self._short_vector(text) for text in texts}

        def cosine(one: str, other: str) -> float | None:
            first, second = vectors[one], vectors[other]
            return None if first is None or second is None else float(first @ second)

        vectors = call_with_timeout(seconds, work)
        return cosine

    def _embed_short(self, text: str) -> Vector | None:
        model = self._opened()[0]
        return model.embed(text) if model.knows_the_script(text) else None

    def check(self) -> None:
        """Raises if the model does not load."""
        with self._lock:
            self._opened()

    def warm_up(self) -> None:
        """Load the model and the vectors, so that the first recall need not wait for them."""
        self._search("")

    def _search(self, query: str) -> Neighbours | None:
        with self._lock:
            try:
                return self._nearest(query)
            except (sqlite3.Error, OSError, ValueError) as error:
                self._discard_if_damaged(error)
                raise StorageError(
                    f"The vectors cannot be read ({error}). `vaultmem index` makes them again."
                ) from None

    def _nearest(self, query: str) -> Neighbours | None:
        model, store = self._opened()
        outdated = {}
        if (version := self._index.catalog.version()) != self._current_at:
            outdated = self._outdated(store)
            if len(outdated) <= 50 and sum(len(self._index.read(path) or b"") for path in outdated) <= _FEW_BYTES:
                self._embed(outdated)
                self._current_at, outdated = version, {}
            else:
                self._report_backlog()
        store.catch_up()
        if store.is_empty() and outdated:
            raise VaultError("The pages are being embedded in the background. `vaultmem index` waits for that.")
        if store.is_empty() or not query or not model.knows_the_script(query):
            return None
        missing = frozenset(number_of(path, rev) for path, rev in outdated.items() if rev)
        return store.nearest(model.embed_query(query), NEAREST)._replace(missing=missing)

    def update(self, *, wait: bool, progress: Progress | None = None) -> None:
        """Embed every page that lacks vectors. Of many, each gets one passage first, so that all can be found soon."""
        self._folder.mkdir(parents=True, exist_ok=True)
        while wait and is_held(self._folder / "lock"):
            time.sleep(0.2)
        with exclusive(self._folder / "lock", "embedding", wait=False) as first, self._lock:
            for is_last_try in (False, True) if first else ():
                try:
                    store = self._opened()[1]
                    if len(outdated := self._outdated(store)) > _MANY_PAGES:
                        self._embed(outdated, progress, only_first=True)
                    while (outdated := self._outdated(store)) and self._embed(outdated, progress):
                        pass
                    store.prune()
                    return
                except sqlite3.Error as error:
                    self._discard_if_damaged(error)
                    if is_last_try:
                        raise StorageError(f"{self._folder} cannot be written ({error}). Check that disk.") from None

    def _opened(self) -> tuple[Model, VectorStore]:
        model = self._models.get(self._name)
        if self._store is None or self._store.database.was_replaced():
            self._store, self._current_at = VectorStore(self._folder / f"{model.identity}.sqlite"), ""
        return model, self._store

    def _discard_if_damaged(self, error: Exception) -> None:
        if self._store and (
            isinstance(error, ValueError)
            or (isinstance(error, sqlite3.Error) and self._store.database.is_damaged(error))
        ):
            self._store.database.destroy()
        self._store = None

    def _outdated(self, store: VectorStore) -> dict[str, str]:
        """Map each page whose vectors are missing or stale to its rev, which is empty if it is gone."""
        wanted, stored = self._index.catalog.visible_revs(), store.stored_revs()
        return dict.fromkeys(stored.keys() - wanted.keys(), "") | dict(wanted.items() - stored.items())

    def _embed(self, pages: dict[str, str], progress: Progress | None = None, *, only_first: bool = False) -> int:
        """Embed the pages that are as the catalog has them, and return their number."""
        (model, store), done = self._opened(), 0

        def embed(path: str, rev: str) -> bool:
            data = self._index.read(path) if rev else None
            if is_current := not rev or (data is not None and rev_of(data) == rev):
                texts, first = ([], 0) if data is None else _texts(Page(path, text_of(data)))
                store.put(path, rev, texts, model.embed, first if only_first else None)
            return is_current

        # One text cannot keep two cores busy, so two are embedded at a time.
        threads = ThreadPoolExecutor(2)
        try:
            for number, is_done in enumerate(threads.map(embed, pages, pages.values()), 1):
                done += is_done
                if progress:
                    progress("Embedding first passages" if only_first else "Embedding", number, len(pages))
        finally:
            threads.shutdown(cancel_futures=True)
        return done

    def _report_backlog(self) -> None:
        if time.monotonic() > self._reported + _REPORT_SECONDS and not is_held(self._folder / "lock"):
            self._reported = time.monotonic()
            with suppress(OSError):
                self._on_backlog()

    def close(self) -> None:
        if self._store:
            self._store.database.close()


def _texts(page: Page) -> tuple[list[str], int]:
    """Return the text to embed for each passage, and the number of the first that has substance.

    A short one, which often lacks its subject, gets the title.
    """
    texts, lengths = [], []
    for chunk in chunks_of(page):
        text = fields.searchable(page.text[chunk.start : chunk.end])
        lengths.append(min(tokens.roughly(text), _SHORT) * (chunk.section != PROPERTIES))
        texts.append(
            f"{page.title} {chunk.section}\n{text}" if chunk.is_entry or tokens.roughly(text) < _SHORT else text
        )
    return texts, lengths.index(max(lengths)) if lengths else 0
