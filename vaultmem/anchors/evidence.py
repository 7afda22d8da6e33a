"""Evidence: which of a memory's terms the code holds, which stand close together, and which it lacks.

It is stored as hashes of the memory's own terms, so a stamp holds no source text. Distances leave out spaces,
so reformatting changes nothing.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from vaultmem.anchors.code_file import CodeFile, Scope
from vaultmem.anchors.mentions import TERM_HASH, Mentions, Term
from vaultmem.base.hashes import short_hash
from vaultmem.base.regex import lazy
from vaultmem.text.code_stamps import Anchor

WEIGHTS = {"name": 3.0, "value": 2.0, "word": 1.0}
IN_FILE, ABSENT = "*", "!"
VALUE, LIST, FAILURES, LITERALS = "=", "~", "^", "@"

_NEAR, _STEP, _SLACK = 60, 10, 60  # characters without spaces
_MIN_WEIGHT = 3.0  # of a group
_LARGE_GROUP = 4  # terms; it may lose one plain word
_MIN_WORD = 5  # letters, for a word that counts alone
_MAX_GROUPS, _MAX_SINGLE, _MAX_ABSENT, _MAX_PLACES = 2, 6, 12, 200
_SPELLING = lazy(r"([!*]?)([0-9a-z]*)(?:\+(\d+))?(?:([=~^@])([0-9a-z]{2}))?")
_STATEMENT_END = lazy(r"(?<![,(\[=+|&?\\\s])[ \t]*\n(?!\s*[.?:|&+)\]])")
_VALUE_AFTER = lazy(
    r"""["']?\s*(?::\s*[\w.| ]+(?:\[[^=]*\])?[\w.| ]*=|[:=(<>,]+)\s*["'^~>=]*(?:[\w.]+\()?"""
    r"((?:\d[\w.]*+(?:, (?=\d)|[ *]*+))+|(?i:true|false|none|null)\b)"
)
_STRINGS = lazy(r"""[(\[{]\s*((?:["'][^"'\n]*["']\s*+,?+\s*+)+)[)\]}]""")
_ANNOTATION = lazy(r":[\w.|]+(?:\[[^=]*\])?[\w.|]*(?==)")
_LITERAL = lazy(r"""(?<=["'])[^"'\s,]+(?=["'])|\b\d\w*""")
_FAILURE = lazy(r"\b(?:raise|throw|panic|warn)\b")
_KEYWORDS = "argument class const default function module object option return string value"

Span = tuple[int, int]
Found = dict[Term, list[Span]]


class Evidence(NamedTuple):
    terms: tuple[Term, ...]
    reach: str = ""  # in the scope; IN_FILE if only the scope held it, so that it may move to a helper; or ABSENT
    spread: int = 0  # how far the other terms were from the first, in steps
    pinned: str = ""  # the VALUE or LIST at the first term; or with no terms, the scope's FAILURES or LITERALS
    digest: str = ""  # of that

    def spelled(self) -> str:
        terms = "".join(term.hash for term in self.terms)
        return f"{self.reach}{terms}{f'+{self.spread}' if self.spread else ''}{self.pinned}{self.digest}"

    def without_words(self) -> "Evidence":
        return self._replace(terms=(*self.terms[:1], *(term for term in self.terms[1:] if term.kind != "word")))

    def holds(self, file: CodeFile, scope: Scope) -> bool:
        if not self.terms:
            return _scope_digest(self.pinned, file, scope) == self.digest
        if self.reach == ABSENT:
            return not any(places(term, file, scope) for term in self.terms)
        return any(self.occurrences(file, file.whole if self.reach else scope))

    def occurrences(self, file: CodeFile, scope: Scope) -> Iterator[Span]:
        first, *others = (places(term, file, scope) for term in self.terms)
        limit = self.spread * _STEP + _SLACK
        for span in first:
            far = [
                term
                for term, own in zip(self.terms[1:], others, strict=True)
                if not any(_distance(file, span, other) <= limit for other in own)
            ]
            is_near = not far or (len(self.terms) >= _LARGE_GROUP and len(far) == 1 and far[0].kind == "word")
            if is_near and (not self.pinned or _digest(self.pinned, file, span) == self.digest):
                yield span


def parse(spellings: Sequence[str], mentions: Mentions) -> list[Evidence]:
    """Return the evidence whose terms the memory has. Another release may have split its text differently."""
    known, found = {term.hash: term for term in mentions.terms}, []
    for match in filter(None, map(_SPELLING.fullmatch, spellings)):
        reach, hashes, spread, pinned, digest = match.groups("")
        terms = [known.get(one) for one in re.findall("." * TERM_HASH, hashes)]
        if all(terms) and (terms or pinned in (FAILURES, LITERALS)):
            found.append(Evidence(tuple(filter(None, terms)), reach, int(spread or 0), pinned, digest))
    return found


