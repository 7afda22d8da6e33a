"""The globs of a page or a trigger: the files of a project that bring it up."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vaultmem.text.frontmatter import Frontmatter

_MAX_GLOBS, _MAX_STARS = 100, 8  # more stars could make a match take minutes


def split(value: object) -> list[str]:
    """Return the globs of a list or of one text. A comma inside braces parts none."""
    texts = value if isinstance(value, list) else [value]
    found = (glob for text in texts if isinstance(text, str) for glob in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    return [*filter(None, (glob.strip().strip("\"'") for glob in found))]


def patterns_of(block: "Frontmatter") -> list[str]:
    entry = block.find("globs")
    return [pattern for glob in split(entry.node.value if entry else [])[:_MAX_GLOBS] for pattern in patterns(glob)]


@lru_cache(1024)
def patterns(given: str) -> list[str]:
    """Return regular expressions for paths from the project's root, or none if the glob is faulty.

    A glob without a slash matches in any folder.
    """
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.MATCHBASE | glob.DOTGLOB | glob.FORCEUNIX
    wanted = given.removeprefix("./").lstrip("/") + "**" * given.endswith("/")
    with suppress(Exception):  # wcmatch's errors share no public base class
        return glob.translate(wanted, flags=flags, limit=_MAX_GLOBS)[0] if given.count("*") <= _MAX_STARS else []
    return []
