"""Which files below a path an import looks at, and which of them it must never commit."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from vaultmem.base import client_folders, disk
from vaultmem.git import other_repository
from vaultmem.importers import memories
from vaultmem.importers.format import SkippedError
from vaultmem.index.instruction_files import NAMES_WITHOUT_SUFFIX
from vaultmem.text import limits

GIT_SECONDS = 30.0
TRANSCRIPT = "a transcript is never committed. `vaultmem import --sessions` proposes lessons from one"
# Where a project keeps notes for agents. Other hidden files are left out.
HIDDEN_SOURCES = (
    *(".cursor/rules", ".claude/rules", ".claude/CLAUDE.md", ".serena/memories"),
    *(".github/copilot-instructions.md", ".github/instructions", *NAMES_WITHOUT_SUFFIX),
)

_ATTACHMENT_BYTES = 20 * 1024 * 1024
_MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")
_WIKI_BOOKKEEPING = re.compile(r"(wiki/)?(index|log)\.md", re.I)
_SESSION_FILE = re.compile(
    r"\.jsonl\.\w+$|\.(?:sqlite3?|db|vscdb)(?:-wal|-shm)?$|(?:^|/)(?:tool-results|\.specstory)/|\.aider\.|ui_messages\.json$"
)
_SESSION_KEYS = re.compile(
    rb'"(?:sessionId|session_id|parentUuid|leafUuid)"\s*:|"(?:role|type)"\s*:\s*"(?:user|assistant|session_meta|event_msg)"'
)


def is_text(name: str, *, is_alone: bool) -> bool:
    """Whether the file becomes a page. A text file does if it was named by itself."""
    is_rule = name.rpartition("/")[2] in NAMES_WITHOUT_SUFFIX
    return is_rule or name.lower().endswith((*_MARKDOWN, *([".txt", ".org", ".rst"] if is_alone else [])))


def below(root: Path) -> list[str]:
    """List the files, and the symlinks so that the report names them."""
    found = [*_walk(root, root)]
    for name in HIDDEN_SOURCES:
        found += _walk(root, root / name) if (root / name).is_dir() else [name] * (root / name).is_file()
    is_graph = memories.logseq_graph(root) == root
    return [name for name in found if not (is_graph and name.startswith("logseq/"))]  # its settings and backups


def ignored_by_git(root: Path, found: list[str]) -> set[str]:
    """Return those that their repository keeps private. A folder that is ignored whole was named on purpose."""
    ignored = other_repository.ignored(root, found, GIT_SECONDS)
    return ignored if len(ignored) < len(found) else set()


def _walk(root: Path, top: Path) -> Iterator[str]:
    source = disk.Folder(root)
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from (source.relative(os.path.join(parent, name)) for name in sorted(files + links) if name[0] != ".")


def read(root: Path, name: str, *, is_page: bool, is_alone: bool) -> bytes:
    source = disk.Folder(root)
    info = source.stat_file(name)
    if info is None or disk.printable(name) != name:
        raise SkippedError("its name is not UTF-8" if info else "a symlink is not followed")
    with disk.translate_os_errors(), open(source.native(name), "rb") as file:
        start = file.read(1 << 16)
        if _is_transcript(root / name, start, is_page=is_page):
            raise SkippedError(TRANSCRIPT)
        if _WIKI_BOOKKEEPING.fullmatch(name) and not is_alone:
            raise SkippedError("the vault derives its index and its log from git")
        if info.st_size > (limits.PAGE_BYTES if is_page else _ATTACHMENT_BYTES):
            raise SkippedError(limits.PAGE_TOO_LARGE if is_page else "larger than 20 MiB; copy it in by hand")
        return start + file.read()


def _is_transcript(file: Path, start: bytes, *, is_page: bool) -> bool:
    """Go by content, since it may have any name; and by place, since it may be compressed or a tool's output."""
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n\t")
    is_json = re.match(rb'\[?\s*\{\s*"', start) and not (is_page and re.match(rb"\{\s*?\n", start))
    if _SESSION_FILE.search(file.as_posix()) or ((is_json or file.suffix == ".jsonl") and _SESSION_KEYS.search(start)):
        return True
    clients = (client_folders.claude(), client_folders.codex(), client_folders.gemini())
    return not is_page and any(file.is_relative_to(os.path.realpath(folder)) for folder in clients)
