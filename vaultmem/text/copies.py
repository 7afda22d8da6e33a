"""The names that sync tools give to the second version of a file."""

from vaultmem.base.regex import lazy

IN_EVERY_NAME = "onflict"

_TAG = lazy(
    r"(?: \(Conflicted copy [^()/]*\)"  # vaultmem and Obsidian Sync
    r"| \((?:[^/()]*(?:\([^/()]*\))?['’]s )?conflicted copy[^/()]*(?:\(\d+\))?\)(?: \(\d+\))?"  # Dropbox and Nextcloud
    r"|\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?"  # Syncthing
    r")(?=(?:\.[^./]*)?$)"
)
_OWN = lazy(r" \(Conflicted copy [0-9a-f]{8}\)")
_WORDS = lazy(r"[Cc]onflicted copy|sync-conflict")


def original_of(path: str) -> str | None:
    """The file that `path` is a conflicted copy of, if it is one."""
    return _TAG.sub("", path, count=1) if IN_EVERY_NAME in path and _TAG.search(path) else None


def is_from_another_tool(path: str) -> bool:
    return bool(original_of(path)) and not _OWN.search(path)


def settled_name(path: str) -> str:
    """Return the name for a conflicted copy that is kept as a file of its own."""
    return _TAG.sub(lambda tag: _WORDS.sub("copy", tag[0]), path, count=1)
