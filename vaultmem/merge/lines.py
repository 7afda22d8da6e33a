"""Git's line merge: two changes merge cleanly if an untouched line separates them."""

import re
from typing import AnyStr

from vaultmem.merge.linediff import kept_pairs
from vaultmem.merge.outcome import choose, differ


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
