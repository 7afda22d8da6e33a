"""Merge frontmatter by key. Each key keeps the spelling and the comments that a side gave it."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from vaultmem.merge import lists
from vaultmem.merge.lines import merge_code, merge_lines
from vaultmem.merge.outcome import Collision, Merged, choose, collide, differ
from vaultmem.text import frontmatter, properties
from vaultmem.text.encoding import split_lines
from vaultmem.text.frontmatter import Property
from vaultmem.text.yamltree import Node, Value

# Lists that are merged as sets, as is any list of links.
_SET_KEYS = frontmatter.LIST_KEYS | {
    *("sources", "participants", "trigger_phrases", "cwd_hints"),
    *("related", "links", "people", "attendees", "categories", "topics", "keywords"),
}
_POSITIONAL = re.compile(r"[-+]?[\d.,:]+[%a-z]{0,3}|true|false|", re.I)  # means something only by its place
_Name = tuple[str, int]

_KEY = re.compile(
    r"(date|time|last|file|note)*(updated?|modified|modification|mod|edited|edit|changed|mtime)(at|on|date|time)*"
    r"|最[后後終]?(修改|更新|编辑)(时间|時間|日期|日時?)?|(修改|更新|编辑)(时间|時間|日期|日時?)"
)
# A Unix time in seconds or milliseconds, or 202612260749.
_SORTABLE = re.compile(r"1[0-9]{9}([0-9]{3})?|20[0-9]{2}(0[1-9]|1[0-2])[0-9]{2}([0-9]{4}|[0-9]{6})?")
# 10-45 or 10.45.00 after a date, which dateutil would take for an hour and a time zone.
_FILE_NAME_TIME = re.compile(r"(?<=\d)[T _](\d\d?)[-.](\d\d)(?:[-.](\d\d))?(?=Z?$| ?[AaPp][Mm]$)")


@dataclass(frozen=True)
class _Field:
    """A key with its lines, or a comment or blank line between keys."""

    lines: str
    page: str = ""
    entry: Property | None = None

    @property
    def value(self) -> Value:
        return self.entry.node.value if self.entry else None


class _Item(NamedTuple):
    identity: str
    spelling: str
    is_scalar: bool


def merge_keys(base: str, a: str, b: str) -> Merged:
    """Merge frontmatter. The arguments and the result are YAML without its fences."""
    if not differ(base, a, b):
        return Merged(choose(base, a, b))
    if (by_line := merge_lines(base, a, b)) is not None and _is_valid(by_line):
        return Merged(by_line)
    old, first, second = _fields(base), _fields(a), _fields(b)
    by_key = None if old is None or first is None or second is None else _by_key(old, first, second)
    merged = by_key or merge_code(base, a, b)
    if _is_valid(merged.text) or not (_is_valid(a) or _is_valid(b)):
        return merged
    standing, other = (a, b) if _is_valid(a) else (b, a)
    return _collide(standing, other)


def _fenced(source: str) -> str:
    return f"---\n{source}---\n"


def _is_valid(source: str) -> bool:
    block = frontmatter.parse(_fenced(source))
    return bool(block.body_start) and not block.problem


def _fields(source: str) -> dict[_Name, _Field] | None:
    """Split frontmatter into fields, or None if keys cannot be told apart by line: broken YAML, or JSON."""
    page = _fenced(source)
    block = frontmatter.parse(page)
    if block.problem or block.braces or not block.body_start:
        return None
    fields: dict[_Name, _Field] = {}
    seen: Counter[str] = Counter()

    def add(name: str, field: _Field) -> None:
        seen[name] += 1
        fields[name, seen[name]] = field

    position = block.start
    for entry in [*block.entries, None]:
        for line in split_lines(page[position : entry.start if entry else block.end]):
            add(line, _Field(line))
        if entry:
            add(entry.name, _Field(page[entry.start : entry.end], page, entry))
            position = entry.end
    return fields


def _by_key(base: dict[_Name, _Field], a: dict[_Name, _Field], b: dict[_Name, _Field]) -> Merged:
    text = ""
    collisions: list[Collision] = []
    for name in lists.in_common_order(base, a, b):
        merged = _merge_field(name[0], base.get(name), a.get(name), b.get(name))
        text += merged.text
        collisions += merged.collisions
    return Merged(text, collisions)


def _merge_field(name: str, base: _Field | None, a: _Field | None, b: _Field | None) -> Merged:
    old, first, second = (field.lines if field else "" for field in (base, a, b))
    if not differ(old, first, second):
        return Merged(choose(old, first, second))
    if a is None or b is None:
        survivor = a or b
        is_respelt = base and survivor and (survivor.value, _comments(survivor)) == (base.value, _comments(base))
        return Merged("") if is_respelt else _collide(first, second)
    if base and not differ(base.value, a.value, b.value):
        return _keeping_comment(base, *((b, a) if a.value == base.value else (a, b)))
    if is_timestamp_key(name) and (later := _first_is_later(_scalar_text(a), _scalar_text(b))) is not None:
        return _keeping_comment(base, *((a, b) if later else (b, a)))
    if a.value == b.value:
        return _keeping_comment(base, a, b)
    if _is_list(name, a) and _is_list(name, b) and (by_item := _merge_lists(name, base, a, b)):
        return by_item
    if isinstance(a.value, dict | list) and isinstance(b.value, dict | list):
        by_line = merge_code(old, first, second)
        if not by_line.collisions and _is_valid(by_line.text):
            result = frontmatter.parse(_fenced(by_line.text)).entries[0].node.value
            written = _scalar_lists([a.value, b.value, {}])
            if all(found in written for found in _scalar_lists(result)):
                return by_line
    return _collide(first, second)


def _scalar_text(field: _Field) -> str:
    """The value if it is a single text, also in the brackets of an unquoted link."""
    scalars = field.entry.node.scalars() if field.entry else []
    return scalars[0].text if len(scalars) == 1 else ""


def _scalar_lists(value: Value) -> list[Value]:
    """Every list of plain values, at any depth."""
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [found for item in inner for found in _scalar_lists(item)]


def _keeping_comment(base: _Field | None, winner: _Field, *losers: _Field) -> Merged:
    """Return the winner's lines, with any comment that a loser added above them."""
    known = _comments(winner) + _comments(base)
    new = dict.fromkeys(comment for loser in losers for comment in _comments(loser) if comment not in known)
    return Merged("".join(f"{comment}\n" for comment in new) + winner.lines)


