"""A project's instruction files, such as CLAUDE.md: where they are, what they include, and who loads each."""

import os
import posixpath
import re
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vaultmem.base import agents, appdata
from vaultmem.git.program import READ_ONLY, git_output, has_git
from vaultmem.settings import doc_folders
from vaultmem.text import globs, limits
from vaultmem.text.encoding import text_of
from vaultmem.text.model import Page

_EDITORS = (agents.COPILOT, agents.CURSOR, agents.VSCODE)
# The clients that load a project's file by themselves.
LOADED_BY = {
    "claude.md": (agents.CLAUDE, *_EDITORS),
    "claude.local.md": (agents.CLAUDE,),
    "agents.md": (agents.CODEX, agents.OPENCODE, agents.PI, *_EDITORS),
    "agents.override.md": (agents.CODEX,),
    "gemini.md": (agents.GEMINI, agents.COPILOT),
    "copilot-instructions.md": (agents.COPILOT, agents.VSCODE),
    ".cursorrules": (agents.CURSOR,),
    ".windsurfrules": (),
    ".clinerules": (),
}
NAMES_WITHOUT_SUFFIX = [name for name in LOADED_BY if name.startswith(".")]
_IN_ANY_FOLDER = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
PLACES = (
    *(*_IN_ANY_FOLDER, ".claude/CLAUDE.md", ".github/copilot-instructions.md", *NAMES_WITHOUT_SUFFIX),
    *(".claude/rules", ".cursor/rules", ".github/instructions"),
)
_EXPANDS_INCLUDES = {agents.CLAUDE, agents.GEMINI}
_INCLUDE = re.compile(r"(?<!\S)@((?:[\w.~/-]|\\ )+\.(?:mdc?|markdown|txt)|(?:[\w.~-]+/)*[\w-]+)(?!\.?[\w/-])")
_MAX_FILES, _GIT_SECONDS, _LISTING_SECONDS = 500, 2.0, 30


def find(root: str) -> dict[str, list[str]]:
    """Return each file by its path from the root, with the clients that load it."""
    listed = doc_folders.entries(root, PLACES)
    paths = [path for path in (*PLACES, *listed) if path.endswith((".md", ".mdc")) or path in NAMES_WITHOUT_SUFFIX]
    found: dict[str, list[str]] = {}
    for path in dict.fromkeys([*paths, *_nested(root)]):
        if os.path.isfile(os.path.join(root, path)) and (real := doc_folders.inside(root, path)):  # it may be a symlink
            found[real] = sorted({*found.get(real, ()), *clients_that_load(Path(root, path))})
    for path in (waiting := [*found]):
        real_paths = (doc_folders.inside(root, one) for one in includes(root, path) if len(found) < _MAX_FILES)
        for included in (one for one in real_paths if one and os.path.isfile(os.path.join(root, one))):
            waiting += [included] * (included not in found)
            found[included] = sorted({*found.get(included, ()), *_EXPANDS_INCLUDES.intersection(found[path])})
    return found


def includes(root: str, path: str) -> list[str]:
    """Return the texts that a file includes with @. One that is outside the project keeps its `..`, `/` or `~`."""
    named = (one.replace("\\ ", " ") for one in _named_in(*_version(Path(root, path))))
    return [one if one[0] == "~" else posixpath.normpath(posixpath.join(posixpath.dirname(path), one)) for one in named]


def globs_of(path: str, data: bytes) -> list[str]:
    """Return the files that an instruction file is for: those that it names, or those below its folder."""
    if not (path.startswith(PLACES) or path.endswith(_IN_ANY_FOLDER)):
        return []
    block = (page := Page(path, text_of(data))).frontmatter
    for key in ("globs", "paths", "applyTo"):
        if entry := block.find(key):
            return globs.split(entry.node.value)
    if line := re.search(r"(?m)^globs:[ \t]*(.*\S)", page.text[block.start : block.end]):  # Cursor's is often no YAML
        return globs.split(line[1].strip("[]"))
    folder, name = posixpath.split(path)
    return [f"{folder}/**"] if name in _IN_ANY_FOLDER and folder not in ("", ".claude") else []


def is_rule_of(file: Path, client_folder: str) -> bool:
    return f"/{client_folder}/rules/" in file.as_posix()


def clients_that_load(file: Path) -> list[str]:
    if is_rule_of(file, ".claude") or is_rule_of(file, ".cursor"):
        return [agents.CLAUDE if is_rule_of(file, ".claude") else agents.CURSOR]
    is_copilots = file.name.endswith(".instructions.md")
    clients = [*LOADED_BY.get("copilot-instructions.md" if is_copilots else file.name.lower(), ())]
    if file.name == "CLAUDE.md" and not file.with_name("AGENTS.md").exists():
        clients += [agents.OPENCODE, agents.PI]
    if file.name == "AGENTS.md" and not file.with_name("CLAUDE.md").exists():
        clients += [agents.CLAUDE]
    for name in _IN_ANY_FOLDER:
        if name != file.name and (other := file.with_name(name)).is_file():
            is_included = file.name in map(posixpath.normpath, _named_in(*_version(other)))
            own = LOADED_BY[name.lower()]
            clients += own if other.samefile(file) else _EXPANDS_INCLUDES.intersection(own) if is_included else ()
    return [*dict.fromkeys(clients)]


def left_out(root: str) -> list[str]:
    """Return those that are outside the project: included from there, or behind a symlink."""
    named = [*PLACES, *doc_folders.entries(root, PLACES), *(one for path in find(root) for one in includes(root, path))]
    there = (one for one in named if os.path.isfile(os.path.join(root, os.path.expanduser(one))))
    return sorted({one for one in there if doc_folders.inside(root, one) is None})


def _version(file: Path) -> tuple[Path, str]:
    with suppress(OSError):
        return file, doc_folders.signature(file.stat())
    return file, ""


@lru_cache(_MAX_FILES)
def _named_in(file: Path, _signature: str) -> list[str]:
    with suppress(OSError), file.open("rb") as stream:
        text = text_of(stream.read(limits.PAGE_BYTES))
        return _INCLUDE.findall(Page("", text).prose) if "@" in text else []
    return []


def _nested(root: str) -> list[str]:
    """List those in subfolders. That takes git a while, so the list is kept briefly, until its index changes."""
    cache, signature = os.path.join(doc_folders.cache_folder(root), "nested"), _version(Path(root, ".git", "index"))[1]
    key = f"{time.time() // _LISTING_SECONDS} {signature}"
    known, *paths = appdata.load(cache).split("\n")
    if known != key and has_git():
        wanted = (f":(glob)**/{name}" for name in _IN_ANY_FOLDER)
        words = (*READ_ONLY, "ls-files", "--cached", "--others", "--exclude-standard", "-z", "--", *wanted)
        if (listed := git_output(Path(root), *words, timeout=_GIT_SECONDS)) is not None:
            paths = [path for path in listed.decode(errors="replace").split("\0") if path and path.isprintable()]
        with suppress(OSError):
            if os.path.isdir(doc_folders.cache_folder(root)):  # else the project's docs are not in use
                appdata.save(cache, "\n".join([key, *paths[:_MAX_FILES]]))
    return paths[:_MAX_FILES]
