"""Turn a file or a folder into the files that the vault would get. Nothing here touches a vault."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from vaultmem.errors import InvalidInputError, VaultError
from vaultmem.git import other_repository
from vaultmem.importers import files, memories, project_files
from vaultmem.importers.format import Conversion, Format, SkippedError, SourceFile
from vaultmem.text import names, properties
from vaultmem.text.encoding import decode, rev_of
from vaultmem.text.model import Page
from vaultmem.text.names import resolve
from vaultmem.text.relink import relink

PLAIN = Format("pages", lambda _: True, lambda _: Conversion())
FORMATS = (
    *(memories.CLAUDE, project_files.CURSOR, project_files.INSTRUCTIONS, memories.SERENA, memories.CLINE),
    *(memories.BASIC_MEMORY, memories.LOGSEQ, project_files.SOLUTIONS, project_files.DECISIONS, PLAIN),
)
_DATE_KEYS = ("updated", "last_updated", "modified", "lastmod", "date", "created")


@dataclass
class Item:
    name: str  # its path below what is imported
    data: bytes
    document: SourceFile | None = None  # None for an attachment
    format: Format = PLAIN
    conversion: Conversion = field(default_factory=Conversion)
    path: str = ""  # in the vault
    project: str = ""
    time: float = 0.0


def read_page(root: Path, name: str, *, is_alone: bool) -> Item:
    document = SourceFile(root / name, name, files.read(root, name, is_page=True, is_alone=is_alone))
    kind = next(kind for kind in FORMATS if kind.recognises(document))
    return Item(name, document.data, document, kind, kind.convert(document))


def set_dates(root: Path, items: list[Item]) -> None:
    """Date each page by what it says, else by its repository's history, else by its file."""
    committed = other_repository.commit_times(root, [item.name for item in items], files.GIT_SECONDS)
    for item in items:
        if document := item.document:
            stated = map(_moment, [*map(document.metadata.get, _DATE_KEYS), item.conversion.date])
            known = next(filter(None, stated), 0) or committed.get((item.name, rev_of(item.data)))
            item.time = known or document.file.stat().st_mtime


def _moment(value: object) -> float:
    with suppress(ValueError, OverflowError, OSError):
        day = date.fromisoformat(str(value)[:10])
        return moment if 0 < (moment := datetime(day.year, day.month, day.day, 12).timestamp()) < time.time() else 0.0
    return 0.0


class Links:
    """Keeps the links between the imported files working at their new paths."""

    def __init__(self, items: list[Item], vaults_files: Callable[[str], list[str]]) -> None:
        self._moves = {item.name: item.path for item in items if item.name != item.path}
        self._vaults_files = vaults_files
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_title: dict[str, Item] = {}
        for item in items:
            self._by_key[names.link_key(item.name)].append(item.name)
            if page := item.document and item.document.page:
                keys = item.conversion.defaults | item.conversion.keys
                aliases = given if isinstance(given := keys.get("aliases"), list) else []
                for title in (page.title, str(keys.get("title") or page.name), *page.aliases, *aliases):
                    self._by_title.setdefault(names.loose(title), item)

    def updated(self, item: Item, text: str) -> str:
        page = Page(item.name, text)
        if self._moves:
            page = Page(item.path, relink(page, self._moves, self._by_key))
        if not item.conversion.links_by_title:
            return page.text
        text = page.text
        for link in reversed(page.links):
            meant = self._by_title.get(names.loose(link.target.removeprefix("memory://")))
            if meant and link.wiki and not link.yaml_quote and not self._leads_to(link.target, item, meant):
                label = f"|{link.target}" if text.startswith("]]", link.span.end) else ""
                text = text[: link.span.start] + names.without_suffix(meant.path) + label + text[link.span.end :]
        return text

    def _leads_to(self, target: str, source: Item, meant: Item) -> bool:
        key = names.link_key(target)
        imported = [self._moves.get(name, name) for name in self._by_key.get(key, ())]
        if imported and resolve(target, source.path, imported):
            return True
        rivals = [meant.path, *self._vaults_files(key)] if names.link_key(meant.path) == key else []
        return resolve(target, source.path, rivals) == meant.path


def content(item: Item, links: Links) -> bytes:
    """Return the file for the vault. One that needs no change keeps its bytes."""
    if not (document := item.document):
        return item.data
    conversion, stated = item.conversion, {key.casefold(): value for key, value in document.metadata.items()}
    keys = {key: value for key, value in conversion.defaults.items() if value and not stated.get(key)} | conversion.keys
    if names.fold(str(keys.get("title"))) == names.fold(names.name_of(item.path)):
        del keys["title"]
    keys |= {"project": item.project} if item.project else {}
    try:
        text = conversion.text or (document.text if document.has_yaml else _with_yaml(document))
        text = links.updated(item, _with_keys(text, keys))
        return item.data if text == document.text else decode(item.data).encode(text)
    except VaultError as error:
        raise SkippedError(str(error)) from None


def _with_yaml(document: SourceFile) -> str:
    return properties.set_keys(document.body, {key: value for key, value in document.metadata.items() if value != ""})


def _with_keys(text: str, keys: dict[str, object]) -> str:
    try:
        return properties.set_keys(text, keys) if keys else text
    except InvalidInputError:  # broken frontmatter stays as it is, and each good line of it is still read
        block = Page("", text).frontmatter
        lines = [f"{key}: {properties.spell(value)}\n" for key, value in keys.items() if value and not block.find(key)]
        if block.body_start:
            return text[: block.start] + "".join(lines) + text[block.start :]
        return f"---\n{''.join(lines)}---\n{text}"
