"""Score the pages or passages of several sources by BM25, on one scale."""

from collections.abc import Mapping, Sequence

from vaultmem.index.text_search import PageScope, TermClause, TextSearcher, Unit
from vaultmem.recall.expansion import Vocabulary, idf
from vaultmem.recall.policy import Phrases
from vaultmem.recall.query import Query

_TITLE_BOOST = 0.5

PageKey = tuple[int, int]  # a source's place in the list, and a page's number in it
PassageKey = tuple[PageKey, int]  # and a passage's number


class Lexical:
    """One query on the indexes as they are now."""

    def __init__(self, searchers: Mapping[int, TextSearcher], query: Query) -> None:
        self.searchers = searchers
        self.vocabulary = vocabulary = Vocabulary(list(searchers.values()))
        self.weights = vocabulary.weights(query)
        self._phrases = {
            terms: weight for terms, weight in query.phrases().items() if all(map(vocabulary.count, terms))
        }

    def scores(
        self, unit: Unit, scopes: Sequence[PageScope], limit: int, *, phrases: bool = True
    ) -> dict[PassageKey, float]:
        """Return the best matches' scores as shares of the highest, best first. `scopes` has one for each source."""
        boosts = {"text": 1.0, "title": _TITLE_BOOST} if unit == "page" else {"text": 1.0}
        # Tantivy skips weak matches only in a union of bare terms, so phrases are searched apart and added.
        groups = ({(term,): weight for term, weight in self.weights.items()}, self._phrases if phrases else {})
        searches = [
            [(name, terms, boost * weight) for name, boost in boosts.items() for terms, weight in group.items()]
            for group in groups
        ]
        return self._search(unit, searches, scopes, limit)

    def matches(self, phrases: Phrases, scopes: Sequence[PageScope], limit: int) -> dict[PassageKey, float]:
        """Like `scores`, for the passages that hold these phrases in place of the query's terms."""
        known = [("text", terms, weight) for terms, weight in phrases.items() if all(map(self.vocabulary.count, terms))]
        return self._search("passage", [known], scopes, limit)

    def _search(
        self, unit: Unit, searches: Sequence[Sequence[TermClause]], scopes: Sequence[PageScope], limit: int
    ) -> dict[PassageKey, float]:
        scores: dict[PassageKey, float] = {}
        for clauses in searches:
            found = {
                ((index, page), number): score
                for index, own in self._with_shared_idf(unit, clauses).items()
                for (page, number), score in self.searchers[index].search(unit, own, scopes[index], limit).items()
            }
            for place in sorted(found, key=found.__getitem__, reverse=True)[:limit]:
                scores[place] = found[place] + scores.get(place, 0)
        best = max(scores.values(), default=0) or 1
        return {place: scores[place] / best for place in sorted(scores, key=scores.__getitem__, reverse=True)}

    def _with_shared_idf(self, unit: Unit, clauses: Sequence[TermClause]) -> dict[int, Sequence[TermClause]]:
        """Boost each source's clauses so that they weigh as in one index of all. A term may be rare in only one."""
        if len(self.searchers) == 1:
            return dict.fromkeys(self.searchers, clauses)
        sizes = [searcher.size(unit) for searcher in self.searchers.values()]
        shared: dict[tuple[str, str], float] = {}
        own: list[dict[tuple[str, str], float]] = [{} for _ in sizes]
        for name in {name for name, _, _ in clauses}:
            terms = [*{term for field, phrase, _ in clauses if field == name for term in phrase}]
            by_source = [searcher.counts(unit, terms, name) for searcher in self.searchers.values()]
            for term, *counts in zip(terms, *by_source, strict=True):
                shared[name, term] = idf(sum(counts), sum(sizes))
                for weights, count, size in zip(own, counts, sizes, strict=True):
                    weights[name, term] = idf(count, size) if count else 0.0
        boosted: dict[int, list[TermClause]] = {index: [] for index in self.searchers}
        for name, phrase, boost in clauses:
            wanted = boost * sum(shared[name, term] for term in phrase)
            for found, weights in zip(boosted.values(), own, strict=True):
                if all(present := [weights[name, term] for term in phrase]):
                    found.append((name, phrase, wanted / sum(present)))
        return dict(boosted)
