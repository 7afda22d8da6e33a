"""One side of a tree merge: what became of each of the base's files, and what was added."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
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
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.merge import keys, matching, sentences
from vaultmem.text import frontmatter, names
from vaultmem.text.encoding import text_of

_LINK_FOLDER = re.compile(r"(?<=\[\[)[^\]|\n]*/|(?<=\]\()[^):\n]*/")  # a move rewrites these
_NEIGHBOURS = 5
_MAX_TEMPLATES = 100
_REWORDED = 0.6
_LONG_PAGE_WORDS = 100  # this much text of its own identifies a page, even if a tenth of it was cut


class File(NamedTuple):
    path: str
    entry: TreeEntry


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
    def files(self) -> dict[str, TreeEntry]:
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

    def version_of(self, path: str, before: TreeEntry) -> File | None:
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


# Tell a renamed page from another page made from the same template.
# A merge follows a rename only if it is sure. Otherwise the edited page is kept under its old name, with a callout.


class RenameCheck:
    def __init__(self, repository: Repository, base: str | None) -> None:
        self._repository = repository
        self._base = base

    def is_sure(self, old_path: str, old_data: bytes, new_path: str, new_data: bytes) -> bool:
        """Whether the page has text of its own, and all of that is in the new page, at most reworded."""
        old, new = text_of(old_data), text_of(new_data)
        old_id, new_id = (frontmatter.parse(text).text("id") for text in (old, new))
        if old_id and new_id:
            return old_id == new_id
        if old == new and (names.link_key(old_path) == names.link_key(new_path) or self._is_unique(old_path, old)):
            return True
        own = _lines(old) - self._template_lines(old_path)
        lost, gained = own - _lines(new), _lines(new) - _lines(old)
        subjects = [matching.words(names.name_of(path)) for path in (old_path, new_path)]
        if _size(own - lost) >= max(_LONG_PAGE_WORDS, 9 * _size(lost)):
            return True
        return _size(own) > 0 and all(any(_is_reworded(line, other, *subjects) for other in gained) for line in lost)

    def _is_unique(self, path: str, text: str) -> bool:
        """Whether the page says more than the templates do, and no other page is the same."""
        return bool(_lines(text) - self._lines_in_templates) and path not in self._with_twins

    @cached_property
    def _with_twins(self) -> set[str]:
        pages = [page for pages in self._pages_by_folder.values() for page in pages]
        counts = Counter(blob for _, blob in pages)
        return {path for path, blob in pages if counts[blob] > 1}

    def _template_lines(self, path: str) -> set[str]:
        """Lines that a template has, or that several of the page's neighbours have too."""
        paths = self._pages_by_folder.get(names.folder_of(path), [])
        middle = bisect_left(paths, (path,))
        near = {blob for other, blob in paths[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS] if other != path}
        counts = Counter(line for blob in near for line in self._lines_of(blob))
        shared = {line for line, count in counts.items() if count > 1}
        return shared if _is_template(path) else shared | self._lines_in_templates

    @cached_property
    def _lines_in_templates(self) -> set[str]:
        blobs = [blob for pages in self._pages_by_folder.values() for path, blob in pages if _is_template(path)]
        return {line for blob in blobs[:_MAX_TEMPLATES] for line in self._lines_of(blob)}

    def _lines_of(self, blob: str) -> set[str]:
        return _lines(text_of(self._repository.objects.read(blob)))

    @cached_property
    def _pages_by_folder(self) -> dict[str, list[tuple[str, str]]]:
        by_folder = defaultdict(list)
        for path, entry in sorted(self._repository.trees.files(self._base).items()):
            if entry.is_file and names.is_page(path):
                by_folder[names.folder_of(path)].append((path, entry.id))
        return by_folder


def _is_template(path: str) -> bool:
    return "template" in path.casefold()


def _lines(text: str) -> set[str]:
    """The lines that say something about the page's subject: no headings, empty fields, names or stamps."""
    found = set()
    for line in map(sentences.key_of, _LINK_FOLDER.sub("", text).split("\n")):
        label = sentences.label_of(line)
        is_about_the_file = label in ("title", "aliases", "type", "tags") or keys.is_timestamp_key(label)
        if matching.words(line) - matching.words(label) and not line.startswith("#") and not is_about_the_file:
            found.add(line)
    return found


def _size(lines: set[str]) -> int:
    return sum(len(matching.words(line)) for line in lines)


def _is_reworded(old: str, new: str, old_subject: frozenset[str], new_subject: frozenset[str]) -> bool:
    """Whether the line was added to or lightly edited, as opposed to filled in with another value or name."""
    dropped, added = matching.words(old) - matching.words(new), matching.words(new) - matching.words(old)
    is_filled_in = sentences.label_of(old) or (dropped & old_subject and added & new_subject)
    return not dropped or (matching.similarity(old, new) >= _REWORDED and not is_filled_in)
