"""Find the memories that name a file, or a symbol that it defines."""

import os
import re

from vaultmem.base import checkout
from vaultmem.base.regex import lazy
from vaultmem.index import analysis
from vaultmem.recall.common_words import specificity
from vaultmem.recall.policy import Clue

BY_PATH, _BY_NAME, _BY_SYMBOL = 0.95, 0.8, 0.72
_MAX_BYTES, _MAX_SYMBOLS = 200_000, 300
# A project has many files of these names, so a memory must give the folder too.
_COMMON_STEMS = """__init__ __main__ base common config conftest constants errors handler helpers index layout lib main
    makefile mod models package page readme route routes schema settings skill test tests tsconfig types urls util utils
    views"""
_DEPENDENCIES = frozenset({"node_modules", "vendor", "site-packages", "third_party", "bower_components", "Pods"})
_DEFINITION = lazy(
    r"^[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|async|data) )*"
    r"(?:def|class|function\*?|func(?: \([^()\n]*\))?|fun|fn|struct|enum|trait|interface|type|module)"
    r" +(?:self\.)?(\w{4,80})"
    r"|^(?:export |pub )?(?:const|let|var|static|#define) +(\w{4,80})|^([A-Z][A-Z0-9]*_\w{1,80}) *[:=]"
    r"|^[ \t]+(?:public|private|protected) [\w<>\[\], ]{1,80} (\w{4,80})\(",
    re.M,
)
_COMPOUND = lazy(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_NAME = lazy(r"(`(?:\w+\.)*)?\b(\w{4,80})(\(|`)?")
_MENTION = lazy(r"(?<![\w@])@([\w./\\~-]*\w)")


class FileName(Clue):
    candidates = 24

    def __init__(self, path: str, root: str = "") -> None:
        """`path` is from the project's root, with forward slashes. `root` is given if that is on this machine."""
        self._parts, self._root = path.strip("/").split("/"), root
        name, longer = (tuple(analysis.phrase_terms(" ".join(self._parts[-count:]))) for count in (1, 2))
        self.phrases = {name: 1.0, longer: 2.0} if name else {}

    def found_in(self, text: str) -> tuple[float, str]:
        own, name = self._parts, self._parts[-1]
        found = 0.0
        for mention in (
            re.findall(rf"(?a)(?<![\w.@/\\-])[\w.@/\\()\[\]-]{{0,300}}?{re.escape(name)}(?![\w/-]|\.\w)", text)
            if name in text
            else ()
        ):
            parts = [part for part in re.split(r"[/\\]|^[(\[]+", mention.rpartition("](")[2]) if part.strip(".")]
            shared = min(len(parts), len(own))
            if parts[-shared:] == own[-shared:] and not self._means_another(parts):
                found = max(found, BY_PATH if shared > 1 else self._by_name(parts, text))
        return found, f"it names {name}" if found else ""

    def _means_another(self, parts: list[str]) -> bool:
        """Whether a mention that leaves out some of the file's folders stands for a namesake."""
        left_out = self._parts[: -len(parts)]
        is_at_root = bool(left_out and self._root) and os.path.isfile(os.path.join(self._root, *parts))
        # A dependency's file is meant only if the mention has its package's folder.
        return is_at_root or _is_dependency(left_out[:-1])

    def _by_name(self, parts: list[str], text: str) -> float:
        """Rate a mention that has only the file's name in common with it."""
        own, name = self._parts, self._parts[-1]
        if len(parts) > 1 or (name.isalpha() and name.islower() and f"`{name}`" not in text):
            return 0.0  # a file in another folder, or a plain word
        is_common = name.partition(".")[0].lower() in _COMMON_STEMS.split()
        return BY_PATH if len(own) == 1 else 0.0 if is_common else _BY_NAME


class Symbols(Clue):
    candidates = 16

    def __init__(self, source: str) -> None:
        defined = dict.fromkeys("".join(groups) for groups in _DEFINITION.findall(source))
        terms = {name: tuple(analysis.stems(name.replace("_", ""))) for name in [*defined][:_MAX_SYMBOLS]}
        self._names = {
            name.lstrip("_"): own
            for name, own in terms.items()
            if own and not name.endswith("__") and specificity(own[0]) == 1
        }
        self.phrases = dict.fromkeys(self._names.values(), 1.0)

    def found_in(self, text: str) -> tuple[float, str]:
        """A symbol that is a plain word counts only where it is written as code."""
        for before, name, after in _NAME.findall(text):
            if name.lstrip("_") in self._names and (_COMPOUND.search(name) or after == "(" or (before and after)):
                return _BY_SYMBOL, f"it names {name}, which the file defines"
        return 0.0, ""


def clues_of(path: str, folder: str) -> list[Clue]:
    """Return the clues for one file. With no `folder`, the file is on another machine, and only its name counts."""
    if not folder:
        return [FileName(path)]
    file = os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
    root = checkout.root_of(os.path.dirname(file)) or os.path.splitdrive(file)[0] + os.sep
    own = os.path.relpath(file, root).replace(os.sep, "/")
    source = "" if _is_dependency(own.split("/")) else _start_of(file)
    return [clue for clue in (FileName(own, root), Symbols(source)) if clue.phrases]


def mentioned_in(prompt: str) -> list[str]:
    """Return the files that a prompt attaches with `@`."""
    return [path for path in dict.fromkeys(_MENTION.findall(prompt)) if "." in path or "/" in path]


def without_mentions(prompt: str) -> str:
    """Return the prompt without them. The words of a path would match the memories of other files."""
    return _MENTION.sub(lambda found: " " if mentioned_in(found[0]) else found[0], prompt)


def _is_dependency(folders: list[str]) -> bool:
    return not _DEPENDENCIES.isdisjoint(folders)


def _start_of(file: str) -> str:
    """Return the first part of a regular file. A pipe or a device would never end."""
    try:
        if os.path.isfile(file):
            with open(file, "rb") as stream:
                return stream.read(_MAX_BYTES).decode("utf-8-sig", "replace")
    except (OSError, ValueError):
        pass
    return ""