def says_the_same(anchors: Sequence[Anchor], mentions: Mentions) -> bool:
    """Whether a memory names these places, has all the terms of their evidence, and gives no other number."""
    spellings = [one for anchor in anchors for one in anchor.evidence if not one.startswith(ABSENT)]
    found = parse(spellings, mentions)
    terms = {term.text for one in found for term in one.terms}
    is_named = any(mentions.names_file(one.path) or one.symbol.rpartition(".")[2] in mentions.names for one in anchors)
    return is_named and len(found) == len(spellings) and terms.issuperset(mentions.numbers)


def spellings(mentions: Mentions, file: CodeFile, scope: Scope) -> tuple[str, ...]:
    """Return the evidence as it is stored, without any that would not hold when read back: two terms may hash alike."""
    spelled = (one.spelled() for one in gather(mentions, file, scope))
    return tuple(text for text in spelled if all(one.holds(file, scope) for one in parse([text], mentions)))


def gather(mentions: Mentions, file: CodeFile, scope: Scope) -> list[Evidence]:
    """Return what the scope shows of the memory."""
    owners = {scope.outer, mentions.owners.get(scope.name)}
    found = {term: places(term, file, scope) for term in mentions.terms if term.typed not in owners}
    held = [term for term in found if found[term] and term.kind == "name"]
    evidence = [Evidence((term,)) for term in held if term.text != scope.name]
    said = " ".join([scope.name, *mentions.names, _KEYWORDS]).lower()
    words = (term for term in found if found[term] and term.kind == "word" and _counts_alone(term, file))
    evidence += [Evidence((term,), IN_FILE) for term in words if term.text not in said]
    evidence = evidence[:_MAX_SINGLE] + _groups(file, scope, found)
    if mentions.states_value:  # the code may have the number in another unit, or a switch in other words
        pins = (Evidence((term,), pinned=VALUE, digest=_digest(VALUE, file, at)) for term in held for at in found[term])
        evidence += [pin for pin in pins if pin.digest][:1]
    if mentions.is_exclusive:
        evidence += _lists(file, found)
    evidence = [one._replace(reach=IN_FILE) if _is_only_in(one, file, scope) else one for one in evidence]
    is_constant = scope.name in mentions.names and file.kind_of(scope) == "value"
    is_pinned = any(len(one.terms) > 1 or one.pinned == VALUE for one in evidence)
    if is_constant and (mentions.is_exclusive or mentions.states_value) and not is_pinned:
        evidence.append(Evidence((), pinned=LITERALS, digest=_scope_digest(LITERALS, file, scope)))
    if mentions.is_negative:
        absent = sorted((term for term in found if not found[term] and term.kind != "value"), key=lambda one: one.kind)
        evidence += [Evidence(tuple(absent[:_MAX_ABSENT]), ABSENT)] if absent else []
    if mentions.is_negative and scope.name:
        evidence.append(Evidence((), pinned=FAILURES, digest=_scope_digest(FAILURES, file, scope)))
    return evidence


def places(term: Term, file: CodeFile, scope: Scope) -> list[Span]:
    """Return where the scope holds the term: a name exactly, and a word also as a part of an identifier."""
    code = file.code
    if term.kind == "name":
        is_loose = "-" in term.text or file.is_manifest  # headers and packages are spelt in any case
        found = _pattern(term, is_loose).finditer(file.lowered if is_loose else code, scope.start, scope.end)
        return [match.span() for match in found if _starts_name(code, match.start())][:_MAX_PLACES]
    spans = (match.span() for match in _pattern(term, file.is_manifest).finditer(file.lowered, scope.start, scope.end))
    if term.kind == "value":
        return [span for span in spans if not re.fullmatch(r"[\w.]", code[span[0] - 1 : span[0]])][:_MAX_PLACES]
    return [span for span in spans if _is_boundary(code, span[0])][:_MAX_PLACES]


@lru_cache(512)
def _pattern(term: Term, is_loose: bool) -> re.Pattern[str]:
    if term.kind == "name":
        ending = r"(?![\w-])" if "-" in term.text else r"(?![\w$])"
        return re.compile(re.escape(term.text.lower() if is_loose else term.text) + ending)
    if term.text[0].isdigit():
        digits = "_?".join(map(re.escape, term.text.removesuffix(".0")))
        return re.compile(rf"{digits}(?!\d)" if is_loose else rf"{digits}(?:\.0+)*(?![\d_]|\.\d)")  # 6 for 6.13.0
    return re.compile(re.escape(term.text) + (r"\b" if term.kind == "value" else ""))


