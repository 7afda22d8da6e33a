"""YAML as a tree that knows its positions and keeps every scalar as it was typed.

Built from parser events, so `no`, `0123` and `1.10` stay text, and neither an alias bomb nor deep
nesting is ever expanded.
"""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal, TypeAlias

from vaultmem.base.regex import lazy
from vaultmem.text import limits

Value: TypeAlias = "str | list[Value] | dict[str, Value] | None"

_TOO_DEEP = f"nested deeper than the limit of {limits.FRONTMATTER_DEPTH} levels"
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
# PyYAML rejects these or counts them as line breaks; Obsidian's parser takes them as text.
UNPRINTABLE = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class YamlError(Exception):
    def __init__(self, reason: str, offset: int, *, past_limit: bool = False) -> None:
        super().__init__(reason)
        self.offset = offset
        self.past_limit = past_limit


@dataclass
class Node:
    kind: Literal["scalar", "list", "map"]
    start: int
    end: int
    text: str = ""
    style: str = ""  # a scalar's quote or block mark; "flow" for [...] and {...}
    children: list["Node"] = field(default_factory=list)  # a map's alternate key and value

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def value(self) -> Value:
        if self.kind == "list":
            return [child.value for child in self.children]
        if self.kind == "map":
            return {str(key.value): child.value for key, child in self.pairs}
        return None if not self.style and self.text in _NULLS else self.text

    def scalars(self) -> list["Node"]:
        if self.kind == "scalar":
            return [self]
        return [scalar for child in self.children for scalar in child.scalars()]


def parse(source: str, offset: int = 0) -> Node | None:
    """The document in `source`, with `offset` added to every position. None if it is empty."""
    import yaml  # slow to import, and a search needs none of it

    line_starts = [offset, *(offset + n for n in accumulate(len(line) + 1 for line in source.split("\n")))]
    last = offset + len(source)

    def position(mark: Any) -> int:
        found: int = line_starts[mark.line] + mark.column
        return found if found < last else last

    root = Node("list", offset, offset)
    stack = [root]
    try:
        for event in yaml.parse(UNPRINTABLE.sub("\ufffd", source), getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            start, end = position(event.start_mark), position(event.end_mark)
            if isinstance(event, yaml.AliasEvent):
                raise YamlError("YAML aliases (*name) are not expanded; quote the value", start)
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].children.append(Node("scalar", start, end, event.value, event.style or ""))
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > limits.FRONTMATTER_DEPTH:
                    raise YamlError(_TOO_DEEP, start, past_limit=True)
                node = Node("map" if isinstance(event, yaml.MappingStartEvent) else "list", start, end)
                node.style = "flow" if event.flow_style else ""
                stack[-1].children.append(node)
                stack.append(node)
            elif isinstance(event, yaml.CollectionEndEvent):
                _close(stack.pop(), end)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):  # libyaml's own limit, met while it reads ahead
            raise YamlError(_TOO_DEEP, offset, past_limit=True) from None
        mark = error.problem_mark
        if mark is None or position(mark) >= offset + len(source):
            mark = error.context_mark or mark
        raise YamlError(error.problem or "invalid YAML", position(mark) if mark else offset) from None
    except (yaml.YAMLError, ValueError):
        raise YamlError("invalid YAML", offset) from None
    if len(root.children) > 1:
        raise YamlError("more than one YAML document", root.children[1].start)
    return root.children[0] if root.children else None


def _close(node: Node, end: int) -> None:
    # The parser's end of a block collection lies past any comments that follow it.
    node.end = end if node.style else node.children[-1].end
    if node.kind == "map":
        seen = set()
        for key in node.children[::2]:
            if key.kind == "scalar" and key.text in seen:
                raise YamlError(f"the key {key.text!r} appears twice", key.start)
            seen.add(key.text)
