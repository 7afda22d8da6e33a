"""Page names: comparing them, and making file names that every system accepts."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text import limits

_NAME_BYTES = 180  # leaves room under 255 for a number or a "(Conflicted copy ...)"
_UNPORTABLE = lazy(r'[\\:*?"<>|\x00-\x1f\x7f]')
_BREAKS_LINKS = lazy(r"[#^\[\]]|%%")
_RESERVED = lazy(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]|git~1)(?= *(\.|$))", re.I)

IN_EVERY_COPYS_NAME = "onflict"

_TAG = lazy(
    r"(?: \(Conflicted copy [^()/]*\)"  # vaultmem and Obsidian Sync
    r"| \((?:[^/()]*(?:\([^/()]*\))?['’]s )?conflicted copy[^/()]*(?:\(\d+\))?\)(?: \(\d+\))?"  # Dropbox and Nextcloud
    r"|\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?"  # Syncthing
    r")(?=(?:\.[^./]*)?$)"
)
_OWN = lazy(r" \(Conflicted copy [0-9a-f]{8}\)")
_WORDS = lazy(r"[Cc]onflicted copy|sync-conflict")


def fold(name: str) -> str:
    """Fold case and Unicode form, as a case-insensitive file system or Obsidian does to compare names."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def loose(name: str) -> str:
    """Like `fold`, but also ignore hyphens and underscores: `release-checklist` equals `Release Checklist`."""
    return " ".join(re.sub(r"[_-]", " ", fold(unicodedata.normalize("NFKC", name))).split()) or name


def has_page_suffix(name: str) -> bool:
    return name[-3:].lower() == ".md"


def is_page(path: str) -> bool:
    return has_page_suffix(path) and not is_hidden(path)


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def without_suffix(path: str) -> str:
    return path[:-3] if has_page_suffix(path) else path


def name_of(path: str) -> str:
    return without_suffix(path.rpartition("/")[2])


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def link_key(target: str) -> str:
    """Return the lookup key shared by a file's path and every link target that could resolve to it."""
    return fold(name_of(target))


def portable(name: str) -> str:
    """The nearest name that is valid on every system and can be linked to."""
    name = unicodedata.normalize("NFC", name)
    name = re.sub(r":(?= )| [|/](?= )", " -", name)
    name = re.sub(r"(?<=\w)[:|/\\]+(?=\w)", "-", name)
    name = _BREAKS_LINKS.sub(" ", _UNPORTABLE.sub(" ", name.replace("/", " ")))
    name = " ".join("".join(char for char in name if char.isprintable() or char.isspace()).split())
    name = name.encode()[:_NAME_BYTES].decode(errors="ignore").strip(". ") or "Untitled"
    return _RESERVED.sub(r"\1_", name, count=1) if _RESERVED.match(name) else name


def portability_problem(path: str) -> str:
    for part in path.split("/"):
        if match := _UNPORTABLE.search(part):
            return f"Windows does not allow {match[0]!r} in a name"
        if part.endswith((".", " ")):
            return "Windows does not allow a name to end in a dot or a space"
        if match := _RESERVED.match(part):
            return f"Windows reserves the name {match[1]!r}"
        if match := _BREAKS_LINKS.search(part):
            return f"{match[0]!r} in a name breaks links to it"
    return ""


def split_reference(reference: str) -> tuple[str, str]:
    """Split a name, a path or a `[[link]]` into page and section. Raises for a path outside the vault."""
    page, section = reference.strip(), ""
    if len(page) > limits.NAME_CHARACTERS:
        raise InvalidInputError(f"A page name is limited to {limits.NAME_CHARACTERS:,} characters. Shorten it.")
    if link := re.fullmatch(r"!?\[\[(.*?)(?:\\?\|.*)?\]\]", page, re.S):
        page, _, section = (part.strip() for part in link[1].partition("#"))
    page = page.removeprefix("./")
    if not page:
        raise InvalidInputError("The page name is empty. Give a name such as 'Job Queue'.")
    *folders, last = re.split(r"[/\\]", page)
    leaves = re.match(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]", page) or last.strip() in (".", "..", ".git")
    if leaves or any(folder.strip().startswith(".") for folder in folders):
        raise InvalidInputError(
            f"{reference!r} is outside the vault's pages. "
            "Use a name, or a path from the vault's root that passes through no dot-folder."
        )
    return page, section


# The names that sync tools give to the second version of a file.


def original_of(path: str) -> str | None:
    """The file that `path` is a conflicted copy of, if it is one."""
    return _TAG.sub("", path, count=1) if IN_EVERY_COPYS_NAME in path and _TAG.search(path) else None


def is_from_another_tool(path: str) -> bool:
    return bool(original_of(path)) and not _OWN.search(path)


def settled_name(path: str) -> str:
    """Return the name for a conflicted copy that is kept as a file of its own."""
    return _TAG.sub(lambda tag: _WORDS.sub("copy", tag[0]), path, count=1)


# Which file a link means, by Obsidian's precedence.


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
