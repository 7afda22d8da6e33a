"""Set frontmatter keys by splicing: only the named key's lines change."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text import frontmatter, limits, names
from vaultmem.text.frontmatter import Frontmatter, Property
from vaultmem.text.yamltree import UNPRINTABLE, Node, Value

_PLAIN = lazy(r"\w[\w ./@+()'-]*(?<! )")
_DATE = lazy(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d)?)?")
# What some YAML parser would read as a number, a boolean or null.
_NOT_TEXT = lazy(r"y|n|yes|no|on|off|true|false|null|0[xob][\da-f_]+|[\d_.-]+(e[-+]?\d+)?", re.I)


def set_keys(text: str, values: Mapping[str, object]) -> str:
    """Return the text with these frontmatter keys set. A value of None removes the key."""
    before = frontmatter.parse(text)
    if before.problem and not before.body_start:
        raise _broken(before)
    for key, value in values.items():
        if not isinstance(key, str) or not key.strip() or "\n" in key:
            raise InvalidInputError(f"{key!r} is not a frontmatter key. Use a name such as status.")
        if key.casefold() in frontmatter.LIST_KEYS and isinstance(value, str):
            value = frontmatter.as_items(key, value)
        text = _set_key(text, key, value)
    after = frontmatter.parse(text)
    if before.problem and after.problem:
        raise _broken(before)
    named = {key.casefold() for key in values}
    if not after.past_limit and (after.problem or _others(before, named) != _others(after, named)):
        raise InvalidInputError(
            "This frontmatter is laid out in a way that `set` cannot change safely. Use old and new instead."
        )
    return text


def _broken(block: Frontmatter) -> InvalidInputError:
    return InvalidInputError(f"The frontmatter is broken ({block.problem}). Fix it with old and new first.")


def _others(block: Frontmatter, named: set[str]) -> list[tuple[str, Value]]:
    return [(entry.key.text, entry.node.value) for entry in block.entries if entry.name not in named]


def _set_key(text: str, key: str, value: object) -> str:
    block = frontmatter.parse(text)
    entry = block.find(key)
    if block.braces:
        return _set_in_braces(text, block.braces, entry, key, value)
    if value is None:
        return text[: entry.start] + text[entry.end :] if entry else text
    if entry:
        return text[: entry.start] + _with_value(text, entry, value) + text[entry.end :]
    first = block.entries[0] if block.entries else None
    indent = text[first.start : first.key.start] if first else ""
    line = f"{indent}{spell(key)}: {spell(value)}\n"
    return text[: block.end] + line + text[block.end :] if block.body_start else f"---\n{line}---\n{text}"


def _with_value(text: str, entry: Property, value: object) -> str:
    node = entry.node
    if isinstance(value, list | tuple) and node.kind == "list":
        return with_items(text, entry, [_spelling_in(text, node, item) for item in value])
    if node.kind == "scalar" and node.value == value and not node.style:
        return text[entry.start : entry.end]
    return with_spelling(text, entry, spell(value))


def _spelling_in(text: str, node: Node, item: object) -> str:
    """Return a list item as YAML. One that is already in the list keeps the way it was written."""
    return next((text[old.start : old.end] for old in node.children if old.value == item), spell(item))


def with_spelling(text: str, entry: Property, spelling: str) -> str:
    """The entry's lines with a one-line value in place of the old one; a comment stays."""
    colon = text.index(":", entry.key.end) + 1
    node = entry.node
    between = text[colon : node.start]
    if node.start == node.end:
        return f"{text[entry.start : colon]} {spelling}{text[colon : entry.end]}"
    if "\n" in between:
        return f"{text[entry.start : colon]} {spelling}{between.partition(chr(10))[0].rstrip()}\n"
    return text[entry.start : node.start] + spelling + (text[node.end : entry.end] or "\n")


def with_items(text: str, entry: Property, spellings: Sequence[str]) -> str:
    """The entry's lines as a list of these items, in the list's own style."""
    node = entry.node
    if node.kind != "list" or node.style or not spellings:
        return with_spelling(text, entry, f"[{', '.join(spellings)}]")
    start = text.rfind("\n", 0, node.start) + 1
    dash = text[start : node.start] + "- "
    lines: dict[str, list[str]] = {}
    position = start
    for child in node.children:
        end = text.index("\n", max(child.end - 1, child.start)) + 1
        lines.setdefault(text[child.start : child.end], []).append(text[position:end])
        position = end
    items = (lines[item].pop(0) if lines.get(item) else f"{dash}{item}\n" for item in spellings)
    return text[entry.start : start] + "".join(items)


def _set_in_braces(text: str, braces: Node, entry: Property | None, key: str, value: object) -> str:
    if value is None and entry:
        after = re.compile(r"\s*,\s*").match(text, entry.node.end)
        if after:
            return text[: entry.key.start] + text[after.end() :]
        return text[: entry.key.start].rstrip().removesuffix(",") + text[entry.node.end :]
    if value is None:
        return text
    if entry:
        return text[: entry.node.start] + spell(value, quote=True) + text[entry.node.end :]
    end = braces.children[-1].end if braces.children else braces.start + 1
    return f"{text[:end]}{', ' if braces.children else ''}{quoted(key)}: {spell(value, quote=True)}{text[end:]}"


def spell(value: object, *, quote: bool = False, depth: int = 1) -> str:
    """One line of YAML that every parser reads back as `value`."""
    if depth > limits.FRONTMATTER_DEPTH + 1:
        raise InvalidInputError(
            f"The value is nested deeper than the limit of {limits.FRONTMATTER_DEPTH} levels. Flatten it."
        )
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str):
        plain = _DATE.fullmatch(value) or (_PLAIN.fullmatch(value) and not _NOT_TEXT.fullmatch(value))
        return value if plain and not quote else quoted(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(spell(item, quote=quote, depth=depth + 1) for item in value)}]"
    if isinstance(value, Mapping):
        pairs = (
            f"{spell(str(key), quote=quote)}: {spell(item, quote=quote, depth=depth + 1)}"
            for key, item in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return json.dumps(value)
    raise InvalidInputError(f"{value!r} cannot go in frontmatter. Use text, a number, a boolean or a list.")


def quoted(value: str) -> str:
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def comparable(text: str) -> str:
    """Return a key or a value as `search --where` compares it: in any letter case, and a link as its name."""
    return names.fold(" ".join(text.split()).strip("\"'").removeprefix("[[").removesuffix("]]").lstrip("#"))


def comparable_pairs(block: Frontmatter) -> set[tuple[str, str]]:
    """Return each key with its value, or with each item of its list."""
    return {
        (comparable(entry.name), comparable(value))
        for entry in block.entries
        for value in (
            block.items(entry.name)
            if entry.node.kind == "list" or entry.name in frontmatter.LIST_KEYS
            else [block.text(entry.name)]
        )
    }


def typed_value(typed: str) -> object:
    """Parse the VALUE of `KEY=VALUE`: a list, number or boolean if it is exactly one, else text."""
    if typed.startswith("[") and typed.endswith("]") and not typed.startswith("[["):
        block = frontmatter.parse(f"---\nkey: {typed}\n---\n")
        if not block.problem and len(block.entries) == 1 and block.entries[0].node.kind == "list":
            items = block.entries[0].node.children
            return [item.value if item.style or item.children else typed_value(item.text) for item in items]
    if re.fullmatch(r"true|false|-?\d{1,15}(\.\d{1,15})?", typed) and not re.match(r"-?0\d", typed):
        value = json.loads(typed)
        return value if json.dumps(value) == typed else typed
    return typed
