"""Git's line merge: two changes merge cleanly if an untouched line separates them."""

import re
from collections.abc import Sequence
from typing import AnyStr, NamedTuple

from vaultmem.merge import matching
from vaultmem.merge.linediff import kept_pairs
from vaultmem.merge.outcome import Collision, Merged, choose, differ


def merge_lines(base: AnyStr, a: AnyStr, b: AnyStr) -> AnyStr | None:
    """What `git merge-file` gives, or None where it stops at a conflict."""
    old, first, second = _split(base), _split(a), _split(b)
    in_second = dict(kept_pairs(old, second))
    untouched: list[tuple[int, int, int]] = [(i, j, in_second[i]) for i, j in kept_pairs(old, first) if i in in_second]
    merged: list[AnyStr] = []
    start = (0, 0, 0)
    for i, j, k in [*untouched, (len(old), len(first), len(second))]:
        versions = old[start[0] : i], first[start[1] : j], second[start[2] : k]
        if differ(*versions):
            return None
        merged += choose(*versions) + old[i : i + 1]
        start = i + 1, j + 1, k + 1
    return base[:0].join(merged)


def _split(text: AnyStr) -> list[AnyStr]:
    """Lines with their ends. As in git, only LF ends one."""
    return re.findall(rb".*\n|.+", text) if isinstance(text, bytes) else re.findall(r".*\n|.+", text)


# Split three sequences into regions that can be merged independently.


class Region(NamedTuple):
    base: slice
    a: slice
    b: slice


class _Hunk(NamedTuple):
    start: int
    end: int
    side: int
    growth: int


def regions(base: Sequence[str], a: Sequence[str], b: Sequence[str], *, by_similarity: bool) -> list[Region]:
    """Return the regions: one per unchanged item, and one per group of overlapping changes."""
    hunks = sorted(_hunks(base, a, 0, by_similarity) + _hunks(base, b, 1, by_similarity))
    groups: list[list[_Hunk]] = []
    reach = _Hunk(-1, -1, 0, 0)
    for hunk in hunks:
        if not _overlaps(reach, hunk, by_similarity):
            groups.append([])
        groups[-1].append(hunk)
        reach = hunk if hunk.end >= reach.end else reach
    found = []
    i = j = k = 0
    for group in [*groups, []]:
        for _ in range(i, group[0].start if group else len(base)):
            found.append(Region(slice(i, i + 1), slice(j, j + 1), slice(k, k + 1)))
            i, j, k = i + 1, j + 1, k + 1
        if group:
            size = max(hunk.end for hunk in group) - i
            in_a, in_b = (size + sum(hunk.growth for hunk in group if hunk.side == side) for side in (0, 1))
            found.append(Region(slice(i, i + size), slice(j, j + in_a), slice(k, k + in_b)))
            i, j, k = i + size, j + in_a, k + in_b
    return found


def _overlaps(earlier: _Hunk, later: _Hunk, by_similarity: bool) -> bool:
    if later.start != earlier.end or later.side == earlier.side:
        return later.start < earlier.end
    inserts = [hunk.start == hunk.end for hunk in (earlier, later)]
    # A hunk that grew may hide an insertion at the same place as the other side's.
    return all(inserts) or (not by_similarity and any(inserts) and earlier.growth > 0 and later.growth > 0)


def _hunks(base: Sequence[str], side: Sequence[str], number: int, by_similarity: bool) -> list[_Hunk]:
    aligned = matching.align(base, side)
    pairs = [(i, j) for i, j in aligned if base[i] == side[j]]
    edited = [(i, j) for i, j in aligned if by_similarity and base[i] != side[j]]
    for olds, news in matching.gaps(sorted(pairs + edited), len(base), len(side)):
        if len(olds) == len(news):
            edited += zip(olds, news, strict=True)
    rest = matching.gaps(sorted(pairs + edited), len(base), len(side))
    return [_Hunk(i, i + 1, number, 0) for i, _ in edited] + [
        _Hunk(olds.start, olds.stop, number, len(news) - len(olds)) for olds, news in rest
    ]


def merge_code(base: str, a: str, b: str) -> Merged:
    """Merge line by line. Order matters in code, so different insertions at one place collide."""
    old, first, second = base.split("\n"), a.split("\n"), b.split("\n")
    pieces: list[tuple[list[str], list[str] | None]] = []
    for region in regions(old, first, second, by_similarity=False):
        was, one, other = old[region.base], first[region.a], second[region.b]
        if not differ(was, one, other):
            pieces.append((choose(was, one, other), None))
        elif pieces and (colliding := pieces[-1][1]) is not None:
            pieces[-1] = (pieces[-1][0] + one, colliding + other)
        else:
            pieces.append((one, other))
    lines: list[str] = []
    collisions = []
    for standing, rival in pieces:
        if rival is not None:
            if not "".join(standing).strip():
                standing, rival = rival, standing
            if "".join(standing).strip():
                offset = sum(len(line) + 1 for line in lines)
                collisions.append(Collision("\n".join(standing), "\n".join(rival), offset, code=True))
        lines += standing
    return Merged("\n".join(lines), collisions)
