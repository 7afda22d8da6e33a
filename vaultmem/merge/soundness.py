"""Check that a clean line merge left a valid page."""

import re
from collections import Counter

from vaultmem.merge import lists
from vaultmem.text import facts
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
