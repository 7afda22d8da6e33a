"""Tell a renamed page from another page made from the same template.

A merge follows a rename only if it is sure. Otherwise the edited page is kept under its old name, with a callout.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property

from vaultmem.git.repository import Repository
from vaultmem.merge import matching, sentences, stamps
from vaultmem.text import frontmatter, names
from vaultmem.text.encoding import text_of

_LINK_FOLDER = re.compile(r"(?<=\[\[)[^\]|\n]*/|(?<=\]\()[^):\n]*/")  # a move rewrites these
_NEIGHBOURS = 5
_MAX_TEMPLATES = 100
_REWORDED = 0.6
_LONG_PAGE_WORDS = 100  # this much text of its own identifies a page, even if a tenth of it was cut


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
        is_about_the_file = label in ("title", "aliases", "type", "tags") or stamps.is_stamp_key(label)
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
