"""Find what a project has that can be imported. It needs no vault, and changes nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vaultmem.git import other_repository
from vaultmem.importers import files, memories, project_files
from vaultmem.settings import doc_folders
from vaultmem.settings.project import Project

_NOTES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "memory-bank", *files.HIDDEN_SOURCES)
_RECORDS = ("adr", "adrs", "decisions", "architecture/adr", "architecture/decisions", "solutions")


class Found(NamedTuple):
    path: Path
    files: int
    is_ignored: bool = False  # by git, and so private unless the user imports it by name
    is_committed: bool = False  # to the project's repository, and so known to its team


def notes(project: Project) -> Iterator[Found]:
    """Yield the files and folders to copy: the project's, and the user's own."""
    root, seen = Path(project.code_root or project.root), set()
    own = [root / name for name in _NOTES if project.key and not (root / name).is_symlink()]
    has_memory = project.key and not memories.shared_memory_note(project.root)
    for path in [
        *own,
        *([memories.auto_memory_folder(project.root)] if has_memory else []),
        *project_files.personal_files(),
    ]:
        if path not in seen and (pages := _pages(path)):
            seen.add(path)
            folder = path if path.is_dir() else path.parent
            is_ignored = path in own and len(other_repository.ignored(folder, pages, files.GIT_SECONDS)) == len(pages)
            is_committed = path in own and other_repository.tracked(folder, pages, files.GIT_SECONDS) == set(pages)
            yield Found(path, len(pages), is_ignored, is_committed)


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
