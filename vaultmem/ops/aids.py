"""Recall's two optional aids, an embedding model and a reranker. When one fails, recall goes on and says so once."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.errors import VaultError
from vaultmem.index.manager import Index
from vaultmem.settings.config import UserConfig

if TYPE_CHECKING:
    from vaultmem.index.vectors.embedder import Embedder
    from vaultmem.recall.lexical import Meaning
    from vaultmem.recall.reranker import Reranker

_RERANKED = 40


class Aids:
    def __init__(self, user: UserConfig, index: Index, root: Path) -> None:
        self._user, self._index, self._root = user, index, root
        self.wanted = _RERANKED if user.reranker_url else 0  # passages
        self._lock = threading.RLock()
        self._semantic: Embedder | None = None
        self._reranker: Reranker | None = None
        self._said: set[str] = set()
        self._notes: list[str] = []

    def semantic(self) -> "Embedder":
        """Raises if the extra is not installed."""
        from vaultmem.index import vectors

        with self._lock:
            self._semantic = self._semantic or vectors.opened(self._user.semantic, self._index, self._root)
            return self._semantic

    def warm_up(self) -> None:
        """In a server, so that its first recall need not wait for the model."""
        if self._user.semantic:
            with suppress(VaultError):  # the first recall says why
                self.semantic().warm_up()

    def embed_all(self) -> list[str]:
        """Returns what went wrong."""
        try:
            if self._user.semantic:
                self.semantic().update(wait=True)
        except VaultError as error:
            return [f"No page was embedded. {error}"]
        return []

    def faults(self) -> list[str]:
        """For `doctor`. The reranker is not asked, since that would take the network."""
        try:
            if self._user.semantic:
                self.semantic().check()
        except VaultError as error:
            return [str(error)]
        return []

    def meaning(self, query: str) -> "Meaning | None":
        try:
            return self.semantic().meaning(query) if self._user.semantic and query else None
        except VaultError as error:
            self._say_once("semantic", f"Recall went by words alone. {error}")
            return None

    def rerank(self, query: str, texts: list[str]) -> list[tuple[int, float]] | None:
        """The number and score of each text that is kept, best first."""
        from vaultmem.recall.reranker import Reranker

        user = self._user
        self._reranker = self._reranker or Reranker(user.reranker_url, user.reranker_model, user.reranker_timeout)
        try:
            return self._reranker.rerank(query, texts)
        except VaultError as error:
            self._say_once("reranker", f"Recall was not reranked. {error}")
            return None

    def _say_once(self, aid: str, note: str) -> None:
        with self._lock:
            if aid not in self._said:
                self._said.add(aid)
                self._notes.append(note)

    def take_notes(self) -> list[str]:
        with self._lock:
            notes, self._notes = self._notes, []
        return notes

    def close(self) -> None:
        if self._semantic:
            self._semantic.close()
