"""The user's pages and the links between them."""

from dataclasses import dataclass

from vaultmem.store.store import Store
from vaultmem.text import names
from vaultmem.text.names import resolve
from vaultmem.text.types import JOURNAL


@dataclass(frozen=True, kw_only=True)
class Node:
    path: str
    title: str
    type: str


@dataclass(frozen=True, kw_only=True)
class Edge:
    source: str
    target: str


@dataclass(frozen=True, kw_only=True)
class Graph:
    nodes: list[Node]
    edges: list[Edge]


def graph(store: Store) -> Graph:
    catalog = store.catalog
    listings = [found for found in catalog.recent(10**9) + catalog.recent(10**9, [JOURNAL]) if not found.builtin]
    shown = {listing.path for listing in listings}
    links = [(source, target, names.link_key(target)) for source, target in catalog.all_links() if source in shown]
    files = catalog.files_by_key({key for _, _, key in links})
    pairs = dict.fromkeys((source, resolve(target, source, files[key])) for source, target, key in links)
    return Graph(
        nodes=[Node(path=found.path, title=found.title, type=found.type) for found in sorted(listings)],
        edges=[Edge(source=source, target=to) for source, to in pairs if to and to in shown and to != source],
    )
