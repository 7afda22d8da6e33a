"""Keep the two Tantivy indexes on disk: one of passages, one of whole pages.

They are apart because BM25's average length is per index. Neither stores a page's text: a hit is
a position in one rev of a file, and the text is read from the disk.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import tantivy

from vaultmem.base import disk
from vaultmem.index.schema import TEXT_FOLDER
from vaultmem.index.text_search import PAGES, PASSAGES, TextSearcher, open_index, watching_for_damage

if TYPE_CHECKING:
    from vaultmem.index.chunking import Document

_WRITER_BYTES = 32_000_000


class _TantivyIndex:
    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: object = None
        self._searcher: tantivy.Searcher | None = None

    @watching_for_damage()
    def searcher(self) -> tantivy.Searcher:
        """Return a searcher, reopened if a file has changed: reading a mapped file that was cut short would crash."""
        files = set()
        with suppress(FileNotFoundError), os.scandir(self._folder()) as entries:
            for entry in (entry for entry in entries if entry.name[0] != "."):
                try:
                    files.add((entry.name, (info := entry.stat()).st_size, info.st_mtime_ns, info.st_ino))
                except FileNotFoundError:
                    continue
        with self._lock:
            if self._searcher is None or files != self._files:
                self._searcher = None
                self._searcher, self._files = open_index(str(self._folder())).searcher(), files
            return self._searcher

    @watching_for_damage()
    def replace(self, paths: list[str], documents: Iterable[tantivy.Document]) -> None:
        writer = open_index(str(self._folder())).writer(_WRITER_BYTES, 1)
        try:
            writer.garbage_collect_files()  # a crash can leave a file that blocks the same update for ever
            for path in paths:
                writer.delete_documents_by_term("path", path)
            for document in documents:
                writer.add_document(document)
            writer.commit()
        finally:
            writer.wait_merging_threads()


class FullText:
    """`replace`, `reset` and `copy_to` need the index lock; searching does not."""

    def __init__(self, folder: Path) -> None:
        self.pages = _TantivyIndex(lambda: self._text_folder() / "pages")
        self.passages = _TantivyIndex(lambda: self._text_folder() / "passages")
        self._folder = folder
        self._generation = folder / "generation"

    def generation(self) -> str:
        """Return the index's generation, which equals the catalog's only if the two were built together."""
        try:
            generation = self._generation.read_text(encoding="ascii", errors="replace")
        except FileNotFoundError:
            return ""
        return generation if generation.isalnum() else ""

    def _text_folder(self) -> Path:
        return self._folder / f"{TEXT_FOLDER}{self.generation()}"

    def searcher(self) -> TextSearcher:
        return TextSearcher(self.pages.searcher(), self.passages.searcher())

    @watching_for_damage()
    def reset(self) -> str:
        """Start an empty generation. An old one that cannot be deleted yet goes at the next reset."""
        self._generation.unlink(missing_ok=True)
        for old in self._folder.glob(f"{TEXT_FOLDER}*"):
            shutil.rmtree(old, ignore_errors=True)
        generation = os.urandom(8).hex()
        for name, schema in (("pages", PAGES), ("passages", PASSAGES)):
            (folder := self._folder / f"{TEXT_FOLDER}{generation}" / name).mkdir(parents=True)
            tantivy.Index(schema, path=str(folder))
        disk.write_atomically(self._generation, generation.encode())
        return generation

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(self._text_folder(), folder / self._text_folder().name, dirs_exist_ok=True)
        shutil.copy(self._generation, folder)

    def replace(self, pages: Mapping[str, "Document | None"]) -> None:
        """Index each path's document, or drop the path for None."""
        found = [(path, document) for path, document in pages.items() if document]
        self.passages.replace(list(pages), (passage for page in found for passage in passage_documents(*page)))
        self.pages.replace(list(pages), (page_document(*page) for page in found))


def passage_documents(path: str, document: "Document") -> Iterator[tantivy.Document]:
    for position, text in enumerate(document.passages):
        made = tantivy.Document(path=path, type=document.types, text=text)
        made.add_unsigned("page", document.number)
        made.add_unsigned("number", position)
        yield made


def page_document(path: str, document: "Document") -> tantivy.Document:
    made = tantivy.Document(path=path, type=document.types, text=document.text, title=document.title)
    made.add_unsigned("page", document.number)
    made.add_bytes("layout", document.layout)
    return made
