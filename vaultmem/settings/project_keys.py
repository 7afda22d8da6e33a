"""Project keys: their normal form, and renames."""

import re
from collections.abc import Mapping
from functools import lru_cache

from vaultmem.base.regex import lazy

_ADDRESS = lazy(r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d*)?/|(?:[^/]*@)?(?P<ssh>[^/:\\]{2,}):(?!//))(.+)", re.I)


def current_key(key: str, renames: Mapping[str, str]) -> str:
    """Return a project's key after the renames in the vault's config."""
    if not key or key.startswith("[["):  # in Obsidian, `project:` is often a link to a page
        return ""
    key = normal(key)
    for _ in renames:
        key = normal(renames.get(key, key))
    return key


def all_keys(key: str, renames: Mapping[str, str]) -> list[str]:
    """Return a project's current key, then its earlier ones."""
    key = current_key(key, renames)
    return [key, *(normal(old) for old in renames if current_key(old, renames) == key)] if key else []


@lru_cache(256)
def normal(key: str) -> str:
    return from_url(key.strip()) or re.sub(r"[\s\[\]`\x00-\x1f]+", "-", key.lower()).strip("-")


def from_url(url: str) -> str:
    """Return `host/owner/repo`, the same for SSH and HTTPS, without any login."""
    match = _ADDRESS.fullmatch(url)
    path = re.split(r"[?#]", match[3])[0].strip("/ ").removesuffix(".git") if match else ""
    return re.sub(r"[\s\[\]`]+", "-", f"{match['host'] or match['ssh']}/{path}".lower()) if match and path else ""


def page_name(key: str) -> str:
    """Return the entity for a fact of this project that names none."""
    return key.rpartition("/")[2] or "General"
