"""How git converts a file between the disk and the repository: its line ends, or through a filter."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from dulwich.ignore import Pattern
from dulwich.wildmatch import MalformedPattern

from vaultmem.base import disk
from vaultmem.base.regex import lazy
from vaultmem.git.rules import ATTRIBUTES_FILE, RuleFiles, could_match, literal_parts, read_outside
from vaultmem.text import names

_FILTERING = ("filter", "working-tree-encoding")
_LINE = lazy(r'[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^ \t\r]+))(.*)')
_MACRO = "[attr]"
_MACRO_DEPTH = 10


class LineEnds(NamedTuple):
    to_lf: Literal["never", "auto", "always"]  # "auto" skips binaries, and files committed with CRLF
    crlf_on_disk: bool


class _Rule(NamedTuple):
    pattern: str
    words: list[str]


class Attributes:
    def __init__(self, files: RuleFiles) -> None:
        self._files = files
        self._repository = repository = files.repository
        self._autocrlf = "true" if repository.flag("core", "autocrlf") else repository.setting("core", "autocrlf")
        eol = repository.setting("core", "eol")
        wants_crlf = eol == "crlf" or (eol != "lf" and os.name == "nt")
        self._native_crlf = self._autocrlf == "true" or (self._autocrlf != "input" and wants_crlf)
        self._in_tree: dict[str, list[_Rule]] = {}
        self._literals: dict[str, list[list[str]]] = {}
        self._filters: dict[str, str] = {}

    def conversion(self, path: str) -> LineEnds:
        values = self._values(path, self._usual_rules)
        text, eol = values.get("text", ""), values.get("eol", "")
        if text == "-" or not (text or eol or self._autocrlf in ("true", "input")):
            return LineEnds("never", False)
        always = text == "+" or (bool(eol) and not text)
        return LineEnds("always" if always else "auto", eol == "crlf" or (not eol and self._native_crlf))

    def filters(self, paths: Iterable[str]) -> dict[str, str]:
        """The paths that git passes through a filter or re-encodes, each with its name, such as lfs."""
        candidates = list(filter(self._could_be_filtered, paths))
        if unknown := [path for path in candidates if path not in self._filters]:
            self._filters |= {path: _filter_in(values) for path, values in self._ask(unknown)}
        return {path: self._filters[path] for path in candidates if self._filters[path]}

    def filter_of(self, path: str) -> str:
        return self.filters([path]).get(path, "")

    def _ask(self, paths: list[str]) -> Iterator[tuple[str, Mapping[str, str]]]:
        answer = self._files.ask("check-attr", *_FILTERING, paths=paths) or []
        values = answer[2::3]  # of path, attribute and value
        if len(values) != len(paths) * len(_FILTERING):  # without git, every rule that might apply does
            yield from ((path, self._values(path, self._possible_rules)) for path in paths)
            return
        for path, *given in zip(paths, values[0::2], values[1::2], strict=True):
            pairs = zip(_FILTERING, given, strict=True)
            yield path, {key: value for key, value in pairs if value not in ("unspecified", "unset")}

    def _could_be_filtered(self, path: str) -> bool:
        return self._files.set_by_environment or could_match(self._literals_in(names.folder_of(path)), path)

    def _literals_in(self, folder: str) -> list[list[str]]:
        """Return the literal parts of each rule for this folder that names a filter, an encoding or a macro."""
        if folder not in self._literals:
            inherited = self._literals_in(names.folder_of(folder)) if folder else []
            rules = self._rules_in(folder) + ([] if folder else self._possible_rules + self._own_rules)
            relevant = {*_FILTERING, *self._macros}
            self._literals[folder] = inherited + [
                literal_parts(rule.pattern)
                for rule in rules
                if any(word.partition("=")[0] in relevant for word in rule.words)
            ]
        return self._literals[folder]

    def _values(self, path: str, outside: list[_Rule]) -> dict[str, str]:
        """Each attribute's value: "+" for set, "-" for unset and "" for unspecified."""
        ignore_case = self._repository.flag("core", "ignorecase")
        in_tree = [(folder, self._rules_in(folder)) for folder in ("", *disk.parents(path))]
        values: dict[str, str] = {}
        for folder, rules in [("", outside), *in_tree, ("", self._own_rules)]:
            for rule in rules:
                pattern = _compiled(rule.pattern, ignore_case)
                if pattern and pattern.match(disk.to_bytes(path.removeprefix(f"{folder}/"))):
                    values.update(self._expanded(rule.words))
        return values

    def _expanded(self, words: list[str], depth: int = 0) -> Iterator[tuple[str, str]]:
        for word in words:
            name, _, value = word.lstrip("-!").partition("=")
            yield name, {"-": "-", "!": ""}.get(word[0], value or "+")
            if depth < _MACRO_DEPTH:
                yield from self._expanded(["-text"] if word == "binary" else self._macros.get(word, []), depth + 1)

    def _rules_in(self, folder: str) -> list[_Rule]:
        if folder not in self._in_tree:
            path, repository = names.join(folder, ATTRIBUTES_FILE), self._repository
            text = self._files.in_tree(path)
            if not text and not self._files.folder.lstat(path):  # git then reads the tracked one
                entry = repository.trees.lookup(repository.tree_of(repository.head()), path)
                text = disk.to_text(repository.objects.read(entry.id)) if entry and entry.is_file else ""
            self._in_tree[folder] = _parse(text)
        return self._in_tree[folder]

    @cached_property
    def _own_rules(self) -> list[_Rule]:
        return _read([str(self._repository.common_folder / "info" / "attributes")])

    @cached_property
    def _usual_rules(self) -> list[_Rule]:
        return _read(self._files.usual_attribute_files())

    @cached_property
    def _possible_rules(self) -> list[_Rule]:
        return _read(self._files.attribute_files)

    @cached_property
    def _macros(self) -> dict[str, list[str]]:
        rules = [*self._possible_rules, *self._rules_in(""), *self._own_rules]
        return {rule.pattern.removeprefix(_MACRO): rule.words for rule in rules if rule.pattern.startswith(_MACRO)}


def _filter_in(values: Mapping[str, str]) -> str:
    return next((values[key] for key in _FILTERING if values.get(key, "") not in ("", "-")), "")


def _read(files: list[str]) -> list[_Rule]:
    return [rule for file in files for rule in _parse(read_outside(file))]


def _parse(text: str) -> list[_Rule]:
    rules = []
    for match in filter(None, map(_LINE.match, text.split("\n"))):
        quoted, plain, words = match.groups()
        if plain is None:
            with suppress(ValueError):
                rules.append(_Rule(disk.to_text(codecs.escape_decode(disk.to_bytes(quoted))[0]), words.split()))
        elif not plain.startswith(("#", "!")):
            rules.append(_Rule(plain, words.split()))
    return rules


@lru_cache(maxsize=1024)
def _compiled(pattern: str, ignore_case: bool) -> Pattern | None:
    with suppress(MalformedPattern):
        return None if pattern.startswith(_MACRO) else Pattern(disk.to_bytes(pattern), ignore_case)
    return None


def is_plain_text(data: bytes) -> bool:
    return b"\0" not in data and not re.search(rb"\r(?!\n)", data)
