"""A page's `globs`: the files of a project that bring it up."""

import re
from contextlib import suppress

from vaultmem.text.frontmatter import Frontmatter

_MAX_GLOBS, _MAX_STARS = 100, 8  # more stars could make a match take minutes


def split(value: object) -> list[str]:
    """Return the globs of a list or of one text. A comma inside braces parts none."""
    texts = value if isinstance(value, list) else [value]
    found = (glob for text in texts if isinstance(text, str) for glob in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    return [*filter(None, (glob.strip().strip("\"'") for glob in found))]


def patterns_of(block: Frontmatter) -> list[str]:
    """Return regular expressions for paths from the project's root. A glob without a slash matches in any folder."""
    if not (entry := block.find("globs")):
        return []
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.MATCHBASE | glob.DOTGLOB | glob.FORCEUNIX
    patterns: list[str] = []
    for one in split(entry.node.value)[:_MAX_GLOBS]:
        wanted = one.removeprefix("./").lstrip("/") + "**" * one.endswith("/")
        with suppress(Exception):  # wcmatch's errors share no public base class
            patterns += glob.translate(wanted, flags=flags, limit=_MAX_GLOBS)[0] if one.count("*") <= _MAX_STARS else []
    return patterns
