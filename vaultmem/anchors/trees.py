"""A project's files, on disk or in a commit. Nothing outside the project is read."""

import os
import re
import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from vaultmem.anchors.code_file import MANIFESTS, CodeFile
from vaultmem.base import appdata
from vaultmem.base.regex import lazy
from vaultmem.git.program import READ_ONLY, git_output, has_git

_MAX_BYTES = 1_000_000
_MAX_LINES, _MAX_LINE_LENGTH = 20_000, 400
_FEW_NAMES = 12  # as many as one memory searches for
_MAX_WALKED = 5000  # files, where git cannot list them
_COMMITS_AFTER, _SECONDS_AFTER = 3, 86400  # a memory is often written before its code is committed
# Changelogs and generated files keep dead names alive.
_NOT_SEARCHED_ENDINGS = ".md .mdx .rst .adoc .txt .html .svg .map .min.js .lock -lock.json -lock.yaml .snap .po .csv"
_NOT_SEARCHED_FOLDERS = "node_modules build dist vendor __pycache__ venv"
_WORD = lazy(r"[\w$]")
_SIDE_FILE = lazy(
    r"(?i)(?:^|/)(?:_*tests?_*|specs?|examples?|docs?|bench\w*|fixtures|types)/|(?:^|/)(?:test_|conftest)"
    r"|[._-](?:test|spec)\.\w+$|\.d\.[cm]?ts$|\.pyi$"
)

_parsed = lru_cache(128)(CodeFile)  # memories keep citing the same few files
_tracked: dict[str, tuple[object, frozenset[str]]] = {}  # by checkout, with the state of git's index when it was listed


def is_side_file(path: str) -> bool:
    """Whether it is a test, an example or a declaration, which repeats the names that other files define."""
    return bool(_SIDE_FILE.search(path))


def _places(name: str, text: str) -> Iterator[int]:
    """Yield where the name stands as a whole word. A pattern would take longer to compile than to run."""
    start = -1
    while (start := text.find(name, start + 1)) >= 0:
        end = start + len(name)
        if not _WORD.search(text[start - 1 : start] + text[end : end + 1]):
            yield start


