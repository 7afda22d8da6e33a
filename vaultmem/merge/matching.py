"""Pair up the items of two sequences, in order: the equal ones, or the similar ones."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

from vaultmem.merge.linediff import Pairs, common_ends, kept_pairs

Weight = Callable[[int, int], float]

SIMILAR = 0.5
EQUAL = 1.0
REPLACED = 0.01  # the weight of two unlike items in one place, which only breaks ties
_MAX_COMPARISONS = 40_000
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+")


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def similarity(one: str, other: str) -> float:
    """The share of words in common, from 0 to 1."""
    first, second = words(one), words(other)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def unique_pairs(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """Items that occur exactly once on each side, in the order of `new`."""
    old_counts, new_counts = Counter(old), Counter(new)
    positions = {item: i for i, item in enumerate(old) if old_counts[item] == 1}
    return [(positions[item], j) for j, item in enumerate(new) if new_counts[item] == 1 and item in positions]


def in_order(pairs: Pairs) -> Pairs:
    """Return the longest subsequence of `pairs` whose first members increase. The rest were moved."""
    tails: list[int] = []
    previous = []
    for number, (i, _) in enumerate(pairs):
        length = bisect_left(tails, i, key=lambda tail: pairs[tail][0])
        previous.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [number]
    kept = []
    number = tails[-1] if tails else -1
    while number >= 0:
        kept.append(pairs[number])
        number = previous[number]
    return kept[::-1]


def crossing_groups(pairs: Pairs) -> list[Pairs]:
    """Split pairs, sorted by their second members, into the smallest groups that keep their mutual order."""
    groups: list[Pairs] = [[]]
    highest = -1
    for (i, j), expected in zip(pairs, sorted(i for i, _ in pairs), strict=True):
        groups[-1].append((i, j))
        highest = max(highest, i)
        if highest == expected:
            groups.append([])
    return groups[:-1]


def edit_weight(one: str, other: str) -> float:
    """Return the alignment score for pairing these two. An edit scores less than an equal pair."""
    if one == other:
        return EQUAL
    share = similarity(one, other)
    return 0.6 * share**2 if share >= SIMILAR else REPLACED


def align(old: Sequence[str], new: Sequence[str], weight: Weight | None = None) -> Pairs:
    """Pair the equal and the edited items: the best-scoring in-order alignment, without its dissimilar pairs."""
    weigh = weight or (lambda i, j: edit_weight(old[i], new[j]))
    pairs: Pairs = []
    waiting = [(range(len(old)), range(len(new)))]
    while waiting:
        olds, news = waiting.pop()
        first, second = old[olds.start : olds.stop], new[news.start : news.stop]
        head, tail = common_ends(first, second)
        if head or tail:
            anchors = [(n, n) for n in range(head)] + [(len(olds) - n, len(news) - n) for n in range(tail, 0, -1)]
        elif len(olds) * len(news) <= _MAX_COMPARISONS:
            pairs += _heaviest_pairs(olds, news, weigh)
            continue
        else:
            candidates = _sharing_rare_words(first, second)
            anchors = in_order([(i, j) for i, j in candidates if weigh(olds[i], news[j]) > REPLACED])
            anchors = anchors or kept_pairs(first, second)
        pairs += [(olds[i], news[j]) for i, j in anchors]
        if anchors:
            rest = gaps(anchors, len(olds), len(news))
            waiting += [(olds[i.start : i.stop], news[j.start : j.stop]) for i, j in rest if i and j]
    return sorted(pairs)


def _sharing_rare_words(old: Sequence[str], new: Sequence[str]) -> Pairs:
    """Items that share words which no other item has, where those words all point to one partner."""
    olds, news = ([(word, n) for n, item in enumerate(items) for word in words(item)] for items in (old, new))
    shared = unique_pairs([word for word, _ in olds], [word for word, _ in news])
    pairs = list(dict.fromkeys((olds[one][1], news[other][1]) for one, other in shared))
    old_partners, new_partners = Counter(i for i, _ in pairs), Counter(j for _, j in pairs)
    return [(i, j) for i, j in pairs if old_partners[i] == new_partners[j] == 1]


def _heaviest_pairs(olds: range, news: range, weigh: Weight) -> Pairs:
    best = [[0.0] * (len(news) + 1) for _ in range(len(olds) + 1)]
    for row, i in enumerate(olds):
        for column, j in enumerate(news):
            best[row + 1][column + 1] = max(
                best[row][column] + weigh(i, j), best[row][column + 1], best[row + 1][column]
            )
    pairs = []
    row, column = len(olds), len(news)
    while row and column:
        if best[row][column] == best[row][column - 1]:
            column -= 1
        elif best[row][column] == best[row - 1][column]:
            row -= 1
        else:
            row, column = row - 1, column - 1
            pairs.append((olds[row], news[column]))
    return [(i, j) for i, j in pairs if weigh(i, j) > REPLACED]


def gaps(pairs: Pairs, old_length: int, new_length: int) -> list[tuple[range, range]]:
    """The unpaired stretches between in-order pairs."""
    bounds = [(-1, -1), *pairs, (old_length, new_length)]
    return [
        (range(i + 1, next_i), range(j + 1, next_j))
        for (i, j), (next_i, next_j) in pairwise(bounds)
        if next_i > i + 1 or next_j > j + 1
    ]
