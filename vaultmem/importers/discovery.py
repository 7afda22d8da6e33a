"""Find what a project has that can be imported. It needs no vault, and changes nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vaultmem.git import other_repository
from vaultmem.importers import files
from vaultmem.index import instruction_files
from vaultmem.settings import doc_folders
from vaultmem.settings.project import Project

_NOTES = ("memory-bank", ".serena/memories")
_RECORDS = ("adr", "adrs", "decisions", "architecture/adr", "architecture/decisions", "solutions")


class Found(NamedTuple):
    path: Path
    files: int
    is_ignored: bool = False  # by git, and so private unless the user imports it by name
    is_committed: bool = False  # to the project's repository, and so known to its team


def notes(project: Project) -> Iterator[Found]:
    """Yield the project's folders of other tools' notes, which are copied."""
    for name in _NOTES if project.key else ():
        if not (path := Path(project.code_root or project.root, name)).is_symlink() and (pages := _pages(path)):
            is_ignored = len(other_repository.ignored(path, pages, files.GIT_SECONDS)) == len(pages)
            yield Found(
                path, len(pages), is_ignored, other_repository.tracked(path, pages, files.GIT_SECONDS) == set(pages)
            )


def instructions(project: Project) -> tuple[list[str], list[str]]:
    """Return the instruction files that can be read in place, and those that git ignores."""
    if not (root := project.code_root):
        return [], []
    found = [*instruction_files.find(root), *["CLAUDE.local.md"] * Path(root, "CLAUDE.local.md").is_file()]
    private = {"CLAUDE.local.md", *other_repository.ignored(Path(root), found, files.GIT_SECONDS)}
    return [path for path in found if path not in private], [path for path in found if path in private]


def records(project: Project) -> Iterator[Found]:
    """Yield the folders of decisions and lessons that are not among the project's `docs` yet, by relative path."""
    folders = [*(f"{top}/{name}" for top in ("docs", "doc") for name in _RECORDS), "adr", "decisions"]
    for folder in folders if project.code_root else ():
        is_known = any(f"{folder}/".startswith(f"{one.rstrip('/')}/") for one in project.docs)
        is_inside = doc_folders.inside(project.code_root, folder) == folder
        if is_inside and not is_known and (pages := _pages(Path(project.code_root, folder))):
            yield Found(Path(folder), len(pages))


def _pages(path: Path) -> list[str]:
    found = files.below(path) if path.is_dir() else [path.name] * path.is_file()
    return [name for name in found if files.is_text(name, is_alone=False)]
