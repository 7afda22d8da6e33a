"""Check that a clean line merge left a valid page."""

import re
from collections import Counter
from collections.abc import Sequence

from vaultmem.merge import lists
from vaultmem.merge.linediff import kept_pairs
from vaultmem.merge.units import Unit
from vaultmem.text import facts, frontmatter
from vaultmem.text.model import Page

_LABEL = re.compile(r"^ {0,3}(\[[^\]\n]+\]):", re.M)


def is_valid_merge(base: str, a: str, b: str, merged: str) -> bool:
    """Whether the merged page has valid frontmatter with all its keys, and no fact or footnote label twice.

    A fault that a side already had does not count.
    """
    old, first, second, result = (Page("", text) for text in (base, a, b, merged))
    if not (first.frontmatter.problem or second.frontmatter.problem):
        keys = ([entry.name for entry in page.frontmatter.entries] for page in (old, first, second))
        has_blocks = first.frontmatter.body_start and second.frontmatter.body_start
        if result.frontmatter.problem or (
            (has_blocks or not old.frontmatter.body_start)
            and not all(map(result.frontmatter.find, lists.merge_set(*keys)))
        ):
            return False
    known = _names(first) | _names(second)
    return all(count <= max(known[name], 1) for name, count in _names(result).items())


def _names(page: Page) -> Counter[object]:
    """What a page should hold once: each fact, by its id and by its text, and each link or footnote label."""
    stated = facts.facts_of(page)
    borrowed = [written.id for written, _ in facts.with_borrowed_id(page)]
    labels = _LABEL.findall(page.prose)
    return Counter(
        [*(fact.id for fact in stated), *((facts.normal(f.text), f.project) for f in stated), *borrowed, *labels]
    )


# Detect lines whose kind one side changed without editing them, for example by putting a fence around them.
# Their units differ between the versions, so the other side's change among them could not be traced.


def reclassified_in_body(texts: Sequence[str], cuts: Sequence[list[Unit]]) -> bool:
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


def reclassified_across_frontmatter(base: str, a: str, b: str) -> bool:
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
