"""The observations about an entity, which must follow when it is forgotten or corrected."""

from vaultmem.facts import entities
from vaultmem.replies.text import listed
from vaultmem.store.transaction import Transaction
from vaultmem.text import entries, facts, names
from vaultmem.text.model import Page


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
