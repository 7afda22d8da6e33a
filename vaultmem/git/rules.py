"""Where git's ignore and attribute rules come from, and how to ask git about them.

Asking costs a process. So the rule files are first searched for a pattern that could match at all, and in
the usual vault git is never started.
"""

import io
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from dulwich.config import ConfigFile

from vaultmem.base import appdata, disk
from vaultmem.base.disk import Folder
from vaultmem.git.program import git_output, has_git
from vaultmem.git.repository import Repository
from vaultmem.text.names import fold

IGNORE_FILE, ATTRIBUTES_FILE = ".gitignore", ".gitattributes"
_MAX_CONFIG_FILES = 100


class RuleFiles:
    def __init__(self, repository: Repository, root: Path | None = None) -> None:
        """With `root`, read the .gitignore and .gitattributes files from that folder instead of the vault."""
        self.repository = repository
        self.folder = Folder(root or repository.root)
        self.options = [f"--git-dir={repository.git_folder}", f"--work-tree={root}"] if root else []

    def in_tree(self, path: str) -> str:
        """The text of a rule file in the working tree. Empty if git could not read it either."""
        with suppress(OSError):
            return disk.to_text(self.folder.read(path) or b"").removeprefix("\ufeff")
        return ""

    def ask(self, *command: str, paths: Collection[str]) -> list[str] | None:
        """Run a git command on these paths and return its output fields. None if git is missing or fails."""
        if not has_git():
            return None
        feed = b"".join(b"./%s\0" % disk.to_bytes(path) for path in paths)  # "./" keeps a leading colon literal
        output = git_output(self.folder.root, *self.options, *command, "-z", "--stdin", feed=feed, success=(0, 1))
        return None if output is None else [disk.to_text(field) for field in output.split(b"\0")[:-1]]

    @cached_property
    def set_by_environment(self) -> bool:
        """Whether `git -c` or GIT_CONFIG_KEY_n names a rule file, which only git can then find."""
        given = (os.environ[name] for name in os.environ if name.startswith(("GIT_CONFIG_KEY", "GIT_CONFIG_PARAM")))
        return any(re.search("excludesfile|attributesfile|include", value, re.I) for value in given)

    @cached_property
    def configs(self) -> list[str]:
        """Every config file that git might read. Conditional includes count as if they applied."""
        common, own = self.repository.common_folder, self.repository.git_folder
        given = filter(None, map(os.environ.get, ("GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL")))
        files = [*_system_files("gitconfig"), _user_file("config"), os.path.expanduser("~/.gitconfig"), *given]
        files += [str(common / "config"), str(own / "config.worktree")]
        for file in files:  # grows as includes are found
            for key, value in _path_settings(appdata.load(file)):
                included = os.path.join(os.path.dirname(file), os.path.expanduser(value))
                if key == "path" and included not in files and len(files) < _MAX_CONFIG_FILES:
                    files.append(included)
        return files

    @cached_property
    def ignore_files(self) -> list[str]:
        """Every ignore file outside the tree that git might read, lowest precedence first."""
        own = self.repository.common_folder / "info" / "exclude"
        return [_user_file("ignore"), *self._configured("excludesfile"), str(own)]

    @cached_property
    def attribute_files(self) -> list[str]:
        """Every attributes file that git might read before the tree's own, lowest precedence first."""
        return [*_system_files("gitattributes"), _user_file("attributes"), *self._configured("attributesfile")]

    def usual_attribute_files(self) -> list[str]:
        """Those of `attribute_files` that apply if no conditional include changes the setting."""
        configured = self.repository.setting("core", "attributesFile")
        own = _user_file("attributes") if configured is None else self._resolved(configured)
        return [*_system_files("gitattributes"), own]

    def _configured(self, wanted: str) -> list[str]:
        settings = (setting for file in self.configs for setting in _path_settings(appdata.load(file)))
        return [self._resolved(value) for key, value in settings if key == wanted and value]

    def _resolved(self, value: str) -> str:
        return os.path.join(self.repository.root, os.path.expanduser(value))


def read_outside(path: str) -> str:
    """The text of a rule file outside the working tree."""
    return appdata.load(path).removeprefix("\ufeff")


def is_rule_file(path: str) -> bool:
    return path.rpartition("/")[2] in (IGNORE_FILE, ATTRIBUTES_FILE)


def literal_parts(pattern: str) -> list[str]:
    """The text between a pattern's wildcards. Every path that it matches contains all of these."""
    return [fold(part) for part in re.split(r"\[.*\]|[*?\\]", f"/{pattern.rstrip().strip('/')}/") if part]


def could_match(patterns: list[list[str]], path: str) -> bool:
    """False only if none of the patterns, given as their literal parts, matches the path or a parent of it."""
    if not patterns:
        return False
    contains = f"/{fold(path)}/".__contains__
    return any(all(map(contains, parts)) for parts in patterns)


@lru_cache(maxsize=32)
def _path_settings(config: str) -> list[tuple[str, str]]:
    """The includes and rule files that a config file names, as lower-case key and value."""
    try:
        parsed = ConfigFile.from_file(io.BytesIO(disk.to_bytes(config)), expand_includes=False)
    except ValueError:  # git refuses it too
        return []
    wanted = {b"core": (b"excludesfile", b"attributesfile"), b"include": (b"path",), b"includeif": (b"path",)}
    return [
        (key.lower().decode(), os.fsdecode(value))
        for section in parsed.sections()
        for key, value in parsed.items(section)
        if key.lower() in wanted.get(section[0].lower(), ())
    ]


def _user_file(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)


def _system_files(name: str) -> list[str]:
    return [os.path.join(folder, name) for folder in _system_folders(os.environ.get("PATH", ""))]


@lru_cache(maxsize=1)
def _system_folders(search_path: str) -> list[str]:
    """Return /etc, and the etc beside the git program, as Homebrew and Git for Windows have it."""
    program = shutil.which("git", path=search_path)
    prefixes = Path(program).parents[1:3] if program else ()
    return list(dict.fromkeys(["/etc", *(str(prefix / "etc") for prefix in prefixes)]))
