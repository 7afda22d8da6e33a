"""Find and parse a page's frontmatter. One bad line loses only that key, never the page."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from vaultmem.base.regex import lazy
from vaultmem.text import limits, yamltree
from vaultmem.text.yamltree import Node, Value, YamlError

KNOWN_KEYS = frozenset({"type", "title", "id", "aliases", "tags", "sources", "project", "status"})
LIST_KEYS = frozenset({"tags", "aliases", "cssclasses"})

_OPENING = lazy(r"\s*?^---[ \t]*\n", re.M)
_CLOSING = lazy(r"^---[ \t]*(?:\n|\Z)", re.M)
_KEY_LINE = lazy(r"^[^\s#:\-][^\n:]*:(?:[ \t]|$)", re.M)

_MISTAKES = (
    (lazy(r" *\t\s*\S"), "it is indented with a tab. Use spaces"),
    (lazy(r" *[\xa0\u3000]|[\w-]+:[\xa0\u3000]"), "it has a no-break or full-width space. Use a plain one"),
    (lazy(r"[\w -]+："), "it has a full-width colon. Use `key: value`"),
    (lazy(r"[\w-]+:(?!//)\S"), "a space is missing after the colon"),
    (lazy(r"[\w-]+ *="), "it has an equals sign. Use `key: value`"),
    (lazy(r"[\w-]+: +(?:[“„‘].*: |[\"'].*[”’]\s*$)"), "it has curly quotes. Use straight ones"),
    (lazy(r"(?:--|-{4,}|[–—][-–—]*|\.\.\.| +---)\s*$"), "the closing fence must be --- alone on a line"),
)


@dataclass(frozen=True)
class Property:
    """One top-level key. `start:end` are its whole lines in the page."""

    key: Node
    node: Node
    start: int
    end: int

    @property
    def name(self) -> str:
        return self.key.text.casefold()


@dataclass(frozen=True)
class Frontmatter:
    """A parsed frontmatter block. `start:end` is the YAML between the fences; positions are 0 if there is none."""

    start: int = 0
    end: int = 0
    body_start: int = 0
    entries: list[Property] = field(default_factory=list)
    problem: str = ""
    past_limit: bool = False
    braces: Node | None = None  # the whole block, when it is written as JSON

    def find(self, key: str) -> Property | None:
        """Return a key's entry, matching in any letter case. The exact spelling wins."""
        matches = self._by_name.get(key.casefold())
        return min(matches, key=lambda entry: entry.key.text != key) if matches else None

    @cached_property
    def _by_name(self) -> dict[str, list[Property]]:
        found: dict[str, list[Property]] = {}
        for entry in self.entries:
            found.setdefault(entry.name, []).append(entry)
        return found

    def text(self, key: str) -> str:
        """A key's value as one string; Obsidian often stores a single value as a list."""
        entry = self.find(key)
        return next(iter(_strings(entry.node.value)), "") if entry else ""

    def items(self, key: str) -> list[str]:
        entry = self.find(key)
        return as_items(key, entry.node.value) if entry else []


def as_items(key: str, value: Value) -> list[str]:
    """A list key's items, also when they were written as one string."""
    if isinstance(value, str):
        value = list(re.split(r"[,\s]+" if key.casefold() == "tags" else ",", value))
    return _strings(value)


def _strings(value: Value) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [" ".join(item.split()) for item in values if isinstance(item, str) and item.strip()]


def parse(text: str) -> Frontmatter:
    opening = _OPENING.match(text)
    if not opening:
        return Frontmatter()
    on_first_line = text.startswith("---")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        unclosed = on_first_line and _KEY_LINE.match(text, opening.end())
        problem = "line 1: the opening --- is never closed by a line of exactly ---"
        return Frontmatter(problem=problem if unclosed else "")
    block = _read(text, Frontmatter(opening.end(), closing.start(), closing.end()))
    # After blank lines, a pair of rules is frontmatter only if it plainly says so.
    if on_first_line or any(entry.name in KNOWN_KEYS for entry in block.entries):
        return block
    return Frontmatter()


def _read(text: str, block: Frontmatter) -> Frontmatter:
    source = text[block.start : block.end]
    try:
        if len(source.encode()) > limits.FRONTMATTER_BYTES:
            raise YamlError("larger than the limit of 64 KiB", block.start, past_limit=True)
        root = yamltree.parse(source, block.start)
        if root and root.kind != "map":
            raise YamlError("expected lines of `key: value`", root.start)
    except YamlError as error:
        if not _KEY_LINE.search(source) and not source.lstrip().startswith(("{", "[")):
            return Frontmatter()  # prose between two horizontal rules
        entries = [] if error.past_limit else _salvage(text, block)
        return replace(block, entries=entries, problem=_explained(text, block, error), past_limit=error.past_limit)
    if root is None:
        return block
    return replace(block, entries=_entries(text, root), braces=root if root.style else None)


def _explained(text: str, block: Frontmatter, error: YamlError) -> str:
    """Describe a YAML error by line and cause. The parser often reports the line after the mistake."""
    line = text.count("\n", 0, error.offset) + 1
    numbered = enumerate(text[block.start : block.end].split("\n"), text.count("\n", 0, block.start) + 1)
    suspects = [(number, typed) for number, typed in numbered if number <= line and typed.strip()][-2:]
    for number, typed in [] if error.past_limit else suspects:
        if cause := typing_mistake(typed):
            return f"line {number}: {cause}"
    return f"line {line}: {error}"


def typing_mistake(line: str) -> str:
    """The common mistake that keeps a line from being YAML, if it has one."""
    return next((cause for pattern, cause in _MISTAKES if pattern.match(line)), "")


def _entries(text: str, root: Node) -> list[Property]:
    return [Property(key, node, *_whole_lines(text, key, node)) for key, node in root.pairs]


def _whole_lines(text: str, key: Node, node: Node) -> tuple[int, int]:
    last = key.start + len(text[key.start : max(key.end, node.end)].rstrip())
    return text.rfind("\n", 0, key.start) + 1, text.index("\n", last) + 1


def _salvage(text: str, block: Frontmatter) -> list[Property]:
    """The keys that parse alone, so that a typo elsewhere does not unarchive a page."""
    starts = [match.start() for match in _KEY_LINE.finditer(text, block.start, block.end)]
    entries = []
    for start, end in zip(starts, [*starts[1:], block.end], strict=False):
        with suppress(YamlError):
            root = yamltree.parse(text[start:end], start)
            if root and root.kind == "map":
                entries += _entries(text, root)
    return entries
