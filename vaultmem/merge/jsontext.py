"""Merge JSON, such as a canvas or Obsidian's settings, by key and by node id. Every value keeps its spelling."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from vaultmem.merge import lists
from vaultmem.merge.lines import merge_lines
from vaultmem.merge.outcome import choose, differ

_SPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,?\s*")
_COLON = re.compile(r"\s*:\s*")


class MergedJson(NamedTuple):
    text: str
    dropped: list[str]  # the settings, as `"key": value`, that lost to the other side's


class _CollisionError(Exception):
    """Both sides changed one value."""


class _Member(NamedTuple):
    key: str  # as written, with its colon; empty in an array
    value: str


class _Container(NamedTuple):
    opening: str
    members: dict[str, _Member]  # by key; in an array by `id`, else by value
    separator: str
    closing: str


def is_valid(text: str) -> bool:
    """Whether it is JSON with no key twice and, in a canvas, no node twice and no edge to a node that is missing."""
    try:
        document = json.loads(text, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError):
        return False
    try:
        nodes = [node["id"] for node in document["nodes"]]
        ends = {edge[end] for edge in document.get("edges", ()) for end in ("fromNode", "toNode")}
        return len(set(nodes)) == len(nodes) and ends <= set(nodes)
    except (KeyError, TypeError):  # not a canvas
        return True


def _unique_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return found


def merge_json(base: str, a: str, b: str, *, settings: bool = False) -> MergedJson | None:
    """Merge JSON, or None if both sides changed one value. With `settings`, a top-level scalar then keeps `a`'s."""
    are_valid = is_valid(a) and is_valid(b)
    if (by_line := merge_lines(base, a, b)) is not None and (is_valid(by_line) or not are_valid):
        return MergedJson(by_line, [])
    if not are_valid or (base and not is_valid(base)):
        return None
    dropped: list[str] = []
    try:
        text = _merge_values(base.strip(), a.strip(), b.strip(), dropped if settings else None)
    except (_CollisionError, RecursionError):
        return None
    return MergedJson(a.replace(a.strip(), text), dropped) if is_valid(text) else None


def _merge_values(base: str, a: str, b: str, dropped: list[str] | None = None) -> str:
    """Merge three JSON values given as text, where "" is an absent value."""
    values = [json.dumps(json.loads(text), sort_keys=True) if text else "" for text in (base, a, b)]
    if not differ(*values):
        return b if values[1] == values[0] and (values[2] != values[0] or a == base) else a
    if not (a and b and a[0] == b[0] and a[0] in "{[" and base[:1] in ("", a[0])):
        raise _CollisionError
    old, first, second = (_split(text) for text in (base or f"{a[0]}{a[-1]}", a, b))
    versions = [list(side.members) for side in (old, first, second)]
    by_value = a[0] == "[" and not all(name.startswith("id ") for version in versions for name in version)
    order = lists.merge_sequence(*versions) if by_value else lists.in_common_order(*versions)
    if order is None:
        raise _CollisionError
    members = []
    for name in order:
        was, one, other = (side.members.get(name, _Member("", "")) for side in (old, first, second))
        try:
            value = _merge_values(was.value, one.value, other.value)
        except _CollisionError:
            if dropped is None or {one.value[:1], other.value[:1]} & {"{", "["}:
                raise
            value = one.value or other.value
            dropped += [other.key + other.value] if one.value and other.value else []
        if value:
            members.append((one.key or other.key) + value)
    layout = max(choose(old, first, second), first, second, key=lambda side: min(len(side.members), 2))
    return layout.opening + layout.separator.join(members) + layout.closing if members else f"{a[0]}{a[-1]}"


def _split(text: str) -> _Container:
    """Split a valid JSON object or array into members. Raises for array items that only position identifies."""
    decoder = json.JSONDecoder()

    def skip(pattern: re.Pattern[str], start: int) -> int:
        return match.end() if (match := pattern.match(text, start)) else start

    position = end = skip(_SPACE, 1)
    opening, separator = text[:position], f",{text[1:position]}"
    members: dict[str, _Member] = {}
    while position < len(text) - 1:
        start, name = position, None
        if members:
            separator = text[end:position]
        if text[0] == "{":
            name, position = decoder.raw_decode(text, position)
            position = skip(_COLON, position)
        value, end = decoder.raw_decode(text, position)
        if name is None and isinstance(value, dict) and "id" in value:
            name = f"id {value['id']!r}"
        elif name is None and isinstance(value, dict | str):
            name = json.dumps(value, sort_keys=True)
        if name is None or name in members:
            raise _CollisionError
        members[name] = _Member(text[start:position], text[position:end])
        position = skip(_COMMA, end)
    return _Container(opening, members, separator, text[end:])