class Budget:
    """The seconds that are left for calls of git."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Tree(ABC):
    def __init__(self, root: str, budget: Budget) -> None:
        self.root, self._budget = root, budget
        self._files: dict[str, CodeFile | None] = {}
        self._commits: dict[str, Tree | None] = {}
        self._near: dict[int, list[Tree]] = {}
        self._by_word: dict[str, list[tuple[str, str]]] = {}

    @cached_property
    def is_repository(self) -> bool:
        return bool(self.root) and os.path.lexists(os.path.join(self.root, ".git")) and has_git()

    def at(self, name: str) -> "Tree | None":
        """Return the tree of a commit, or None if the repository lacks it."""
        if name not in self._commits:
            found = name and self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
            self._commits[name] = CommitTree(self.root, self._budget, found.decode().strip()) if found else None
        return self._commits[name]

    def near(self, moment: int) -> "list[Tree]":
        """Return the trees of the last commit before that moment, and of the first few after it."""
        if moment not in self._near:
            log = ("rev-list", "--first-parent")
            before = self.git(*log, "-1", f"--min-age={moment - 1}", "HEAD") or b""
            after = self.git(*log, f"--max-age={moment}", f"--min-age={moment + _SECONDS_AFTER}", "HEAD") or b""
            commits = [*before.decode().split(), *after.decode().split()[::-1][:_COMMITS_AFTER]]
            trees = (self._commits.setdefault(one, CommitTree(self.root, self._budget, one)) for one in commits)
            self._near[moment] = [*filter(None, trees)]
        return self._near[moment]

    @staticmethod
    def is_inside(path: str) -> bool:
        """Whether a path, which may come from someone else's stamp, stays in the project and out of git's folder."""
        return not (
            {"", ".", "..", ".git"} & set(path.lower().replace("\\", "/").split("/")) or ":" in path or "\0" in path
        )

    def hash_of(self, path: str) -> str:
        return file.hash if (file := self.file(path)) else ""

    def file(self, path: str) -> CodeFile | None:
        if path not in self._files:
            data = self._read(path) if self.is_inside(path) else None
            self._files[path] = None if data is None else _parsed(path, b"" if b"\0" in data[:8000] else data)
        return self._files[path]

    def lists(self, path: str) -> bool:
        """Whether the file is part of the project, unlike one that git ignores."""
        return path in self.ending_with(path)

    @cached_property
    def manifests(self) -> list[CodeFile]:
        """The files at its root that name its dependencies."""
        return [file for path in self._among(MANIFESTS.split()) if (file := self.file(path))]

    def _among(self, paths: list[str]) -> list[str]:
        return [path for path in paths if self.file(path) and self.lists(path)]

    def ending_with(self, ending: str) -> list[str]:
        """Return the paths that end with these folders and this name."""
        return [path for path in self._by_name.get(ending.rpartition("/")[2], ()) if f"/{path}".endswith(f"/{ending}")]

    def lines_with(self, name: str) -> list[tuple[str, str]]:
        """Return the path and the text of the lines of code that hold the name as a whole word."""
        self.search_ahead([name])
        return self._by_word[name]

    def search_ahead(self, names: Collection[str]) -> None:
        """Search once for the names that `lines_with` will be asked about."""
        if not (new := sorted(set(names) - self._by_word.keys())):
            return
        lines = self.search(new)
        if len(lines) >= _MAX_LINES // 2 and len(new) > _FEW_NAMES:  # some may have been cut off
            return
        text, ends = "\n".join(line for _, line in lines), [*accumulate(len(line) + 1 for _, line in lines)]
        for name in new:
            self._by_word[name] = [lines[at] for at in sorted({bisect_right(ends, at) for at in _places(name, text)})]

    def search(self, names: Collection[str]) -> list[tuple[str, str]]:
        """Return the path and the text of lines of code that may hold one of the names."""
        skipped = [f":!*{ending}" for ending in _NOT_SEARCHED_ENDINGS.split()]
        skipped += [f":(glob,exclude)**/{folder}/**" for folder in _NOT_SEARCHED_FOLDERS.split()]
        return self._grep([part for name in names for part in ("-e", name)], ["--", *skipped])

    def git(self, *arguments: str, success: Collection[int] = (0,)) -> bytes | None:
        """Return git's output, or None if it fails or this is no repository. Raises TimeoutError over the budget."""
        if not self.is_repository:
            return None
        if (left := self._budget.seconds) > 0:
            start = time.monotonic()
            output = git_output(Path(self.root), *READ_ONLY, *arguments, success=success, timeout=left)
            self._budget.seconds -= time.monotonic() - start
            if output is not None or self._budget.seconds > 0:
                return output
        raise TimeoutError

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _git_grep(self, *arguments: str) -> list[tuple[str, str]] | None:
        options = ("-z", "-I", "-F", "--no-color", "--no-line-number", "--no-column", "--no-textconv")
        if (output := self.git("grep", *options, *arguments, success=(0, 1))) is None:
            return None
        rows = (line.partition("\0") for line in output.decode(errors="replace").split("\n", _MAX_LINES)[:-1])
        return [(path, line) for path, _, line in rows if len(line) < _MAX_LINE_LENGTH]

    @cached_property
    @abstractmethod
    def paths(self) -> list[str]: ...

    @cached_property
    @abstractmethod
    def commit(self) -> str: ...

    @abstractmethod
    def _read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def _grep(self, patterns: list[str], pathspecs: list[str]) -> list[tuple[str, str]]: ...


