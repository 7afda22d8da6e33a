"""Match paths against git's ignore rules. The caller must check whether a file is tracked anyway."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache

from dulwich.ignore import IgnoreFilter, Pattern
from dulwich.wildmatch import MalformedPattern

from vaultmem.base import disk
from vaultmem.git.rules import IGNORE_FILE, RuleFiles, could_match, literal_parts, read_outside
from vaultmem.text import names


class Ignore:
    def __init__(self, files: RuleFiles) -> None:
        self._files = files
        self._texts: dict[str, str] = {}
        self._literals: dict[str, list[list[str]]] = {}

    def matching(self, paths: Iterable[str]) -> set[str]:
        """Return the paths that the rules ignore. Asks git if it is installed."""
        candidates = list(filter(self.could_match, paths))
        if not candidates:
            return set()
        answer = self._files.ask("check-ignore", "--no-index", paths=candidates)
        if answer is None:
            return set(filter(self._matches_without_git, candidates))
        ignored = {disk.composed(path.removeprefix("./")) for path in answer}
        return {path for path in candidates if disk.composed(path) in ignored}

    def could_match(self, path: str) -> bool:
        """False if no rule can match the path. A cheap prefilter that may give false positives."""
        return self._files.set_by_environment or could_match(self._literals_in(names.folder_of(path)), path)

    def _text_in(self, folder: str) -> str:
        """Return this folder's ignore rules. The root's include those from outside the tree, at lower precedence."""
        if folder not in self._texts:
            outside = [] if folder else [read_outside(file) for file in self._files.ignore_files]
            self._texts[folder] = "\n".join([*outside, self._files.in_tree(names.join(folder, IGNORE_FILE))])
        return self._texts[folder]

    def _literals_in(self, folder: str) -> list[list[str]]:
        if folder not in self._literals:
            inherited = self._literals_in(names.folder_of(folder)) if folder else []
            self._literals[folder] = inherited + _literals_of(self._text_in(folder))
        return self._literals[folder]

    def _matches_without_git(self, path: str) -> bool:
        is_folder = not self._files.folder.stat_file(path) and self._files.folder.lstat(path) is not None
        parents = disk.parents(path)
        return any(self._last_rule_excludes(name, is_folder or name != path) for name in (*parents, path))

    def _last_rule_excludes(self, path: str, is_folder: bool) -> bool:
        ignore_case = self._files.repository.flag("core", "ignorecase")
        for folder in reversed(["", *disk.parents(path)]):
            relative = disk.to_bytes(path.removeprefix(f"{folder}/"))
            for pattern in reversed(_patterns_of(self._text_in(folder), ignore_case)):
                if pattern.matches(relative, is_folder):
                    return pattern.is_exclude
        return False


def _lines_of(text: str) -> list[str]:
    return [line.rstrip("\r") for line in text.split("\n") if line.strip() and not line.startswith("#")]


@lru_cache(maxsize=64)
def _literals_of(text: str) -> list[list[str]]:
    return [literal_parts(line) for line in dict.fromkeys(_lines_of(text)) if not line.startswith("!")]


@lru_cache(maxsize=64)
def _patterns_of(text: str, ignore_case: bool) -> list[Pattern]:
    patterns = []
    for line in _lines_of(text):
        with suppress(MalformedPattern):
            patterns.append(Pattern(disk.to_bytes(line if line.endswith("\\ ") else line.rstrip(" ")), ignore_case))
    return patterns


def ignore_matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Whether a path matches these patterns, read as the lines of a .gitignore."""
    if not patterns:
        return lambda _: False
    rules = IgnoreFilter([disk.to_bytes(pattern) for pattern in patterns if pattern.strip()])
    return lambda path: any(
        rules.is_ignored(disk.to_bytes(part)) for part in (*(f"{parent}/" for parent in disk.parents(path)), path)
    )
