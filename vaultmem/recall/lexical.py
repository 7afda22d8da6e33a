"""Score the pages or passages of several sources by BM25, on one scale."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from vaultmem.index import analysis
from vaultmem.index.text_search import PageScope, TermClause, TextSearcher, Unit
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


# Expand a query with other forms of its words that the vault holds: inflections, compounds and corrected typos.


_MAX_TERMS = 64
_MAX_EXPANDED = 16  # a longer query has words enough
_MAX_RELATIVES, _MAX_TYPOS = 2, 3
_RELATIVE, _SUBSTITUTE = 0.3, 0.8  # the weight of another form, beside the word and in its place
_IRREGULAR = """begin,began,begun break,broke,broken bring,brought build,built buy,bought catch,caught child,children
    choose,chose,chosen come,came deal,dealt draw,drew,drawn drive,drove,driven eat,ate,eaten fall,fell,fallen feel,felt
    fight,fought find,found fly,flew,flown forget,forgot,forgotten freeze,froze,frozen get,got,gotten give,gave,given
    go,went,gone grow,grew,grown hang,hung hear,heard hide,hid,hidden hold,held index,indices keep,kept know,knew,known
    lead,led learn,learnt lose,lost make,made man,men mean,meant meet,met mouse,mice pay,paid person,people ride,rode
    run,ran say,said see,saw,seen sell,sold send,sent shoot,shot sing,sang,sung sleep,slept speak,spoke,spoken
    spend,spent steal,stole,stolen stick,stuck take,took,taken teach,taught tell,told think,thought throw,threw,thrown
    wake,woke wear,wore,worn win,won woman,women write,wrote,written"""


@cache
def _irregular() -> dict[str, list[str]]:
    groups = (analysis.stems(group) for group in _IRREGULAR.split())
    return {form: group for group in groups for form in group}


def idf(count: int, size: int) -> float:
    """Return BM25's weight for a term that `count` of `size` documents hold."""
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))


class Vocabulary:
    """The terms of all sources together."""

    def __init__(self, searchers: Sequence[TextSearcher]) -> None:
        self._searchers = searchers
        self.size = sum(searcher.size("passage") for searcher in searchers)
        self.origins: dict[str, list[str]] = {}  # of each term that `weights` added: the query's that it stands for
        self._counts: dict[str, int] = {}

    def count(self, term: str) -> int:
        """Return how many passages hold the term."""
        return self._counts[term] if term in self._counts else self.counts([term])[term]

    def counts(self, terms: Collection[str]) -> dict[str, int]:
        new = [term for term in terms if term not in self._counts]
        by_source = [searcher.counts("passage", new) for searcher in self._searchers]
        self._counts.update((term, sum(counts)) for term, *counts in zip(new, *by_source, strict=True))
        return {term: self._counts[term] for term in terms}

    def weights(self, query: Query) -> dict[str, float]:
        """Return every term to search for, with its weight."""
        known = {term: weight for term, weight in query.weights.items() if self.count(term)}
        if len(query.weights) > _MAX_EXPANDED:
            return {term: known[term] for term in sorted(known, key=self.count)[:_MAX_TERMS]}
        words = [word for word in analysis.words(query.text[:2000]) if word not in analysis.STOP_WORDS]
        stems = {word: stem for word in words for stem in analysis.stems(word)[:1] if word.isalpha() and len(word) > 1}
        found: dict[str, float] = {}
        for pair in pairwise(words):
            for joined in analysis.stems("".join(pair)) if set(pair) <= stems.keys() else ():
                found[joined], self.origins[joined] = 1.0, [stems[word] for word in pair]
        typos = 0
        for word, stem in stems.items():
            forms = self._forms(stem)
            if not (forms or self.count(stem)) and (typos := typos + 1) <= _MAX_TYPOS:
                forms = dict.fromkeys(self._corrections(word) or self._parts(word), _SUBSTITUTE)
            found |= forms
            self.origins |= {form: [stem] for form in forms}
        return {term: weight for term, weight in found.items() if self.count(term)} | known

    def _forms(self, stem: str) -> dict[str, float]:
        """Return the stem's other forms, weighted so that a rare one does not outweigh the word itself."""
        own = self.count(stem)
        if group := _irregular().get(stem):
            forms, weight, own = group, 1.0, sum(map(self.count, group))
        else:
            forms, weight = self._relatives(stem), _RELATIVE if own else _SUBSTITUTE
        return {
            form: weight * min(idf(own, self.size) / idf(self.count(form), self.size), 1)
            for form in forms
            if form != stem and self.count(form)
        }

    def _relatives(self, stem: str) -> list[str]:
        """Return the terms that differ from the stem only in a short ending."""
        if len(stem) < 4:
            return []
        is_stemmed = stem.isascii() and self.count(stem)
        root = stem if is_stemmed else stem[: max(5, len(stem) - 2)]
        longer = dict.fromkeys(term for searcher in self._searchers for term in searcher.terms_with_prefix(root, 12))
        found = [term for term in longer if len(term) <= len(stem) + 3 and term.isalpha() and term != stem]
        found += filter(self.count, (stem[:end] for end in range(max(4, len(stem) - 3), len(root))))
        return sorted(found, key=self.count, reverse=True)[: _MAX_RELATIVES if is_stemmed else 2 * _MAX_RELATIVES]

    def _corrections(self, word: str) -> list[str]:
        near = set(analysis.stems(" ".join(_typos(word)))) if 4 <= len(word) <= 24 else set()
        return sorted((term for term, count in self.counts(sorted(near)).items() if count), key=self.count)[-1:]

    def _parts(self, word: str) -> list[str]:
        splits = (analysis.stems(f"{word[:cut]} {word[cut:]}") for cut in range(4, min(len(word), 40) - 3))
        return max(
            (parts for parts in splits if all(map(self.count, parts))),
            key=lambda parts: min(map(self.count, parts)),
            default=[],
        )


def _typos(word: str) -> Iterator[str]:
    """Yield the words that are one edit away. In a short word only a swap counts: any other edit makes a new word."""
    block = ord(max(word)) & ~0x7F
    letters = [
        letter
        for letter in map(chr, range(block + 0x30, block + 0x7B))
        if letter.isalpha() and letter == letter.lower()
    ]
    for cut in range(len(word) + 1):
        before, after = word[:cut], word[cut:]
        yield before + after[1:2] + after[:1] + after[2:]
        if len(word) >= 6:
            yield before + after[1:]
            yield from (before + letter + rest for letter in letters for rest in (after, after[1:]))
