import itertools
import time

import pytest
import tantivy

from vaultmem.base.sqlite import Database
from vaultmem.index import analysis, fulltext, scan, schema, text_search
from vaultmem.index.catalog import Catalog
from vaultmem.index.parse import Job, parse_page
from vaultmem.recall.source import Source
from vaultmem.text.encoding import rev_of


class TextSource(Source):
    """Pages from a dict, in a real catalog and real Tantivy indexes, with no repository."""

    def __init__(self, file, pages, renamed=None):
        database = Database(file, [schema.CATALOG])
        super().__init__(Catalog(database), renamed or {}, "test", "")
        self.pages, self.neighbours, self.numbers = pages, None, {}
        documents = {}
        with database.transaction() as connection:
            for path, text in pages.items():
                parsed = parse_page(Job(path, text.encode(), ignored=False, for_catalog=True, for_text=True))
                scan._store(
                    connection, scan._File(path, scan._FileState("", time.time()), rev_of(text.encode())), parsed
                )
                if parsed.document:
                    documents[path], self.numbers[path] = parsed.document, parsed.document.number
        whole = [fulltext.page_document(*item) for item in documents.items()]
        passages = [passage for item in documents.items() for passage in fulltext.passage_documents(*item)]
        self._searchers = _searcher(text_search.PAGES, whole), _searcher(text_search.PASSAGES, passages)
        self.close = database.close

    def searcher(self):
        return text_search.TextSearcher(*self._searchers)

    def read(self, listing):
        return rev_of(self.pages[listing.path].encode()), self.pages[listing.path]

    def nearest(self, text):
        return self.neighbours


def _searcher(index_schema, documents):
    index = tantivy.Index(index_schema)
    index.register_tokenizer(analysis.ANALYZER_NAME, analysis.build_analyzer())
    writer = index.writer(15_000_000, 1)
    for document in documents:
        writer.add_document(document)
    writer.commit()
    index.reload()
    return index.searcher()


@pytest.fixture
def source(tmp_path, keep_open):
    numbers = itertools.count()
    return lambda pages, **options: keep_open(TextSource(tmp_path / f"{next(numbers)}.sqlite", pages, **options))
