"""Refuse a merge that would change what a text means, or where a link leads."""

import re
from collections.abc import Collection

from vaultmem.errors import InvalidInputError
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import facts
from vaultmem.text.model import Page
from vaultmem.text.sections import title_key

_DEFINITION = re.compile(r"^ {0,3}(\[[^\]\n]+\]):(.*)", re.M)
_BLOCK_ID = re.compile(r"(?<=\s)\^[A-Za-z0-9-]+(?=[ \t]*$)", re.M)
_FRAGMENT = re.compile(r"#([^\]|)\n]+)")


def check_page(page: Page) -> None:
    if page.conflicts or page.markers:
        raise InvalidInputError(f"{page.path} has an open conflict. `resolve` it first.")
    if page.retired:
        raise InvalidInputError(f"{page.path} is {page.retirement}, unlike the other page. Change its status first.")
    if page.frontmatter.problem:
        raise InvalidInputError(f"The frontmatter of {page.path} is broken ({page.frontmatter.problem}). Fix it first.")


def check_pair(transaction: Transaction, source: Page, target: Page, prose: str, renamed: Collection[str]) -> None:
    """`prose` is the source's text that is added below the target's, and `renamed` the ids that its facts lose."""
    if key := _key_that_differs(transaction.store, source, target, prose):
        raise InvalidInputError(
            f"{source.path} and {target.path} differ in `{key}`, which would then apply to other text. "
            "Give both the same first."
        )
    theirs = {label.casefold(): text.strip() for label, text in _DEFINITION.findall(target.text)}
    for label, text in _DEFINITION.findall(prose):
        if theirs.get(label.casefold(), text.strip()) != text.strip():
            raise InvalidInputError(f"Both pages define {label}. Rename it in {source.path} first.")
    taken = (_fragments(Page("", prose)) & _fragments(target)) | {f"^{fact_id}".casefold() for fact_id in renamed}
    if clash := sorted(taken & _linked_fragments(transaction, source.path)):
        raise InvalidInputError(
            f"Both pages have #{clash[0]}, and links to it would lead elsewhere. Rename it in {target.path} first."
        )


def _key_that_differs(store: Store, source: Page, target: Page, prose: str) -> str:
    """Return a key that speaks for a whole page, if the source's text cannot keep its own value of it."""
    stated = facts.facts_of(source)
    own, theirs = (store.current_key(page.frontmatter.text("project")) for page in (source, target))
    if own != theirs and (prose or (not own and any(not fact.project for fact in stated))):
        return "project"
    if facts.pins_all(source) != facts.pins_all(target):
        is_left = bool(facts.facts_of(Page("", prose)))
        if is_left or not all(facts.is_pinned(source, fact) for fact in stated):
            return "pinned"
    return ""


def _fragments(page: Page) -> set[str]:
    headings = {title_key(section.trail[-1]) for section in page.sections} - {facts.HEADING.casefold()}
    return headings | {found.casefold() for found in _BLOCK_ID.findall(page.text)}


def _linked_fragments(transaction: Transaction, path: str) -> set[str]:
    """Return the headings and block ids of the page that links name."""
    catalog = transaction.store.catalog
    found = re.findall(r"\[\[#([^\]|\n]+)", transaction.page(path).text)
    for page in map(transaction.page, (path, *catalog.backlinks(path))):
        targets = catalog.resolve_links(page.path, [link.target for link in page.links])
        after = (_FRAGMENT.match(page.text, link.span.end) for link in page.links if targets[link.target] == path)
        found += [fragment[1].replace("%20", " ") for fragment in after if fragment]
    return {title_key(fragment.rpartition("#")[2]) for fragment in found}
