"""Changes to several pages that become one commit."""

import re
from collections.abc import Callable
from typing import TypeVar

from vaultmem.git.commits import Note
from vaultmem.page import edits, entries, limits, names, properties, secrets
from vaultmem.page.encoding import decode
from vaultmem.page.model import Page
from vaultmem.page.types import folder_for
from vaultmem.store import lookup, write_checks
from vaultmem.store.placement import place
from vaultmem.store.store import Store

T = TypeVar("T")

_SUMMARY_CHARACTERS = 100
_INDENTED_LINES = re.compile(r"(?:\n[ \t]+\S.*)+")


class Transaction:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._before: dict[str, bytes | None] = {}
        self._pages: dict[str, Page | None] = {}
        self._created: dict[str, str] = {}

    def page(self, path: str) -> Page:
        if (page := self._pages.get(path)) is None:
            data = self._before[path] = lookup.load(self.store, path)
            page = self._pages[path] = Page(path, decode(data).text)
        return page

    def put(self, path: str, text: str | None) -> None:
        """None deletes the page."""
        if path not in self._before:
            self.page(path)
        self._pages[path] = None if text is None else Page(path, text)

    def created(self, name: str) -> str | None:
        return self._created.get(names.loose(name))

    def create(
        self, name: str, page_type: str, keys: dict[str, object] | None = None, *, folder: str | None = None
    ) -> str:
        """A page with only frontmatter, whatever the name holds. Returns its path."""
        stem = names.portable(re.sub(r"(?<=\w)#(?!\w)", " sharp", name))  # or C# would share a file with C
        while True:
            wanted = names.join(folder_for(page_type) if folder is None else folder, f"{stem}.md")
            path = place(self.store, wanted, "", force=True).path
            if names.fold(path) not in map(names.fold, self._pages):
                break
            stem += " 2"
        self._before[path], self._created[names.loose(name)] = None, path
        self.put(path, blank_page(path, name, page_type, keys))
        return path

    def add_line(self, path: str, heading: str | None, line: str) -> None:
        """After the section's last item. The section is made if the page lacks it."""
        page = self.page(path)
        items = list(entries.in_section(page, heading))
        sections = entries.sections_titled(page, heading) if heading else []
        items = [item for item in items if not sections or item.span.end <= sections[0].own_end]
        if items:
            end = items[-1].span.end
            if indented := _INDENTED_LINES.match(page.text, end):  # the item may be nested in a longer one
                end = indented.end()
            self.put(path, f"{page.text[:end]}\n{line}{page.text[end:] or chr(10)}")
        elif sections or not heading:
            self.put(path, edits.append(page, line, sections[0].label if sections else None))
        else:
            self.put(path, edits.append(Page(path, edits.with_fence_closed(page)), f"## {heading}\n\n{line}", None))

    def commit(self, summary: str, agent: str, episode: str | None = None, body: str = "") -> str | None:
        """None if nothing has changed."""
        contents = {}
        for path, page in self._pages.items():
            source = decode((before := self._before[path]) or b"")
            if (page or before is not None) and (page is None or before is None or page.text != source.text):
                contents[path] = before, source.encode(page.text) if page else None
                write_checks.check_size(contents[path][1] or b"")
        if not contents:
            return None
        write_checks.check_writable(self.store, contents)
        summary = secrets.masked(entries.one_line(summary)[: limits.SUMMARY_CHARACTERS])
        summary = summary if len(summary) <= _SUMMARY_CHARACTERS else f"{summary[: _SUMMARY_CHARACTERS - 1]}…"
        return self.store.commit(contents, Note(summary, agent, body, episode))


def blank_page(path: str, name: str, page_type: str, keys: dict[str, object] | None = None) -> str:
    title = {} if names.fold(names.name_of(path)) == names.fold(name) else {"title": name}
    return properties.set_keys("", {"type": page_type, **title, **(keys or {})})


def drafting(store: Store, work: Callable[[Transaction], T]) -> T:
    """Under the write lock, with the catalog current. `work` is run again if a file changes under it."""
    store.index.retry_after_rebuild(store.index.check_disk)
    return store.writer.run(lambda: store.index.retry_after_rebuild(lambda: work(Transaction(store))))
