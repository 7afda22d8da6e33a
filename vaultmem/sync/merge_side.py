"""One side of a tree merge: what became of each of the base's files, and what was added."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from vaultmem.base import disk
from vaultmem.git import tree_rules
from vaultmem.git.attributes import Attributes
from vaultmem.git.ignoring import Ignore
from vaultmem.git.renames import find_renames, follow_renames, renames_by_id
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, Entry
from vaultmem.sync.rename_check import RenameCheck


class File(NamedTuple):
    path: str
    entry: Entry


class Side:
    def __init__(self, repository: Repository, base: str | None, trees: Sequence[str]) -> None:
        """`trees` are this side's successive trees after `base`."""
        self._repository = repository
        self._trees = [base, *trees]
        self.tree = trees[-1]
        self.changes = repository.trees.diff(base, self.tree)
        self.renames: dict[str, str] = {}
        self._destinations: set[str] = set()

    @cached_property
    def files(self) -> dict[str, Entry]:
        return self._repository.trees.files(self.tree)

    @cached_property
    def names(self) -> set[str]:
        return {name for path in self.files for name in (*disk.parents(path), path)}

    def filtered(self, paths: Collection[str]) -> set[str]:
        """Return the paths that git passes through a filter, by this side's rules."""
        with tree_rules.rules_of(self._repository, self.tree, paths) as rules:
            return set(Attributes(rules).filters(paths))

    def filtered_or_ignored(self, paths: Collection[str]) -> set[str]:
        with tree_rules.rules_of(self._repository, self.tree, paths) as rules:
            return {*Attributes(rules).filters(paths), *Ignore(rules).matching(paths)}

    def find_renames(self) -> None:
        """Detect renames by `id:`, commit by commit, then end to end for a file that was re-added elsewhere.

        Only an id can say that a page which is still there was renamed.
        """
        objects, trees = self._repository.objects, self._repository.trees
        steps = (trees.diff(*step) for step in pairwise(self._trees)) if len(self._trees) > 2 else ()
        confirm = RenameCheck(self._repository, self._trees[0]).is_sure
        by_id, followed = renames_by_id(objects, self.changes), follow_renames(objects, steps, confirm)
        for renames in (by_id, followed, find_renames(objects, self.changes, confirm=confirm)):
            for old, new in renames.items():
                if old in self.changes and new in self.changes:
                    self._note_rename(old, new)

    def renamed_folders(self) -> dict[str, str]:
        """Old name to new for each folder that is gone, and whose files were all moved to one folder that is new."""
        targets = defaultdict(set)
        for old, new in self.renames.items():
            for folder in disk.parents(old):
                rest = old[len(folder) :]
                if folder not in self.names:
                    targets[folder].add(new[: -len(rest)] if new.endswith(rest) else None)
        moves = {old: new for old, found in targets.items() if len(found - {None}) == 1 for new in found if new}
        old_files = self._repository.trees.files(self._trees[0]) if moves else {}
        old_folders = {folder for path in old_files for folder in disk.parents(path)}
        return {old: new for old, new in moves.items() if new not in old_folders}

    def agree_on_renames(self, other: "Side") -> None:
        """Adopt the other side's rename where this side made it too, with an edit so heavy that it looks new."""
        added = {file.path for file in self.additions()}
        for old, new in other.renames.items():
            if new in added and old in self.changes and not self.changes[old].after:
                self._note_rename(old, new)

    def _note_rename(self, old: str, new: str) -> None:
        if old not in self.renames and new not in self._destinations:
            self.renames[old] = new
            self._destinations.add(new)

    def relocate(self, moves: Mapping[str, str]) -> None:
        """Change the paths of files that this side added or moved."""
        for old, new in moves.items():
            self.changes[new] = self.changes[old]
            self.changes[old] = Change(None, None)
        self.renames = {old: moves.get(new, new) for old, new in self.renames.items()}
        self._destinations = set(self.renames.values())

    def undo_renames(self, old_paths: Iterable[str]) -> None:
        """Give files their old names back, and keep their edits."""
        for old in old_paths:
            new = self.renames.pop(old)
            self._destinations.remove(new)
            self.changes[old] = Change(self.changes[old].before, self.changes[new].after)
            self.changes[new] = Change(self.changes[new].before, None)

    def version_of(self, path: str, before: Entry) -> File | None:
        if path not in self.renames and path in self._destinations:
            return None  # another file was moved over it
        path = self.renames.get(path, path)
        after = self.changes.get(path, Change(before, before)).after
        return File(path, after) if after else None

    def additions(self) -> list[File]:
        return [
            File(path, after)
            for path, (before, after) in self.changes.items()
            if after and (not before or path in self.renames) and path not in self._destinations
        ]
