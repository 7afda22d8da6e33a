"""Search the two Tantivy indexes. It knows their fields, and nothing of ranking."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import tantivy
from tantivy import Occur, Query, Searcher

from vaultmem.errors import StorageError
from vaultmem.index import analysis, layout
from vaultmem.index.layout import Chunk
from vaultmem.index.schema import DamagedIndexError
from vaultmem.text.types import JOURNAL

Unit = Literal["page", "passage"]
TermClause = tuple[str, Sequence[str], float]  # a field, a term or the terms of a phrase, and a boost


class PageScope(NamedTuple):
    """Which pages may match. Unless `types` asks for journals, only those in `journals` do."""

    types: Sequence[str] = ()
    journals: Sequence[str] = ()
    without_types: Sequence[str] = ()
    paths: Sequence[str] | None = None


class IndexedPage(NamedTuple):
    path: str
    rev: str
    chunks: list[Chunk]


@contextmanager
def watching_for_damage() -> Iterator[None]:
    """Wrap calls of Tantivy, which reports every kind of damage as a ValueError, or panics."""
    try:
        yield
    except BaseException as error:
        if type(error) is not ValueError and type(error).__name__ != "PanicException":
            raise
        if any(
            sign in str(error) for sign in ("No space left", "StorageFull", "PermissionDenied", "ReadOnlyFilesystem")
        ):
            raise StorageError(
                f"The index cannot be written ({error}). Free some space, or set VAULTMEM_HOME."
            ) from None
        raise DamagedIndexError(str(error)) from None


def _schema(*, whole_pages: bool) -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("path", stored=whole_pages, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("type", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("text", tokenizer_name=analysis.ANALYZER_NAME)
    builder.add_unsigned_field("page", indexed=whole_pages, fast=True)
    if whole_pages:
        builder.add_text_field("title", tokenizer_name=analysis.ANALYZER_NAME)
        builder.add_bytes_field("layout", stored=True)
    else:
        builder.add_unsigned_field("number", fast=True)
    return builder.build()


PAGES, PASSAGES = _schema(whole_pages=True), _schema(whole_pages=False)


@watching_for_damage()
def open_index(folder: str) -> tantivy.Index:
    index = tantivy.Index.open(folder)
    index.config_reader(reload_policy="manual")
    index.register_tokenizer(analysis.ANALYZER_NAME, analysis.build_analyzer())
    return index


class TextSearcher:
    """Both indexes as they were at one moment. A page is known by the number of its rev."""

    def __init__(self, pages: Searcher, passages: Searcher) -> None:
        self._searchers = {"page": pages, "passage": passages}
        self._addresses: dict[int, Any] = {}

    @classmethod
    def open(cls, folder: str) -> "TextSearcher":
        with watching_for_damage():
            return cls(*(open_index(os.path.join(folder, name)).searcher() for name in ("pages", "passages")))

    def size(self, unit: Unit) -> int:
        return self._searchers[unit].num_docs

    @watching_for_damage()
    def counts(self, unit: Unit, terms: Iterable[str], field: str = "text") -> list[int]:
        """Return how many pages or passages hold each term."""
        return [self._searchers[unit].doc_freq(field, term) for term in terms]

    @watching_for_damage()
    def terms_with_prefix(self, prefix: str, limit: int) -> list[str]:
        return [term for term, _ in self._searchers["passage"].terms_with_prefix("text", prefix, limit=limit)]

    def search(
        self, unit: Unit, clauses: Sequence[TermClause], scope: PageScope | None, limit: int
    ) -> dict[tuple[int, int], float]:
        """Return the BM25 scores of the best matches, by page and passage number. A whole page is passage 0."""
        schema = PAGES if unit == "page" else PASSAGES
        options = [
            (Occur.Should, Query.boost_query(_phrase(schema, name, terms), boost)) for name, terms, boost in clauses
        ]
        return self._run(unit, Query.boolean_query(options), scope, limit) if options else {}

    def in_scope(self, numbers: Sequence[int], scope: PageScope | None) -> set[int]:
        """Return those of the pages that the index has, and that are in the scope."""
        named = [(Occur.Should, Query.term_query(PAGES, "page", number, "basic")) for number in numbers]
        return {number for number, _ in self._run("page", Query.boolean_query(named), scope, len(numbers) + 1)}

    def page(self, number: int) -> IndexedPage | None:
        if number not in self._addresses and not self.in_scope([number], None):
            return None
        with watching_for_damage():
            document = self._searchers["page"].doc(self._addresses[number])
            rev, chunks = layout.decode(bytes(document.get_first("layout") or b""))
        return IndexedPage(str(document.get_first("path")), rev, chunks)

    def _run(self, unit: Unit, query: Query, scope: PageScope | None, limit: int) -> dict[tuple[int, int], float]:
        searcher = self._searchers[unit]
        if filters := self._filters(PAGES if unit == "page" else PASSAGES, scope) if scope else []:
            query = Query.boolean_query([(Occur.Must, query), *filters])
        with watching_for_damage():
            hits = searcher.search(query, limit, count=False).hits
            addresses = [address for _, address in hits]
            pages = _numbers(searcher, "page", addresses)
            numbers = [0] * len(hits) if unit == "page" else _numbers(searcher, "number", addresses)
        if unit == "page":
            self._addresses.update(zip(pages, addresses, strict=True))
        return {(page, number): score for page, number, (score, _) in zip(pages, numbers, hits, strict=True)}

    def _filters(self, schema: tantivy.Schema, scope: PageScope) -> list[tuple[Occur, Query]]:
        """Return no clause where none is needed, since Tantivy is quickest on a bare union of terms."""
        clauses = [
            (Occur.Must, Query.const_score_query(Query.term_set_query(schema, name, list(values)), 0))
            for name, values in (("type", scope.types or None), ("path", scope.paths))
            if values is not None
        ]
        clauses += [(Occur.MustNot, Query.term_query(schema, "type", name, "basic")) for name in scope.without_types]
        if not scope.types and any(self.counts("page", [JOURNAL], "type")):
            journals = [(Occur.Must, Query.term_query(schema, "type", JOURNAL, "basic"))]
            if scope.journals:
                journals.append((Occur.MustNot, Query.term_set_query(schema, "path", list(scope.journals))))
            clauses.append((Occur.MustNot, Query.boolean_query(journals)))
        return clauses


def _numbers(searcher: Searcher, name: str, addresses: list[Any]) -> list[int]:
    return [int(value or 0) for value in searcher.fast_field_values(name, addresses)] if addresses else []


def _phrase(schema: tantivy.Schema, name: str, terms: Sequence[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(schema, name, terms[0], "freq")
    return Query.phrase_query(schema, name, list(terms))
