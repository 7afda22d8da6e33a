"""Find the places in a tree that a memory is about."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vaultmem.anchors import evidence
from vaultmem.anchors.code_file import CodeFile, Scope, defined_in
from vaultmem.anchors.mentions import Mentions, Term
from vaultmem.anchors.trees import Tree, is_side_file
from vaultmem.text.code_stamps import Anchor

_MAX_ANCHORS, _MAX_FILES, _MAX_NAMESAKES, _MAX_SEARCHED, _MAX_SCOPES = 3, 8, 6, 12, 30
# What a place gains, beside the weights of the terms that it holds.
_NAMED_FILE, _DEFINED, _SUBJECT, _FIRST_SUBJECT, _OWNER, _VALUE = 6.0, 4.0, 1.0, 2.0, 3.0, 2.0
_NEAR = 3.0
_SIDE_FILE, _WHOLE_FILE, _DOUBLING = -8.0, -2.0, -0.7


class _Option(NamedTuple):
    score: float
    file: CodeFile
    scope: Scope
    held: frozenset[Term]


def anchors_for(
    mentions: Mentions, tree: Tree, known: Sequence[str] = (), folder: str = ""
) -> tuple[list[Anchor], float]:
    """Return the anchors, and how well the code fits the memory. `known` are files to take as named.

    `folder` is where the writer works, from the root and with a final slash. A file in it goes before its namesakes.
    """
    if not (mentions.may_cite_code or known):
        return _anchors(mentions, _dependencies(mentions, tree))
    namesakes, named = _named_files(mentions, tree, known, folder)
    others = _searched(tree, names_to_search(mentions, tree, known, folder))
    if not named:
        others += tree.manifests
    places = [
        place for file in dict.fromkeys(named + others) for place in _places(mentions, file, is_named=file in named)
    ]
    if named:
        places = [one for one in places if one.file in named or mentions.cites(one.file.path, one.scope.symbol)]
    places.sort(key=lambda place: -place.score - _NEAR * place.file.path.startswith(folder))
    chosen = _choose(places, mentions, namesakes)
    return _anchors(mentions, chosen or _dependencies(mentions, tree))


def names_to_search(mentions: Mentions, tree: Tree, known: Sequence[str], folder: str) -> list[str]:
    """Return the memory's names that the files which it names do not hold."""
    if not (mentions.may_cite_code or known):
        return []
    named = _named_files(mentions, tree, known, folder)[1]
    missing = [name for name in mentions.cited_names if not any(name in file.code for file in named)]
    return [name for name in missing + ([] if named else mentions.capitalised) if len(name) > 2][:_MAX_SEARCHED]


def _named_files(
    mentions: Mentions, tree: Tree, known: Sequence[str], folder: str
) -> tuple[list[list[str]], list[CodeFile]]:
    """Return the paths that each of the memory's paths may mean, and all those files."""
    namesakes = [found for path in mentions.paths if (found := _namesakes(tree, path, folder))]
    namesakes += [[path] for path in known if tree.lists(path)]
    return namesakes, [file for paths in namesakes for path in paths if (file := tree.file(path))]


def _dependencies(mentions: Mentions, tree: Tree) -> list[_Option]:
    """Return the first manifest that depends on a package which the memory names in plain words."""
    for file in tree.manifests:
        if held := frozenset(mentions.words_among(file.dependencies)):
            return [_Option(0, file, file.whole, held)]
    return []


def _anchors(mentions: Mentions, chosen: list[_Option]) -> tuple[list[Anchor], float]:
    anchors = [
        Anchor(
            file.path,
            scope.symbol,
            file.public_hash,
            file.sketch(scope),
            evidence.spellings(mentions, file, scope) if held else (),
        )
        for _, file, scope, held in chosen
    ]
    return anchors, _weight({term for place in chosen for term in place.held}) + len(chosen)