class WorkingTree(Tree):
    """The files on disk, committed or not, without those that git ignores."""

    @cached_property
    def paths(self) -> list[str]:
        output = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return list(self._walk()) if output is None else _names(output)

    def lists(self, path: str) -> bool:
        return path in self._tracked_paths or super().lists(path)

    @cached_property
    def _tracked_paths(self) -> frozenset[str]:
        """The files in git's index, which are listed again only when that has changed."""
        with suppress(OSError):
            info = os.stat(os.path.join(self._git_folder, "index"))
            state = info.st_mtime_ns, info.st_size, info.st_ino
            if (known := _tracked.get(self.root)) and known[0] == state:
                return known[1]
            if listed := self.git("ls-files", "-z"):
                _tracked[self.root] = state, (paths := frozenset(_names(listed)))
                return paths
        return frozenset()

    @cached_property
    def _git_folder(self) -> str:
        pointer = appdata.load(os.path.join(self.root, ".git"))  # a worktree or a submodule has a file there
        return os.path.join(self.root, pointer.partition("gitdir:")[2].strip() or ".git")

    @cached_property
    def commit(self) -> str:
        head = appdata.load(os.path.join(self._git_folder, "HEAD")).strip()
        tip = appdata.load(os.path.join(self._git_folder, head[5:])).strip() if head.startswith("ref: refs/") else head
        if re.fullmatch(r"[0-9a-f]{40,64}", tip):  # else the branch is packed, or in another worktree's folder
            return tip
        return (self.git("rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip()

    @cached_property
    def head_time(self) -> int:
        """When the last commit or checkout was made here; 0 outside git."""
        with suppress(OSError):
            return os.stat(os.path.join(self._git_folder, "logs", "HEAD")).st_mtime_ns
        return 0

    def is_left_out(self, path: str) -> bool:
        """Whether a sparse checkout has left the file out."""
        return (self.git("ls-files", "-t", "--", f":(literal){path}") or b"").startswith(b"S")

    def _read(self, path: str) -> bytes | None:
        with suppress(OSError, ValueError):
            file = os.path.realpath(os.path.join(self.root, path), strict=True)
            if file.startswith(os.path.join(os.path.realpath(self.root), "")) and os.path.isfile(file):
                with open(file, "rb") as stream:
                    return stream.read(_MAX_BYTES)
        return None

    def _grep(self, patterns: list[str], pathspecs: list[str]) -> list[tuple[str, str]]:
        if (found := self._git_grep("--untracked", *patterns, *pathspecs)) is not None:
            return found
        wanted = re.compile("|".join(map(re.escape, patterns[1::2])))
        searched = (path for path in self.paths if not path.endswith(tuple(_NOT_SEARCHED_ENDINGS.split())))
        return [
            (file.path, line)
            for file in filter(None, map(self.file, searched))
            if wanted.search(file.code)
            for line in file.code.split("\n")
            if len(line) < _MAX_LINE_LENGTH and wanted.search(line)
        ]

    def _walk(self) -> Iterator[str]:
        count = 0
        for folder, inner, names in os.walk(self.root):
            inner[:] = sorted(name for name in inner if name[0] != "." and name not in _NOT_SEARCHED_FOLDERS.split())
            for name in sorted(name for name in names if name[0] != "."):
                if (count := count + 1) > _MAX_WALKED:
                    return
                yield os.path.relpath(os.path.join(folder, name), self.root).replace(os.sep, "/")


class UnsearchedTree(WorkingTree):
    """The same files, for when there is no time left to look for any."""

    is_repository = False

    def _walk(self) -> Iterator[str]:
        yield from ()


class CommitTree(Tree):
    def __init__(self, root: str, budget: Budget, commit: str) -> None:
        super().__init__(root, budget)
        self._commit = commit

    @cached_property
    def paths(self) -> list[str]:
        return _names(self.git("ls-tree", "-r", "-z", "--name-only", self.commit) or b"")

    @cached_property
    def commit(self) -> str:
        return self._commit

    def _among(self, paths: list[str]) -> list[str]:
        listed = _names(self.git("ls-tree", "-z", "--name-only", self.commit, "--", *paths) or b"")
        return [path for path in paths if path in listed]

    def _read(self, path: str) -> bytes | None:
        data = self.git("cat-file", "blob", f"{self.commit}:{path}")
        return data and data[:_MAX_BYTES]

    def _grep(self, patterns: list[str], pathspecs: list[str]) -> list[tuple[str, str]]:
        found = self._git_grep(*patterns, self.commit, *pathspecs) or []
        return [(path.partition(":")[2], line) for path, line in found]


def _names(output: bytes) -> list[str]:
    return list(dict.fromkeys(output.decode(errors="replace").split("\0")[:-1]))
