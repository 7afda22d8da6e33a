"""Logseq's way of naming a page: `key:: value` lines at its top, and `___` for a slash in its file's name."""

import re
from urllib.parse import unquote

from vaultmem.base.regex import lazy

_PROPERTIES = lazy(r"\s*(?:- )?(?:[ \t]*[\w-]+:: .*(?:\n|\Z))+")


def properties(text: str) -> dict[str, str]:
    block = _PROPERTIES.match(text) if "::" in text[:200] else None
    pairs = re.findall(r"([\w-]+):: (.*)", block[0]) if block else []
    return {key.casefold(): value.strip() for key, value in pairs}


def items(value: str) -> list[str]:
    """Split a property such as `a, [[b, c]] #d` into its names."""
    found = re.findall(r"\[\[(.+?)\]\]|#([^\s,\[]+)|([^\s,#\[][^,\[]*)", value)
    return ["".join(groups).strip() for groups in found]


def title_in_name(name: str) -> str:
    """Return the title of a page in a namespace, or "" for any other name."""
    is_nested = re.search(r"[^\W_]___[^\W_]|\w%2F\w", name)
    return unquote(name.replace("___", "/")) if is_nested else ""