def has_value(file: CodeFile, span: Span) -> bool:
    """Whether a number or a switch is assigned to what stands there."""
    return bool(_VALUE_AFTER.match(file.code, span[1]))


def _counts_alone(word: Term, file: CodeFile) -> bool:
    if file.is_manifest:  # its description has all kinds of words
        return word.typed.lower() in file.dependencies or len(word.text) >= 2 * _MIN_WORD
    return len(word.text) >= _MIN_WORD


def _starts_name(code: str, at: int) -> bool:
    """Whether an identifier starts here, or only underscores come before."""
    return not code[max(at - 3, 0) : at].rstrip("_")[-1:].isalnum()


def _is_boundary(code: str, at: int) -> bool:
    return not at or not code[at - 1].isalpha() or (code[at].isupper() and code[at - 1].islower())


def _distance(file: CodeFile, one: Span, other: Span) -> int:
    start, end = min(one[1], other[1]), max(one[0], other[0])
    return len(_ANNOTATION.sub("", "".join(file.code[start:end].split()))) if end - start < 2000 else end - start


def _groups(file: CodeFile, scope: Scope, found: Found) -> list[Evidence]:
    """Return the heaviest sets of terms that stand close together in one statement."""
    hits = sorted((span, term) for term, own in found.items() for span in own)
    names = [span for span, term in hits if term.kind == "name"]
    # A part of a name that the memory gives whole says nothing more.
    hits = [(at, term) for at, term in hits if term.kind == "name" or not any(a <= at[0] < b for a, b in names)]
    groups: dict[frozenset[Term], tuple[float, Evidence]] = {}
    for number, (span, _) in enumerate(hits):
        ending = _STATEMENT_END.search(file.code, span[0], min(scope.end, span[0] + 2000))
        near = {
            term: at
            for at, term in reversed(hits[number : number + 12])
            if (not ending or at[0] < ending.start()) and _distance(file, span, at) <= _NEAR
        }
        if len(near) > 1 and (weight := sum(WEIGHTS[term.kind] for term in near)) >= _MIN_WEIGHT:
            terms = sorted(near, key=lambda term: (-WEIGHTS[term.kind], near[term]))
            spread = max(_distance(file, near[terms[0]], at) for at in near.values())
            made = weight - spread / 100, Evidence(tuple(terms), spread=round(spread / _STEP))
            groups[frozenset(near)] = max(made, groups.get(frozenset(near), made))
    chosen: list[Evidence] = []
    for _, group in sorted(groups.values(), reverse=True):
        if len(chosen) < _MAX_GROUPS and not any(set(group.terms) <= set(other.terms) for other in chosen):
            chosen.append(group)
    return chosen


def _lists(file: CodeFile, found: Found) -> list[Evidence]:
    """Pin the list of strings that the memory has two or more terms of, counting the list's name."""
    named: dict[str, list[Term]] = {}
    for term, own in found.items():
        for digest in dict.fromkeys(filter(None, (_digest(LIST, file, span) for span in own))):
            named.setdefault(digest, []).append(term)
    best = max(named, key=lambda digest: len(named[digest]), default="")
    return [Evidence((named[best][0],), pinned=LIST, digest=best)] if best and len(named[best]) > 1 else []


def _digest(kind: str, file: CodeFile, span: Span) -> str:
    """Return a hash of the values at a term, or "" if it has none. At ten bits it tells little of a secret."""
    code, (start, end) = file.code, span
    if kind == VALUE:
        match = _VALUE_AFTER.match(code, end)
        return short_hash(re.sub(r"\.0+\b|[_ ]", "", match[1].lower()), 2) if match else ""
    opening = max(code.rfind(bracket, max(start - 2000, 0), start) for bracket in "([{")
    match = _STRINGS.match(code, opening) if opening >= 0 else None
    if not (match and start < match.end()):
        match = _STRINGS.search(code, end, end + 2000)
        match = match if match and re.fullmatch(r"[^\n=]*= *[\w. (]*\s*", code[end : match.start()]) else None
    return short_hash(" ".join(sorted(re.findall(r"""["']([^"'\n]*)["']""", match[1]))), 2) if match else ""


def _scope_digest(kind: str, file: CodeFile, scope: Scope) -> str:
    """Return a hash of the ways in which the scope fails, or of its strings and numbers."""
    found = (_FAILURE if kind == FAILURES else _LITERAL).findall(file.code, scope.start, scope.end)
    return short_hash(" ".join(sorted(set(found))), 2)


def _is_only_in(evidence: Evidence, file: CodeFile, scope: Scope) -> bool:
    return bool(scope.name) and all(scope.start <= at < scope.end for at, _ in evidence.occurrences(file, file.whole))
