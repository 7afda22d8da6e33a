"""What the full-text index holds of a page. It is plain data, so that another process can build it."""

from typing import NamedTuple

from vaultmem.index import analysis, layout
from vaultmem.index.chunking import chunks_of
from vaultmem.index.schema import BUILTIN
from vaultmem.text import builtins, escaping, fields
from vaultmem.text.model import Page


class Document(NamedTuple):
    rev: str
    number: int
    types: list[str]
    title: str
    text: str
    passages: list[str]
    layout: bytes


def document_of(page: Page, rev: str) -> Document:
    names = dict.fromkeys([page.name, page.title, *page.aliases, page.frontmatter.text("id")])
    title = analysis.prepare("\n".join(names))
    tags = analysis.prepare(" ".join(page.frontmatter.items("tags")))
    headings = {section.label: analysis.prepare(section.trail[-1]) for section in page.sections}
    chunks = chunks_of(page)
    texts = [
        analysis.prepare(escaping.as_given(fields.searchable(page.text[chunk.start : chunk.end]))) for chunk in chunks
    ]
    # A heading with no text of its own is in no passage, so the first one carries it.
    bare = " ".join(headings[label] for label in headings.keys() - {chunk.section for chunk in chunks})
    labels = [f"{title}\n{headings.get(chunk.section, '')}" for chunk in chunks]
    labels[0] += f"\n{tags}\n{bare}"
    return Document(
        rev=rev,
        number=layout.number_of(page.path, rev),
        types=[builtins.type_of(page), *([BUILTIN] if builtins.is_builtin(page) else [])],
        title=title,
        text="\n".join([title, tags, *headings.values(), *texts]),
        passages=[f"{label}\n{text}" for label, text in zip(labels, texts, strict=True)],
        layout=layout.encode(rev, chunks),
    )
