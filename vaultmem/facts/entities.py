"""Which page an entity's name means, and the observations that must follow when that is forgotten or corrected."""

import re

from vaultmem import validation
from vaultmem.base.lines import one_line
from vaultmem.errors import AmbiguousError, InvalidInputError
from vaultmem.facts import entities
from vaultmem.replies.text import listed
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import entries, facts, names
from vaultmem.text.model import Page

_NAME_CHARACTERS = 200


def checked_name(name: str) -> str:
    name = one_line(validation.text(name, "entity"))
    if link := re.fullmatch(r"\[\[([^\[\]|]+)(?:\|.*)?\]\]", name):
        name = link[1].strip()
    if not name or len(name) > _NAME_CHARACTERS:
        raise InvalidInputError(
            f"An entity's name has 1 to {_NAME_CHARACTERS} characters. Give one such as 'Job Queue'."
        )
    return name


def find(store: Store, name: str) -> str | None:
    """Find the entity's page. Among several, a live one wins, then an entity, then a name over an alias."""
    catalog = store.catalog
    key, wanted = names.link_key(name), name.removeprefix("/") if names.has_page_suffix(name) else name
    for path in catalog.files_by_key([key])[key] if "/" in name else ():
        if names.is_page(path) and names.fold(names.without_suffix(wanted)) == names.fold(names.without_suffix(path)):
            return path
    known = [found for found in catalog.names_like(name) if store.worktree.folder.stat_file(found.path)]
    listings = catalog.listings(found.path for found in known)
    ranks: dict[str, tuple[bool, ...]] = {}
    for path, kind, spelling in known:
        title = listings[path].title
        # `C.md` with the title "C#" is not the page for C.
        if kind != "name" or names.loose(title) == names.loose(name) or names.portable(title) != spelling:
            rank = (catalog.is_retired(path), listings[path].type != "entity", kind == "alias", spelling != name)
            ranks[path] = min(rank, ranks.get(path, rank))
    best = [path for path, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise AmbiguousError(f"{name!r} could mean several pages. Use one of these paths: {', '.join(best[:10])}", best)
    return best[0] if best else None


def page_in(transaction: Transaction, name: str) -> str | None:
    """Like `find`, also for a page that the transaction has created."""
    return find(transaction.store, name) or transaction.created(name)


def name_for(store: Store, path: str) -> str:
    """Return the name by which `find` finds this very page."""
    title = lookup.load_page(store, path).title
    is_only = {name.path for name in store.catalog.names_like(title)} == {path} and find(store, title) == path
    return title if is_only else path if "/" in path else f"/{path}"


def names_of(page: Page) -> list[str]:
    return [page.name, page.title, *page.aliases]


def link_to(store: Store, path: str) -> str:
    key = names.link_key(path)
    unique = len(set(store.catalog.files_by_key([key])[key]) - {path}) == 0
    return f"[[{names.name_of(path) if unique else names.without_suffix(path)}]]"


# The observations about an entity, which must follow when it is forgotten or corrected.


def drop(transaction: Transaction, entity: Page, text: str | None) -> list[str]:
    """Remove those in the words of `text`, or all. One about no entity counts if it led to one of the facts."""
    known = set(map(names.loose, entities.names_of(entity)))
    stated = {facts.normal(fact.text) for fact in facts.facts_of(entity)}
    catalog = transaction.store.catalog
    sources = catalog.resolve_links(entity.path, [link.target for link in entity.links]).values()
    cited = {path for path in catalog.of_types(["episode"]) if path in sources}
    changed = []
    for page in map(transaction.page, sorted({*catalog.observing(known), *cited} - {entity.path})):
        spans = [
            seen.span
            for seen in entries.in_section(page, facts.OBSERVATIONS)
            if (names.loose(seen.about) in known if seen.about else facts.normal(seen.text) in stated)
            and (text is None or facts.normal(seen.text) == facts.normal(text))
        ]
        if spans:
            transaction.put(page.path, entries.without(page.text, spans))
            changed.append(page.path)
    return [f"Also removed where it was observed: {listed(changed, 5)}."] if changed else []


def repoint(transaction: Transaction, entity: Page, new_path: str) -> None:
    known = set(map(names.loose, entities.names_of(entity)))
    for page in map(transaction.page, transaction.store.catalog.observing(known)):
        text = page.text
        for seen in reversed(list(entries.in_section(page, facts.OBSERVATIONS))):
            if names.loose(seen.about) in known:
                fields = {**seen.fields, "about": f"[[{names.name_of(new_path)}]]"}
                text = entries.rewrite(text, seen, seen.text, fields)
        transaction.put(page.path, text)
