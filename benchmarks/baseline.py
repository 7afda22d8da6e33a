"""Plain BM25 over whole pages: English stems, and pairs of characters in Chinese and Japanese."""

import math
import re
from collections import Counter
from collections.abc import Mapping

from vaultmem.index.analysis import stems

_K1, _B = 1.2, 0.75
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]+")


def _terms(text: str) -> list[str]:
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(text) for at in range(max(len(run) - 1, 1))]
    return stems(_UNSPACED.sub(" ", text)) + pairs


class PlainBm25:
    def __init__(self, pages: Mapping[str, str]) -> None:
        self._postings: dict[str, dict[str, float]] = {}
        counts = {path: Counter(_terms(f"{path.removesuffix('.md')} {text}")) for path, text in pages.items()}
        self._size, mean = len(pages), sum(own.total() for own in counts.values()) / len(pages)
        for path, own in counts.items():
            norm = _K1 * (1 - _B + _B * own.total() / mean)
            for term, count in own.items():
                self._postings.setdefault(term, {})[path] = count * (_K1 + 1) / (count + norm)

    def ranked(self, query: str) -> list[str]:
        scores: dict[str, float] = {}
        for found in (self._postings.get(term, {}) for term in dict.fromkeys(_terms(query))):
            idf = math.log(1 + (self._size - len(found) + 0.5) / (len(found) + 0.5))
            for path, weight in found.items():
                scores[path] = scores.get(path, 0) + idf * weight
        return sorted(scores, key=scores.__getitem__, reverse=True)
