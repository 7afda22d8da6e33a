"""Point from a retired decision that a question names to the decision that replaced it."""

import re

from vaultmem.index import analysis
from vaultmem.index.catalog import Catalog
from vaultmem.recall.common_words import specificity
from vaultmem.text import names

_MAX_NOTES = 2


def notes(catalog: Catalog, query: str) -> list[str]:
    """Return a line for each superseded page whose title is mostly in the query."""
    if not (superseded := catalog.superseded()):
        return []
    asked = set(analysis.query_terms(query))
    found: list[str] = []
    for path, title, successor in superseded:
        own = {term for term in analysis.phrase_terms(title) if term.isalpha() and specificity(term) == 1} - {"adr"}
        own -= analysis.STOP_WORDS
        if own and 2 * len(own & asked) >= len(own) and len(found) < _MAX_NOTES:
            found.append(f"{path} is left out: it is superseded by {_page_of(catalog, path, successor) or successor}.")
    return found


def _page_of(catalog: Catalog, path: str, successor: str) -> str | None:
    """Find the successor by its link or name, or by its number among the pages of the same folder."""
    if found := catalog.resolve_links(path, [successor])[successor]:
        return found
    if named := catalog.names_like(successor):
        return named[0].path
    number = re.search(r"\d{1,6}", successor)
    beside = (other for other in catalog.paths_containing(str(int(number[0])))) if number else ()
    pattern = rf"(?i)(?:adr\W?)?0*{int(number[0]) if number else 0}\b"
    return next(
        (
            one
            for one in beside
            if names.folder_of(one) == names.folder_of(path) and re.match(pattern, names.name_of(one))
        ),
        None,
    )
