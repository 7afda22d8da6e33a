"""Parse a tool's arguments as models send them: unused ones left empty, and lists or objects as JSON text."""

import json
from collections.abc import Mapping
from typing import Any, get_args, get_origin

from vaultmem.mcp.tools import Edit, Forget, Tool

_LIST_KEYS = frozenset({"tags", "aliases", "cssclasses", "sources", "trigger_phrases", "cwd_hints", "checklist"})
_BRIEF_LISTS = frozenset({"context", "assumptions"})


def parse(tool: type[Tool], given: Mapping[str, Any]) -> Tool:
    """Clean up and validate the arguments. Raises pydantic's ValidationError."""
    values = {}
    for name, value in given.items():
        if (field := tool.model_fields.get(name)) and not field.is_required():
            value = _converted(value, field.annotation)
            if _is_unused(value, field.annotation) and not _empty_has_meaning(tool, name, given):
                continue
        if value is not None:
            values[name] = value
    return tool.model_validate(values)


def _is_unused(value: object, annotation: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value in ([], {}) or (annotation is int and value == 0)


def _empty_has_meaning(tool: type[Tool], name: str, given: Mapping[str, Any]) -> bool:
    if tool is Edit and name in ("old", "new"):  # an empty `new` deletes, and `old` may be only spaces
        return bool(given.get("old"))
    return tool is Forget and name == "fact"  # without it, the whole page would go


def _converted(value: Any, annotation: object) -> Any:
    """Decode JSON text for an argument that takes a list or an object. Others are returned as they are."""
    kinds = {get_origin(kind) for kind in (annotation, *get_args(annotation))}
    if dict in kinds:
        value = _from_json(value, dict)
        if isinstance(value, dict):
            lists = _LIST_KEYS | _BRIEF_LISTS
            return {key: _from_json(item, list) if item and key in lists else item for key, item in value.items()}
    if list in kinds:
        value = _from_json(value, list)
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list):
            return [item for item in items if not _is_unused(item, str)]
    return value


def _from_json(value: Any, kind: type) -> Any:
    """Decode JSON text for a `kind` or an empty value. Anything else is returned as it is."""
    try:
        found = json.loads(value, parse_float=_number) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
    is_link = isinstance(found, list) and any(isinstance(item, list) for item in found)  # such as [[2026]]
    return found if (isinstance(found, kind) and not is_link) or found in (None, [], {}) else value


def _number(text: str) -> float | str:
    """Parse a float, but keep text that would not round-trip, such as the version 1.10."""
    return float(text) if str(float(text)) == text else text
