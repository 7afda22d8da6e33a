"""Which file a link means, by Obsidian's precedence."""

import posixpath
from collections.abc import Sequence

from vaultmem.text.names import fold, folder_of, join


def resolve(target: str, source: str, candidates: Sequence[str]) -> str | None:
    """Return the file that a link in `source` points to. `candidates` are the files with the target's `link_key`."""
    wanted = fold(target)
    spellings = [wanted, f"{wanted}.md"] if "." in wanted.rpartition("/")[2] else [f"{wanted}.md"]
    # Reversed, so that among names that differ only in case the first in order wins.
    paths = {fold(path): path for path in sorted(candidates, reverse=True)}
    folder = fold(folder_of(source))
    for spelling in spellings:
        if found := _resolve_file(spelling, folder, paths):
            return found
    return None


def _resolve_file(wanted: str, folder: str, paths: dict[str, str]) -> str | None:
    if wanted.startswith(("./", "../")):
        return paths.get(posixpath.normpath(join(folder, wanted)))
    if wanted.startswith("/"):
        return paths.get(wanted[1:])
    if wanted in paths:
        return paths[wanted]
    matches = [path for path in paths if path.endswith(f"/{wanted}")]
    best = min(matches, key=lambda path: (not path.startswith(f"{folder}/"), len(path), path), default=None)
    return paths[best] if best else None
