"""Compare a stamp's anchors with a tree, and say in one line what became of the code."""

from vaultmem.anchors import evidence
from vaultmem.anchors.code_file import SKETCH_HASH
from vaultmem.anchors.evidence import ABSENT, FAILURES, VALUE, Evidence
from vaultmem.anchors.mentions import Mentions
from vaultmem.anchors.successors import Location, Successors
from vaultmem.anchors.trees import Tree, WorkingTree
from vaultmem.results.code import Finding, worst_first
from vaultmem.text.code_stamps import Anchor, Stamp

DIFFERS = "differs in this checkout"

_REWRITTEN, _MIN_SAMPLE = 0.65, 4  # the share of its sampled identifiers below which a definition is, and their number


def check(stamp: Stamp, words: str, tree: Tree) -> Finding:
    """Return the worst finding of all anchors. `words` are the claim's."""
    mentions = Mentions(words)
    anchors = stamp.anchors
    if any(mentions.names_file(anchor.path) for anchor in anchors):  # release 0.2 also stamped uncited code
        anchors = tuple(anchor for anchor in anchors if mentions.cites(anchor.path, anchor.symbol))
    return worst_first(_Check(anchor, stamp.commit, mentions, tree).finding() for anchor in anchors)[0]


def check_here(stamp: Stamp, words: str, tree: WorkingTree, *, is_unnamed: bool) -> Finding:
    """Like `check`, but allow for a checkout that is sparse, or that never had the code.

    `is_unnamed` says that only the name of its folder tells which repository this is.
    """
    if any(not tree.file(anchor.path) and tree.is_left_out(anchor.path) for anchor in stamp.anchors):
        return Finding("unchecked", note="this sparse checkout lacks its file")
    found = check(stamp, words, tree)
    if not (found.is_doubt and stamp.commit and tree.is_repository):
        return found
    then = tree.at(stamp.commit)
    if not then and is_unnamed:
        return Finding("unchecked", note="this repository lacks the commit at which it was written")
    if then and _has_moved_on(tree, then, [anchor.path for anchor in stamp.anchors]):
        return found
    note = found.note.replace(" is no longer in ", " is not in ").replace(" no longer exists", " does not exist")
    return found._replace(note=f"{DIFFERS}: {note}")


def _has_moved_on(tree: Tree, then: Tree, paths: list[str]) -> bool:
    """Whether this checkout has changed the files since. If not, the stamped code was uncommitted and is elsewhere."""
    if tree.git("merge-base", "--is-ancestor", then.commit, "HEAD") is None:
        return False
    return any(tree.hash_of(path) != then.hash_of(path) for path in paths) or bool(
        tree.git("rev-list", "-1", f"{then.commit}..HEAD", "--", *(f":(literal){path}" for path in paths))
    )


def _is_firm(one: Evidence) -> bool:
    """Whether it still counts in code that has been reworked."""
    return bool(one.terms) and one.reach != ABSENT and (bool(one.pinned) or one.terms[0].kind != "word")


