"""Find and resolve the conflict markers that git or another tool left in a page."""

import re
from dataclasses import dataclass

from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text.callouts import Keep
from vaultmem.text.markdown import Span

_MARKER = lazy(r"^(?P<mark><{7,}|\|{7,}|={7,}|>{7,})(?P<label>[ \t].*)?$\n?", re.M)


@dataclass(frozen=True)
class Markers:
    """One conflict. Every span is of whole lines."""

    span: Span
    lines: list[Span]  # the markers themselves
    sides: tuple[Span, Span] | None  # None if a marker is missing, or it is not clear which line divides the sides


def may_have(text: str) -> bool:
    return "<<<<<<<" in text or ">>>>>>>" in text


def find(text: str, fences: list[Span]) -> list[Markers]:
    """Return the conflicts in the text. Markers that open inside one of the code `fences` are ignored."""
    found = []
    group: list[re.Match[str]] = []
    for marker in _MARKER.finditer(text):
        kind = marker["mark"][0]
        if group and len(marker["mark"]) == len(group[0]["mark"]):
            group.append(marker)
            if kind == ">":
                found.append(_conflict(group))
                group = []
        elif not group and kind in "<>" and not any(start <= marker.start() < end for start, end in fences):
            if kind == "<":
                group = [marker]
            elif _is_leftover(marker):
                found.append(_conflict([marker]))
    if group and _is_leftover(group[0]):
        found.append(_conflict(group[:1]))
    return found


def _is_leftover(marker: re.Match[str]) -> bool:
    """Whether a marker without its partner is git's, with one name after it, and no decoration or deep quote."""
    return len(marker["mark"]) == 7 and bool(
        re.fullmatch(r" (\w\S*( \(.*\))?|Updated upstream|Stashed changes)\s*", marker["label"] or "")
    )


def _conflict(group: list[re.Match[str]]) -> Markers:
    lines = [Span(*marker.span()) for marker in group]
    is_clear = "".join(marker["mark"][0] for marker in group) in ("<=>", "<|=>")
    sides = (Span(lines[0].end, lines[1].start), Span(lines[-2].end, lines[-1].start)) if is_clear else None
    return Markers(Span(lines[0].start, lines[-1].end), lines, sides)


def masked(text: str, conflicts: list[Markers]) -> str:
    """The text with letters in place of the markers, which Markdown would take for a heading and a quote."""
    characters = list(text)
    for start, end in (line for conflict in conflicts for line in conflict.lines):
        characters[start:end] = re.sub(r".", "x", text[start:end])
    return "".join(characters)


def settle(text: str, conflict: Markers, keep: Keep) -> str:
    """Resolve a conflict and remove its markers. "text" keeps the first side, and "callout" the second."""
    if conflict.sides is None:
        raise InvalidInputError(
            "These conflict markers are incomplete, nested, or mixed with a heading's underline. "
            "Edit the page to what it should say, and remove the marker lines."
        )
    first, second = (text[start:end] for start, end in conflict.sides)
    kept = {"text": first, "callout": second, "both": first + second}[keep]
    return text[: conflict.span.start] + kept + text[conflict.span.end :]
