"""Rewrite a page's links so that they still mean the same files after some have moved."""

import posixpath
from collections.abc import Container, Mapping, Sequence

from vaultmem.text import names
from vaultmem.text.links import Link, spell_target
from vaultmem.text.model import Page
from vaultmem.text.names import resolve


def relink(
    page: Page, moves: Mapping[str, str], files: Mapping[str, Sequence[str]], only: Container[str] | None = None
) -> str:
    """Return the page's text with its links updated for `moves`. `only` limits that to links with these targets.

    `files` holds, by link key and as before the moves, every file that the links or new names could mean.
    """
    text = page.text
    source = moves.get(page.path, page.path)

    def afterwards(key: str) -> list[str]:
        stayed = [path for path in files.get(key, ()) if path not in moves]
        return list(dict.fromkeys(stayed + [path for path in moves.values() if names.link_key(path) == key]))

    links = [link for link in page.links if only is None or link.target in only]
    for link in sorted(links, key=lambda link: link.span, reverse=True):
        key = names.link_key(link.target)
        if (was := resolve(link.target, page.path, files.get(key, ()))) is None:
            continue
        now = moves.get(was, was)
        relative = _is_relative(link, page.path, was)
        if resolve(link.target, source, afterwards(key)) != now or (relative and not _is_relative(link, source, now)):
            target = _target(link, source, now, afterwards(names.link_key(now)), relative=relative)
            text = text[: link.span.start] + spell_target(link, target) + text[link.span.end :]
    return text


def _is_relative(link: Link, source: str, path: str) -> bool:
    """True for a link by relative path. Obsidian would still find it by name after a move, but GitHub would not."""
    joined = names.fold(posixpath.normpath(names.join(names.folder_of(source), link.target)))
    exact = names.fold(path) in (joined, f"{joined}.md")
    return exact and (not link.wiki or link.target.startswith(("./", "../")))


def _target(link: Link, source: str, path: str, rivals: Sequence[str], *, relative: bool) -> str:
    """Return the new target for `path`, in the link's old form where that still finds the file."""
    written = path if names.has_page_suffix(link.target) else names.without_suffix(path)
    forms = [written, f"/{written}"]
    if relative:
        near = posixpath.relpath(f"/{written}", f"/{names.folder_of(source)}")
        forms[:0] = [f"./{near}"] if link.target.startswith(".") and not near.startswith("../") else [near, f"./{near}"]
    elif link.target.startswith("/"):
        forms.reverse()
    elif "/" not in link.target and len(rivals) == 1:
        forms.insert(0, written.rpartition("/")[2])
    return next((form for form in forms if resolve(form, source, rivals) == path), path)