class _Check:
    def __init__(self, anchor: Anchor, commit: str, mentions: Mentions, tree: Tree) -> None:
        self._anchor, self._mentions, self._file = anchor, mentions, tree.file(anchor.path)
        self._successors = Successors(anchor, tree, commit)
        self._name = anchor.symbol.rpartition(".")[2]
        self._names_symbol = self._name in mentions.names + mentions.capitalised
        self._evidence = evidence.parse(anchor.evidence, mentions)

    def finding(self) -> Finding:
        path, file, successors = self._anchor.path, self._file, self._successors
        if file and file.hash == self._anchor.content:
            return Finding("unchanged", path=path)
        if file and (own := successors.in_file(file)):
            if intact := [place for place in own if not self._lost(place)]:
                is_rewritten = self._name and all(map(self._is_rewritten, intact))
                note = f"`{self._name}` in {path} has been rewritten"
                return Finding("changed", "", note, path) if is_rewritten else Finding("unchanged", path=path)
            return self._moved(place) if (place := self._elsewhere()) else self._judged(own[0])
        if (
            place := successors.by_name()
            or self._respelt()
            or self._elsewhere()
            or successors.renamed()
            or successors.rewritten()
        ):
            return self._judged(place)
        if not file:
            return Finding("changed", "", f"{path} no longer exists", path)
        if self._names_symbol and not file.uses(self._name):
            return Finding("changed", "", f"`{self._name}` is no longer in {path}", path)
        whole = Location(file, file.whole)  # the definition may have a form that is not recognised
        lost = [one for one in self._lost(whole) if one.terms and one.reach != ABSENT]
        return self._changed(whole, lost[0]) if lost else Finding("unchanged", path=path)

    def _is_rewritten(self, place: Location) -> bool:
        """Whether little of the definition is left, and no value that the memory gives speaks for it."""
        sketch = self._anchor.sketch
        if any(term.kind == "value" for one in self._evidence if one.reach != ABSENT for term in one.terms):
            return False
        return len(sketch) >= _MIN_SAMPLE * SKETCH_HASH and place.file.share_of(sketch, place.scope) < _REWRITTEN

    def _respelt(self) -> Location | None:
        file = self._file
        scopes = file.definitions(self._successors.new_name(self._name, file)) if file and self._name else []
        return Location(file, scopes[0]) if file and scopes else None

    def _judged(self, place: Location) -> Finding:
        """Say what the place has lost. A name that has only been respelt has moved."""
        if not (lost := self._lost(place)):
            return self._moved(place)
        gone = (term for one in lost for term in one.terms if one.reach != ABSENT and term.kind == "name")
        term = next((term for term in gone if not evidence.places(term, *place)), None)
        if term and (name := self._successors.new_name(term.text, place.file)):
            lost = [one for one in lost if term not in one.terms and _is_firm(one)]
            now = f"{place.file.path}#{name}"
            if not lost:
                return Finding("moved", now, f"`{term.typed}` moved to {now}", place.file.path)
        return self._changed(place, lost[0])

    def _elsewhere(self) -> Location | None:
        """Find what the memory says in another place, unless it names the definition that held it."""
        places = () if self._names_symbol else self._successors.by_evidence(self._evidence)
        return next((place for place in places if not self._lost(place)), None)

    def _lost(self, place: Location) -> list[Evidence]:
        """Return the evidence that no longer holds there. Renamed or moved code has been reworded too."""
        lost = [one for one in self._evidence if not one.holds(*place)]
        if place.scope.name != self._name:
            lost = [one for one in lost if all(term.text != self._name for term in one.terms)]
        if place.scope.name == self._name and place.file is self._file:
            return lost
        is_same_definition = place.scope.name == self._name != ""
        return [
            one
            for one in lost
            if (is_same_definition if one.reach == ABSENT else _is_firm(one) and not one.without_words().holds(*place))
        ]

    def _moved(self, place: Location) -> Finding:
        """A move matters only if the memory gives the old name or file."""
        path, name = place.file.path, place.scope.name
        now = f"{path}#{name}" if self._names_symbol else path
        is_renamed = self._names_symbol and name != self._name
        is_wrong = is_renamed or (path != self._anchor.path and self._mentions.names_file(self._anchor.path))
        return Finding("moved", now, f"moved to {now}", path) if is_wrong else Finding("unchanged", now, "", path)

    def _changed(self, place: Location, lost: Evidence) -> Finding:
        file, scope = place
        where = f"`{scope.name}` in {file.path}" if scope.name else file.path
        first, *others = [f"`{term.typed}`" for term in lost.terms] or [""]
        if not lost.terms:
            note = f"{where} {'raises or warns differently now' if lost.pinned == FAILURES else 'has other values now'}"
        elif lost.reach == ABSENT:
            note = (
                f"`{next(term.typed for term in lost.terms if evidence.places(term, file, scope))}` is now in {where}"
            )
        elif gone := [term for term in lost.terms if not evidence.places(term, file, scope)]:
            is_elsewhere = evidence.places(gone[0], file, file.whole)
            note = f"`{gone[0].typed}` is no longer in {where if is_elsewhere else file.path}"
        elif lost.pinned:
            note = f"the {'value of' if lost.pinned == VALUE else 'list at'} {first} has changed in {file.path}"
        else:
            note = f"{first} no longer goes with {', '.join(others)} in {where}"
        return Finding("changed", "" if file is self._file else self._moved(place).now, note, file.path)
