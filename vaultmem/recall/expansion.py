"""Other forms of a query's words that the vault holds: inflections, compounds, and what a typo was meant to be.

Most of it asks the index's own vocabulary, so it works in languages that the stemmer does not know.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from tantivy import Searcher

from vaultmem.index import analysis
from vaultmem.recall.query import Query

_MOST_TERMS = 32
_MOST_WIDENED = 16  # a longer query has words enough
_MOST_RELATIVES, _MOST_MENDED = 2, 3
_RELATIVE, _STAND_IN = 0.3, 0.8  # the weight of another form, beside the word and in its place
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


class Vocabulary:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._size = searcher.num_docs
        self._counts: dict[str, int] = {}

    def count(self, term: str) -> int:
        """Of the passages that hold it."""
        if term not in self._counts:
            self._counts[term] = self._searcher.doc_freq("text", term)
        return self._counts[term]

    def weights(self, question: Query) -> dict[str, float]:
        """Every term to search for."""
        known = {term: weight for term, weight in question.weights.items() if self.count(term)}
        if len(question.weights) > _MOST_WIDENED:
            return {term: known[term] for term in sorted(known, key=self.count)[:_MOST_TERMS]}
        words = [word for word in analysis.words(question.text[:2000]) if word not in analysis.STOP_WORDS]
        stems = {word: stem for word in words for stem in analysis.stems(word)[:1] if word.isalpha() and len(word) > 1}
        found = {
            joined: 1.0
            for pair in pairwise(words)
            if set(pair) <= stems.keys()
            for joined in analysis.stems("".join(pair))
        }
        mended = 0
        for word, stem in stems.items():
            forms = self._forms(stem)
            if not (forms or self.count(stem)) and (mended := mended + 1) <= _MOST_MENDED:
                forms = dict.fromkeys(self._meant(word) or self._parts(word), _STAND_IN)
            found |= forms
        return {term: weight for term, weight in found.items() if self.count(term)} | known

    def _rarity(self, count: int) -> float:
        return math.log(1 + (max(self._size - count, 0) + 0.5) / (count + 0.5))

    def _forms(self, stem: str) -> dict[str, float]:
        """A rare form must not outweigh the word itself."""
        own = self.count(stem)
        if group := _irregular().get(stem):
            forms, weight, own = group, 1.0, sum(map(self.count, group))
        else:
            forms, weight = self._relatives(stem), _RELATIVE if own else _STAND_IN
        return {
            form: weight * min(self._rarity(own) / self._rarity(self.count(form)), 1)
            for form in forms
            if form != stem and self.count(form)
        }

    def _relatives(self, stem: str) -> list[str]:
        """They differ only in a short ending."""
        if len(stem) < 4:
            return []
        is_stemmed = stem.isascii() and self.count(stem)
        root = stem if is_stemmed else stem[: max(5, len(stem) - 2)]
        longer = self._searcher.terms_with_prefix("text", root, limit=12)
        self._counts.update(longer)
        found = [term for term, _ in longer if len(term) <= len(stem) + 3 and term.isalpha() and term != stem]
        found += filter(self.count, (stem[:end] for end in range(max(4, len(stem) - 3), len(root))))
        return sorted(found, key=self.count, reverse=True)[: _MOST_RELATIVES if is_stemmed else 2 * _MOST_RELATIVES]

    def _meant(self, word: str) -> list[str]:
        near = set(analysis.stems(" ".join(_slips(word)))) if 4 <= len(word) <= 24 else set()
        return sorted((term for term in sorted(near) if self.count(term)), key=self.count)[-1:]

    def _parts(self, word: str) -> list[str]:
        splits = (analysis.stems(f"{word[:cut]} {word[cut:]}") for cut in range(4, min(len(word), 40) - 3))
        return max(
            (parts for parts in splits if all(map(self.count, parts))),
            key=lambda parts: min(map(self.count, parts)),
            default=[],
        )


def _slips(word: str) -> Iterator[str]:
    """One slip of the finger away. In a short word only a swap counts, since any other makes a different word."""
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