def _namesakes(tree: Tree, mention: str, folder: str) -> list[str]:
    if "/" in mention and mention.startswith(folder) and tree.lists(mention):
        return [mention]
    paths = tree.ending_with(mention)
    paths = [path for path in paths if path.startswith(folder)] or paths
    if mention in paths:
        return [mention]
    paths = [path for path in paths if not is_side_file(path)] or paths
    return paths if len(paths) <= _MAX_NAMESAKES else []


def _searched(tree: Tree, names: list[str]) -> list[CodeFile]:
    """Return the files that define the names, or hold the rarest of them."""
    holders, definers = defaultdict(set), defaultdict(set)
    tree.search_ahead(names)
    for name in names:
        for path, line in tree.lines_with(name):
            holders[name].add(path)
            if defined_in(line) == name:
                definers[name].add(path)
    scores: dict[str, float] = defaultdict(float)
    for paths in (*holders.values(), *definers.values(), *definers.values()):
        for path in paths:
            scores[path] += (0.2 if is_side_file(path) else 1) / math.sqrt(len(paths))
    best = sorted(scores, key=lambda path: (-scores[path], path))[:_MAX_FILES]
    return [file for file in map(tree.file, best) if file]


def _places(mentions: Mentions, file: CodeFile, *, is_named: bool) -> Iterator[_Option]:
    found = {term: evidence.places(term, file, file.whole) for term in mentions.terms}
    defined = [scope for name in mentions.names + mentions.capitalised for scope in file.definitions(name)]
    around = [file.scope_at(start) for term in found if term.kind == "name" for start, _ in found[term]]
    subjects = [span for term in found if term.text in mentions.subjects for span in found[term]]
    assigned = [span[0] for span in subjects if mentions.states_value and evidence.has_value(file, span)]
    for scope in [file.whole] if file.is_manifest else [*dict.fromkeys([*defined, *around, file.whole])][:_MAX_SCOPES]:
        held = {term for term, own in found.items() if any(scope.start <= start < scope.end for start, _ in own)}
        held |= {term for term in found if scope.outer == term.typed}
        has_name = any(term.kind == "name" and term.text in mentions.cited_names for term in held)
        is_supported = (scope in defined or file.is_manifest) and any(
            len(one.terms) > 1 and one.terms[0].kind != "word" and one.reach != evidence.ABSENT
            for one in evidence.gather(mentions, file, scope)
        )
        if is_named or has_name or is_supported:
            score = _weight(held) + _DOUBLING * math.log2(50 + scope.end - scope.start)
            score += _NAMED_FILE if is_named else _SIDE_FILE * is_side_file(file.path)
            score += _DEFINED * (scope in defined and (scope.name in mentions.subjects or len(held) > 2))
            score += _VALUE * any(scope.start <= start < scope.end for start in assigned)
            yield _Option(score + _named_score(mentions, scope), file, scope, frozenset(held))


def _named_score(mentions: Mentions, scope: Scope) -> float:
    if not scope.name:
        return _WHOLE_FILE
    has_owner = mentions.owners.get(scope.name, "?").lower() in scope.outer.lower()
    is_subject, is_first = scope.name in mentions.subjects, scope.name in mentions.subjects[:1]
    return _SUBJECT * is_subject + _FIRST_SUBJECT * is_first + _OWNER * has_owner


def _weight(terms: Iterable[Term]) -> float:
    return sum(evidence.WEIGHTS[term.kind] for term in terms)


def _choose(ranked: list[_Option], mentions: Mentions, namesakes: list[list[str]]) -> list[_Option]:
    """Return the best place, then those of the named files and definitions that it leaves out."""
    chosen: list[_Option] = []
    for place in ranked:
        paths = {other.file.path for other in chosen}
        is_new_file = any(place.file.path in own and paths.isdisjoint(own) for own in namesakes)
        covered = {term.text for other in chosen for term in other.held}
        is_new_name = place.scope.name in mentions.subjects and place.scope.name not in covered
        if not chosen or (is_new_name and not is_side_file(place.file.path)):
            chosen.append(place)
        elif is_new_file:
            chosen.append(_Option(0, place.file, place.file.whole, frozenset()))
    return chosen[:_MAX_ANCHORS]
