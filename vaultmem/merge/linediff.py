"""A line diff that breaks ties between equally short diffs as git does.

It is Myers' linear-space algorithm ("An O(ND) Difference Algorithm and Its Variations", 1986). With repeated lines the
choice decides where a merge puts an edit, so difflib is no substitute. A property test compares it with git.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby

Lines = Sequence[Hashable]
Pairs = list[tuple[int, int]]

_MAX_COST = 256  # edits searched from each end before settling for a good split
_WINDOW = 100  # lines, each way, that decide whether a frequent line is surrounded by changed ones


def kept_pairs(old: Lines, new: Lines) -> Pairs:
    """The positions of the lines that did not change, in order."""
    head, tail = common_ends(old, new)
    olds, news = _worth_matching(old, new, head, tail), _worth_matching(new, old, head, tail)
    changed = [[head <= n < len(lines) - tail for n in range(len(lines))] for lines in (old, new)]
    for i, j in _myers([old[i] for i in olds], [new[j] for j in news]):
        changed[0][olds[i]] = changed[1][news[j]] = False
    _slide(old, changed[0], changed[1])
    _slide(new, changed[1], changed[0])
    kept = ([n for n, is_changed in enumerate(flags) if not is_changed] for flags in changed)
    return list(zip(*kept, strict=True))


def common_ends(old: Lines, new: Lines) -> tuple[int, int]:
    """How many lines the two share at the start, and how many more at the end."""
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    return head, next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)


def _worth_matching(lines: Lines, others: Lines, head: int, tail: int) -> list[int]:
    """Return the lines that the other side has too, except frequent ones (such as blanks) among lines that it lacks."""
    counts = Counter(others)
    frequent = min(1 << (len(lines).bit_length() + 1) // 2, 1024)  # about the square root
    matches = [counts[line] for line in lines[head : len(lines) - tail]]

    def is_stranded(n: int) -> bool:
        missing, common = [0, 0], 2
        for side, run in enumerate((matches[max(n - _WINDOW, 0) : n][::-1], matches[n + 1 : n + 1 + _WINDOW])):
            for count in run:
                if 0 < count < frequent:
                    break
                missing[side] += count == 0
                common += count > 0
        return all(missing) and sum(missing) > 3 * common

    return [head + n for n, count in enumerate(matches) if count and not (count >= frequent and is_stranded(n))]


def _myers(old: Lines, new: Lines) -> Pairs:
    pairs = []
    boxes = [(0, len(old), 0, len(new))]
    while boxes:
        left, right, top, bottom = boxes.pop()
        while left < right and top < bottom and old[left] == new[top]:
            pairs.append((left, top))
            left, top = left + 1, top + 1
        while left < right and top < bottom and old[right - 1] == new[bottom - 1]:
            right, bottom = right - 1, bottom - 1
            pairs.append((right, bottom))
        if left < right and top < bottom:
            i, j = _midpoint(old, new, left, right, top, bottom)
            boxes += [(left, i, top, j), (i, right, j, bottom)]
    return pairs


def _midpoint(old: Lines, new: Lines, left: int, right: int, top: int, bottom: int) -> tuple[int, int]:
    """Where the searches from both corners of the box meet. Each keeps its furthest `i` on every diagonal `i - j`."""
    forward, backward = {left - top: left}, {right - bottom: right}
    odd = (left - top - right + bottom) % 2

    def diagonals(centre: int, cost: int) -> list[int]:
        return [d for d in range(centre + cost, centre - cost - 1, -2) if left - bottom <= d <= right - top]

    for cost in range(1, _MAX_COST + 1):
        previous, forward = forward, {}
        for d in diagonals(left - top, cost):
            i = max(previous.get(d - 1, -2) + 1, previous.get(d + 1, -1))
            while i < right and i - d < bottom and old[i] == new[i - d]:
                i += 1
            forward[d] = i
            if odd and d in backward and backward[d] <= i:
                return i, i - d
        previous, backward = backward, {}
        for d in diagonals(right - bottom, cost):
            i = min(previous.get(d - 1, right + 1), previous.get(d + 1, right + 2) - 1)
            while i > left and i - d > top and old[i - 1] == new[i - d - 1]:
                i -= 1
            backward[d] = i
            if not odd and d in forward and i <= forward[d]:
                return i, i - d
    ahead = max(((i := min(x, right, bottom + d), i - d) for d, x in forward.items()), key=sum)
    behind = min(((i := max(x, left, top + d), i - d) for d, x in backward.items()), key=sum)
    return ahead if sum(ahead) - left - top > right + bottom - sum(behind) else behind


def _slide(lines: Lines, changed: list[bool], other_changed: list[bool]) -> None:
    """Move each run of changed lines as far down as it can go, or to where it faces a change on the other side."""
    facing = _run_ranks(other_changed)
    start = end = rank = 0  # the rank is the number of unchanged lines before `start`

    def step_up() -> None:
        nonlocal start, end, rank
        start, end, rank = start - 1, end - 1, rank - 1
        changed[start], changed[end] = True, False
        while start and changed[start - 1]:
            start -= 1

    while start < len(lines):
        if not changed[start]:
            start, rank = start + 1, rank + 1
            continue
        end, size = _run_end(changed, start), 0
        while size != end - start:  # until it swallows no other run
            size = end - start
            while start and lines[start - 1] == lines[end - 1]:
                step_up()
            can_face = rank in facing
            while end < len(lines) and lines[start] == lines[end]:
                changed[start], changed[end] = False, True
                start, end, rank = start + 1, _run_end(changed, end), rank + 1
                can_face |= rank in facing
        while can_face and rank not in facing:
            step_up()
        start = end


def _run_end(changed: list[bool], position: int) -> int:
    while position < len(changed) and changed[position]:
        position += 1
    return position


def _run_ranks(changed: list[bool]) -> set[int]:
    """For each run of changed lines, the number of unchanged lines before it."""
    ranks, rank = set(), 0
    for is_changed, run in groupby(changed):
        if is_changed:
            ranks.add(rank)
        else:
            rank += len(list(run))
    return ranks
