"""Edit a JSON file while preserving the formatting of every unchanged part."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_STRING = r'"(?:\\.|[^"\\])*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[]}}])")


class _Member(NamedTuple):
    key: str | None  # None in a list
    start: int
    value_start: int
    end: int
    value: Any


def without_comments(text: str) -> str:
    """Blank out the comments, and any comma before a closing bracket. Positions stay the same."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)
    return text


def rewritten(text: str, wanted: Any) -> str:
    """Return `text` edited to hold `wanted`. `text` has LF line ends, and is blank or JSON, which may have comments."""
    plain = without_comments(text)
    if not plain.strip():
        return (f"{text}\n" if text.strip() else "") + json.dumps(wanted, indent=2, ensure_ascii=False) + "\n"
    indented = re.search(r"\n([ \t]+)\S", plain)
    start = _skip(plain, 0)
    old, end = _DECODER.raw_decode(plain, start)
    step = indented[1] if indented else None if old else "  "
    edited = text[:start] + _changed(text, plain, _Member(None, start, start, end, old), wanted, step, 0) + text[end:]
    lost = _comments(text) - _comments(edited)  # with a member that went, or in a bracket that was empty
    return "\n".join([edited.removesuffix("\n"), *lost.elements(), ""]) if lost else edited


def _comments(text: str) -> Counter[str]:
    return Counter(filter(None, _COMMENT.findall(text)))


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _members(text: str, start: int) -> list[_Member]:
    members, position = [], _skip(text, start + 1)
    while text[position] not in "]}":
        key, value_start = None, position
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, position)
            value_start = _skip(text, _skip(text, end) + 1)
        value, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, position, value_start, end, value))
        position = _skip(text, end)
        position = _skip(text, position + 1) if text[position] == "," else position
    return members


def _serialised(value: Any, step: str | None, depth: int) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + (step or "") * depth)


def _changed(text: str, plain: str, old: _Member, wanted: Any, step: str | None, depth: int) -> str:
    if json.dumps(old.value) == json.dumps(wanted):
        return text[old.value_start : old.end]
    if not (old.value and wanted and type(old.value) is type(wanted) and isinstance(wanted, dict | list)):
        return _serialised(wanted, step, depth)
    members = _members(plain, old.value_start)
    opening, closing = text[old.value_start : members[0].start], text[members[-1].end : old.end]
    step = step if "\n" in opening else None
    usual_gap = text[members[0].end : members[1].start] if members[1:] else "," + (opening[1:] or " ")
    if _comments(usual_gap):
        usual_gap = "," + (opening[opening.rindex("\n") :] if "\n" in opening and not opening.endswith("/") else " ")
    parts = []
    for member, key, value in _paired(members, wanted):
        place = members.index(member) if member else 0
        parts.append(text[members[place - 1].end : members[place].start] if place else usual_gap)
        if member:
            parts.append(
                text[member.start : member.value_start] + _changed(text, plain, member, value, step, depth + 1)
            )
        else:
            parts.append(
                ("" if key is None else f"{_serialised(key, None, 0)}: ") + _serialised(value, step, depth + 1)
            )
    return opening + "".join(parts[1:]) + closing


def _paired(members: list[_Member], wanted: Any) -> list[tuple[_Member | None, str | None, Any]]:
    """Each wanted item, with the member that it comes from."""
    if isinstance(wanted, dict):
        last = {member.key: member for member in members}  # of two equal keys the last one counts
        kept = [
            (old, old.key, wanted[old.key] if old is last[old.key] else old.value)
            for old in members
            if old.key in wanted
        ]
        return [*kept, *((None, key, value) for key, value in wanted.items() if key not in last)]
    if len(members) == len(wanted):
        return [(member, None, value) for member, value in zip(members, wanted, strict=True)]
    unused, pairs = list(members), []
    for value in wanted:
        if found := next((member for member in unused if member.value == value), None):
            unused.remove(found)
        pairs.append((found, None, value))
    return list(pairs)
