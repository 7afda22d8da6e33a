"""Whether a command or an edit that is about to run matches a fact's triggers."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from vaultmem.base import shell
from vaultmem.base.shell import SimpleCommand
from vaultmem.settings.project import Project, branch_of, path_in
from vaultmem.text import command_patterns, globs
from vaultmem.text.triggers import Triggers


class Matcher:
    def __init__(self, command: str, edited: Sequence[str], folder: str, project: Project) -> None:
        """With no `folder`, the call is on another machine, and its paths are from the project's root."""
        self._command, self._edited, self._folder, self._project = command, edited, folder, project

    def match(self, triggers: Triggers, words: str) -> str:
        """Return the trigger that matches, as it is written, or "". `words` are those of its fact."""
        # A rule that names a runner may ask for it, as in "use uv run pytest, never bare pytest".
        usable, named = triggers.usable(), shell.RUNNERS.keys() & set(re.findall(r"\w+", words.lower()))
        for number, step in enumerate(self._steps):
            found = [f"before `{one}`" for one in usable.before if _runs(step, one, named)]
            for path in step.written:
                if not any(self._is_path(path, one) for one in triggers.unless):
                    found += [f"before editing `{one}`" for one in usable.before_edit if self._is_path(path, one)]
            if not found or any(_runs(step, one) for one in triggers.unless):
                continue
            if not triggers.on_branch or any(fnmatchcase(self._branch(number), one) for one in triggers.on_branch):
                return found[0]
        return ""

    @cached_property
    def _steps(self) -> list[SimpleCommand]:
        edits = [SimpleCommand([], [], self._folder, [shell.joined(self._folder, path)]) for path in self._edited]
        return edits + (shell.parse(self._command, self._folder) if self._command else [])

    def _is_path(self, file: str, glob: str) -> bool:
        """A glob that names a folder covers all that is in it, and a folder that is removed all that it held."""
        if os.path.isabs(whole := os.path.expanduser(glob)) and _is_covered(file, whole):
            return True
        path = path_in(self._project, file) if self._folder else None if os.path.isabs(file) else file
        return path is not None and _is_covered(path, glob)

    def _branch(self, number: int) -> str:
        """Return the branch that a step runs on, after any earlier step that switches it."""
        if not self._folder:
            return ""
        folder = _folder_of(self._steps[number])
        switches = (step for step in self._steps[:number] if _folder_of(step) == folder)
        return [branch_of(folder), *(branch for step in switches for branch in _switched_to(step))][-1]


def _runs(step: SimpleCommand, command: str, closed: Collection[str] = ()) -> bool:
    """Whether the step is that command, or wraps it. The `closed` programs are not looked into."""
    with suppress(ValueError):  # an `unless` that is only a glob
        pattern = command_patterns.parse(command)
        for words in filter(None, step.forms):
            if pattern.matches(words, step.variables, step.folder):
                return True
            if os.path.basename(words[0]) in closed:
                break
    return False


def _is_covered(path: str, glob: str) -> bool:
    path, glob = (one.replace(os.sep, "/").lstrip("/") for one in (path, glob))
    parts = path.split("/")
    if glob.removeprefix("./").rstrip("*/") == path:
        return True
    # Only a glob with no star can name a folder: `docs/*` is not `docs/**`.
    places = [path, *("/".join(parts[:count]) for count in range(1, len(parts)) if "*" not in glob)]
    return any(re.match(pattern, place) for pattern in globs.patterns(glob) for place in places)


def _folder_of(step: SimpleCommand) -> str:
    words = step.forms[-1] if step.forms else []
    if words[:2] == ["git", "-C"] and words[2:]:
        return shell.joined(step.folder, words[2])
    return step.folder if words or not step.written else os.path.dirname(step.written[0])


def _switched_to(step: SimpleCommand) -> Iterator[str]:
    words = step.forms[-1] if step.forms else []
    action, *names = shell.operands(words[1:], "-C") or [""]
    if words[:1] == ["git"] and action in ("checkout", "switch") and names and "--" not in words:
        is_new = not {"-b", "-B", "-c"}.isdisjoint(words)
        if is_new or (len(names) == 1 and not os.path.exists(shell.joined(step.folder, names[0]))):
            yield names[0]
