"""Find where a stamped file or definition has gone."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from vaultmem.anchors.code_file import MANIFESTS, CodeFile, Scope, defined_in
from vaultmem.anchors.evidence import ABSENT, Evidence
from vaultmem.anchors.trees import Tree, is_side_file
from vaultmem.text.code_stamps import Anchor

_MAX_FILES, _MAX_NEW_FILES = 12, 40
_NAMESAKE = 0.2  # the share of the sketch that a definition or a file of the same name must hold
_RENAMED, _RENAMED_UNSURE = 0.9, 1.3  # by `_likeness`, for code that is known to be new and for other code
_RESPELT = 0.6  # the share of its contexts that a new name has, and half of the names' similarity
_MIN_SIMILARITY, _SAME_CONTEXTS = 0.4, 0.7  # and it needs one of these


class Location(NamedTuple):
    file: CodeFile
    scope: Scope


class Successors:
    def __init__(self, anchor: Anchor, tree: Tree, commit: str) -> None:
        """`commit` is the stamp's. Where the repository has it, it tells which code is new."""
        self._anchor, self._tree, self._commit = anchor, tree, commit
        self._outer, _, self._name = anchor.symbol.rpartition(".")

    def in_file(self, file: CodeFile) -> list[Location]:
        """Return the scope in a file. A definition of that name in another class counts only if it is alike."""
        if not self._name:
            return [Location(file, file.whole)]
        found = [Location(file, scope) for scope in file.definitions(self._name)]
        own = [place for place in found if place.scope.outer == self._outer]
        return own or [place for place in found if self._share(place) >= _NAMESAKE or not self._anchor.sketch]

    def by_name(self) -> Location | None:
        """Find the definition in another file or with other leading underscores, or the file in another folder."""
        return self._best((self._share(place), place) for place in self._namesakes)

    def rewritten(self) -> Location | None:
        """Find new code of the same name, however little else it has in common."""
        return self._best((1.0, place) for place in self._namesakes if self._is_new(place))

    @cached_property
    def _namesakes(self) -> list[Location]:
        if self._name:
            bare = self._name.lstrip("_")
            paths = [path for path, line in self._tree.search([bare]) if defined_in(line).lstrip("_") == bare]
            return [
                Location(file, scope)
                for file in self._nearest(paths)
                for scope in file.definitions()
                if scope.name.lstrip("_") == bare
            ]
        stem = _stem(self._anchor.path)
        paths = [path for path in self._tree.paths if stem in path and _stem(path) == stem]
        return [Location(file, file.whole) for file in self._nearest(paths)]

    def by_evidence(self, evidence: list[Evidence]) -> Iterable[Location]:
        """Return other places that hold the first piece of evidence. A manifest's settings may be in any other."""
        if not (positive := [one for one in evidence if one.terms and one.reach != ABSENT]):
            return []
        names = [term.text for one in positive for term in one.terms if term.kind == "name"]
        folder, _, name = self._anchor.path.rpartition("/")
        if name in MANIFESTS.split():
            paths = [f"{folder}/{other}".lstrip("/") for other in MANIFESTS.split()]
        else:
            paths = [path for path, _ in self._tree.search([max(names, key=len)] if names else [])]
        return dict.fromkeys(
            Location(file, file.scope_at(start) if self._name else file.whole)
            for file in self._nearest(paths)
            if file.path == self._anchor.path or not self._held_before(file.path, positive)
            for start, _ in positive[0].occurrences(file, file.whole)
        )

    def renamed(self) -> Location | None:
        """Find much the same code under another name: in its own file or folder, or in a new file."""
        old, own = self._anchor.path, self._tree.file(self._anchor.path)
        beside = (path for path in self._tree.paths if path.rpartition("/")[0] == old.rpartition("/")[0])
        paths = [path for path in self._new_paths or ([] if own else beside) if path[-2:] == old[-2:]]
        places = (
            Location(file, scope)
            for file in [*filter(None, [own]), *self._nearest(paths, _MAX_NEW_FILES)]
            for scope in (file.definitions() if self._name else [file.whole])
        )
        least = _RENAMED if self._before else _RENAMED_UNSURE
        scored = ((self._likeness(place), place) for place in places)
        return self._best(pair for pair in scored if pair[0] >= least and self._may_succeed(pair[1]))

    def new_name(self, name: str, file: CodeFile) -> str:
        """Return the new identifier that stands where the name stood in the file, or ""."""
        old = self._before and self._before.file(self._anchor.path)
        if not (old and (wanted := old.contexts(name))) or file.contexts(name):
            return ""
        new = (token for token in file.tokens - old.tokens if token.lstrip("_-$")[:1].isalpha())
        scores = {token: len(wanted & file.contexts(token)) / len(wanted) for token in sorted(new)}
        alike = {token: _similarity(name, token) for token, share in scores.items() if share}
        scores = {
            token: scores[token] + alike[token] / 2
            for token in alike
            if alike[token] >= _MIN_SIMILARITY or scores[token] >= _SAME_CONTEXTS
        }
        best = max(scores, key=scores.__getitem__, default="")
        return best if best and scores[best] >= _RESPELT else ""

    @cached_property
    def _before(self) -> Tree | None:
        return self._tree.at(self._commit)

    @cached_property
    def _new_paths(self) -> list[str]:
        old = set(self._before.paths) if self._before else set()
        return [path for path in self._tree.paths if path not in old] if old else []

    def _held_before(self, path: str, evidence: list[Evidence]) -> bool:
        old = self._before and self._before.file(path)
        return bool(old and not old.is_manifest and all(one.holds(old, old.whole) for one in evidence))

    def _is_new(self, place: Location) -> bool:
        if not self._before:
            return False
        old = self._before.file(place.file.path)
        return not old or bool(place.scope.name and not old.definitions(place.scope.name))

    def _share(self, place: Location) -> float:
        return place.file.share_of(self._anchor.sketch, place.scope)

    def _likeness(self, place: Location) -> float:
        """Rate how like the stamped code the place is, by its body and by its name."""
        names = (self._name, place.scope.name) if self._name else (_stem(self._anchor.path), _stem(place.file.path))
        return 1.3 * place.file.likeness(self._anchor.sketch, place.scope) + _similarity(*names) ** 2

    def _may_succeed(self, place: Location) -> bool:
        """Whether it is new and of the same kind, as far as that can be told."""
        file, scope = place
        if scope.name.startswith("--") != self._name.startswith("--"):
            return False
        if not (then := self._before and self._before.file(self._anchor.path)):
            return not self._before or self._is_new(place)
        were_classes = {then.kind_of(old) == "class" for old in then.definitions(self._name)}
        is_same_kind = not were_classes or (file.kind_of(scope) == "class") in were_classes
        return is_same_kind and self._is_new(place) and not then.definitions(scope.name)

    def _nearest(self, paths: Iterable[str], most: int = _MAX_FILES) -> list[CodeFile]:
        """Return the files, those in the nearest package first."""
        alike = [path for path in dict.fromkeys(paths) if is_side_file(self._anchor.path) or not is_side_file(path)]
        return [file for file in map(self._tree.file, sorted(alike, key=self._nearness, reverse=True)[:most]) if file]

    def _nearness(self, path: str) -> int:
        pairs = zip(path.split("/")[:-1], self._anchor.path.split("/")[:-1], strict=False)
        return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])

    def _best(self, scored: Iterable[tuple[float, Location]]) -> Location | None:
        """Return the best place. It does not guess between equals."""
        ranked: dict[tuple[float, int], list[Location]] = {}
        for score, place in scored:
            if score >= _NAMESAKE:
                ranked.setdefault((score, self._nearness(place.file.path)), []).append(place)
        best = ranked[max(ranked)] if ranked else []
        return best[0] if len({(file.path, scope.name) for file, scope in best}) == 1 else None


def _stem(path: str) -> str:
    return re.sub(r"(?<=.)\.\w+\Z", "", path.rpartition("/")[2]).lstrip("_")


def _similarity(one: str, other: str) -> float:
    first, second = (re.sub(r"[_-]", "", name.lower()) for name in (one, other))
    return SequenceMatcher(None, first, second).ratio()
