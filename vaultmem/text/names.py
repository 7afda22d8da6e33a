"""Page names: comparing them, and making file names that every system accepts."""

import re
import unicodedata

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text import limits

_NAME_BYTES = 180  # leaves room under 255 for a number or a "(Conflicted copy ...)"
_UNPORTABLE = lazy(r'[\\:*?"<>|\x00-\x1f\x7f]')
_BREAKS_LINKS = lazy(r"[#^\[\]]|%%")
_RESERVED = lazy(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]|git~1)(?= *(\.|$))", re.I)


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