def _comments(field: _Field | None) -> list[str]:
    if field is None or field.entry is None:
        return []
    entry = field.entry
    position, rest = entry.key.end, ""
    for scalar in entry.node.scalars():
        rest += field.page[position : scalar.start] + "\n"
        position = max(position, scalar.end)
    rest += field.page[position : entry.end]
    return [line[line.index("#") :] for line in rest.split("\n") if "#" in line]


def _is_list(name: str, field: _Field) -> bool:
    return isinstance(field.value, list) or (name in frontmatter.LIST_KEYS and not isinstance(field.value, dict))


def _items(name: str, field: _Field | None) -> list[_Item]:
    if field is None or field.entry is None:
        return []
    node = field.entry.node
    if node.kind != "list":
        texts = frontmatter.as_items(name, node.value) if name in frontmatter.LIST_KEYS else [node.text]
        return [_Item(repr(text), properties.spell(text), True) for text in texts if text]

    def spelling(child: Node) -> str:
        fits_anywhere = child.kind != "scalar" or child.style in ("'", '"') or not set(child.text) & set(",[]{}\n")
        return field.page[child.start : child.end] if fits_anywhere else properties.spell(child.value)

    children = (child for child in node.children if child.value is not None)
    return [_Item(repr(child.value), spelling(child), child.kind == "scalar") for child in children]


def _merge_lists(name: str, base: _Field | None, a: _Field, b: _Field) -> Merged | None:
    versions = [_items(name, field) for field in (base, a, b)]
    identities = [[item.identity for item in version] for version in versions]
    items = [item for version in versions for item in version]
    named_set = name in _SET_KEYS and all(item.is_scalar for item in items)
    is_set = named_set or all("[[" in item.spelling and "{" not in item.identity for item in items)
    values = [value for field in (base, a, b) if field and isinstance(field.value, list) for value in field.value]
    if not is_set and any(not isinstance(value, dict) and _is_positional(value) for value in values):
        return None
    merged = (lists.merge_set if is_set else lists.merge_sequence)(*identities)
    if merged is None or a.entry is None:
        return None
    spellings = {item.identity: item.spelling for item in versions[2] + versions[1]}
    lines = properties.with_items(a.page, a.entry, [spellings[identity] for identity in merged])
    page = _fenced(lines)
    entries = frontmatter.parse(page).entries
    result = _Field(lines, page, entries[0]) if entries and _is_valid(lines) else None
    if result is None or [item.identity for item in _items(name, result)] != merged:
        return None  # an item that one side wrote does not fit the other side's layout
    return _keeping_comment(base, result, a, b)


def _is_positional(value: Value) -> bool:
    """Whether it is a number, a boolean, a blank or a row of a matrix."""
    return isinstance(value, list) or bool(_POSITIONAL.fullmatch(str(value or "")))


def _collide(a: str, b: str) -> Merged:
    merged = collide(a.removesuffix("\n"), b.removesuffix("\n"), code=True)
    return Merged(f"{merged.text}\n", merged.collisions)


# Compare the last-modified timestamps that editor plugins keep in frontmatter. A merge keeps the later one.


def is_timestamp_key(name: str) -> bool:
    """Whether the key is one such as `updated`, `date modified`, `last_modified_at` or `lastmod`."""
    return bool(_KEY.fullmatch(re.sub(r"[\s_.-]", "", name.casefold())))


def _first_is_later(one: str, other: str) -> bool | None:
    """Whether `one` is no earlier than `other`. None if either is no date, or if day and month cannot be told apart."""
    if _SORTABLE.fullmatch(one) and _SORTABLE.fullmatch(other) and len(one) == len(other):
        return one >= other
    readings = [(_parse_time(one, day_first), _parse_time(other, day_first)) for day_first in _orders(one, other)]
    answers = {first >= second for first, second in readings if first and second}
    return answers.pop() if len(answers) == 1 else None


def _orders(*texts: str) -> list[bool]:
    """Return the possible values of `dayfirst`, given that one plugin wrote all these dates."""
    dates = [match for text in texts if (match := re.match(r"\[*(\d\d?)([./-])(\d\d?)\b", text))]
    if any(date[2] == "." or int(date[1]) > 12 for date in dates):
        return [True]
    return [False] if any(int(date[3]) > 12 for date in dates) else [False, True]


def _parse_time(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser  # slow to import, and seldom needed

    text = re.sub(r"(\d+)年 ?(\d+)月 ?(\d+)日", r"\1-\2-\3", text.strip("[]"))
    text = _FILE_NAME_TIME.sub(lambda time: f" {time[1]}:{time[2]}:{time[3] or '00'}", text)
    if not re.search(r"\d{4}", text) or text.isdigit():
        return None
    try:
        moment = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first and not text[:4].isdigit())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
