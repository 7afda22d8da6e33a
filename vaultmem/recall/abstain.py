"""Whether a passage surely bears on a prompt. Raw scores do not carry between vaults, so it goes by shares."""

import json
import math
import os
from collections.abc import Iterator

from tantivy import Index, Occur, Query

from vaultmem.index import analysis
from vaultmem.index.schema import BUILTIN

_MOST_TERMS, _MOST_HITS = 32, 12
_LEAST_SHARE, _PLAIN_SHARE = 0.5, 0.75  # of the prompt's weight; at the second no lead is needed
_LEAD = 1.3  # over the next page
_LEAST_WORDS = 3
_CHATTER = "please pls thanks ok okay hey tell know remember remind recall let lets want need help many much way"
_UNSOUGHT = ("journal", "loop", BUILTIN)


class Gate:
    def __init__(self, folder: str, prompt: str) -> None:
        self._folder = folder
        self._index = _opened(folder, "passages")
        self._searcher = self._index.searcher()
        prompt, size = prompt[:4000], self._searcher.num_docs
        chatter = analysis.phrase_terms(_CHATTER)
        terms = [term for term in analysis.query_terms(prompt) if term not in chatter]
        self._counts = {term: min(self._searcher.doc_freq("text", term), size) for term in terms[:300]}
        # An unknown word weighs no more than the rarest known one, or a small vault would never answer.
        self._weights = {
            term: math.log(1 + (max(size, 1) - max(count, 1) + 0.5) / (max(count, 1) + 0.5))
            for term, count in self._counts.items()
        }
        self._is_question = prompt.rstrip().endswith(("?", "？"))

    def hits(self) -> Iterator[tuple[float, str, str, tuple[int, int, str, bool]]]:
        """Score, path, rev and chunk, best first."""
        known = sorted(filter(self._counts.get, self._counts), key=self._counts.__getitem__)[:_MOST_TERMS]
        if not self._suffices(known, lead=math.inf):
            return
        schema, pages = self._index.schema, _opened(self._folder, "pages")
        clauses = [(Occur.Should, Query.term_query(schema, "text", term, "freq")) for term in known]
        clauses += [(Occur.MustNot, Query.term_query(schema, "type", name, "basic")) for name in _UNSOUGHT]
        searcher = pages.searcher()
        for score, address in self._searcher.search(Query.boolean_query(clauses), _MOST_HITS, count=False).hits:
            page, number = (self._searcher.fast_field_values(name, [address])[0] for name in ("page", "number"))
            for _, found in searcher.search(Query.term_query(pages.schema, "page", page, "basic"), 1).hits:
                document = searcher.doc(found)
                rev, _, chunks = bytes(document.get_first("layout") or b"").decode().partition(" ")
                yield score, str(document.get_first("path")), rev, json.loads(chunks)[number]

    def judge(self, text: str, score: float, rival: float) -> tuple[bool, str]:
        held = [term for term in dict.fromkeys(analysis.all_terms(text)) if term in self._weights]
        lead = score / rival if rival else math.inf
        against = f"scores {lead:.2f} times the next page" if rival else "has no rival"
        return self._suffices(held, lead), (
            f"it holds {_words(held):g} of the prompt's words ({', '.join(held)}) and {self._share(held):.0%} of their "
            f"weight, and {against}. It takes {_LEAST_WORDS} words, {_LEAST_SHARE:.0%} and {_LEAD} times."
        )

    def _share(self, terms: list[str]) -> float:
        return sum(map(self._weights.__getitem__, terms)) / (sum(self._weights.values()) or 1)

    def _suffices(self, terms: list[str], lead: float) -> bool:
        share, words = self._share(terms), _words(terms)
        if words < _LEAST_WORDS:  # a short question may do with two, if they are most of it
            return self._is_question and words >= 2 and share >= 0.65 and lead >= _LEAD
        return share >= _PLAIN_SHARE or (share >= _LEAST_SHARE and lead >= _LEAD)


def _opened(folder: str, name: str) -> Index:
    index = Index.open(os.path.join(folder, name))
    index.config_reader(reload_policy="manual")
    return index


def _words(terms: list[str]) -> float:
    """Unspaced scripts yield a term for each character and each pair. A lone letter or digit says as little."""
    return sum(0.25 if len(term) < (3 if term[0] >= "\u0e00" else 2) else 1 for term in terms)
