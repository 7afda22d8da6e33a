"""Detect lines whose kind one side changed without editing them, for example by putting a fence around them.

Their units differ between the versions, so the other side's change among them could not be traced.
"""

from collections.abc import Sequence

from vaultmem.merge.linediff import kept_pairs
from vaultmem.merge.units import Unit
from vaultmem.text import frontmatter


def in_body(texts: Sequence[str], cuts: Sequence[list[Unit]]) -> bool:
    """Whether one side changed what some lines are (prose, code, a table), and the other edited among them.

    Both arguments hold the base and the two sides.
    """
    lines = [text.split("\n") for text in texts]
    kinds = [*map(_kinds, cuts)]
    kept = {side: dict(kept_pairs(lines[0], lines[side])) for side in (1, 2)}
    for side, other in ((1, 2), (2, 1)):
        turned = [i for i, j in kept[side].items() if lines[0][i].strip() and kinds[0][i] != kinds[side][j]]
        for i in turned:
            j = kept[other].get(i)
            if j is None or any(kept[other].get(i + step, j + step) != j + step for step in (-1, 1)):
                return True
    return False


def across_frontmatter(base: str, a: str, b: str) -> bool:
    """Whether a side turned the frontmatter into body text or the reverse, as a line above the block does."""
    properties, without_block = set(), set()
    for text in (base, a, b):
        block = frontmatter.parse(text)
        own = set(text[block.start : block.end].split("\n")) - set(text[block.body_start :].split("\n"))
        properties |= {line for line in own if ":" in line}
        without_block |= set() if block.body_start else set(text.split("\n"))
    return bool(properties & without_block)


def _kinds(units: list[Unit]) -> list[str]:
    """The family of the unit that each line is in, up to the last unit."""
    kinds = []
    for unit in units:
        kinds += [""] * unit.gap.count("\n") + [unit.family] * (unit.text.count("\n") + 1)
    return kinds
