"""A loop's page: its tasks, assumptions and findings, as people and agents really write them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vaultmem.base.lines import one_line
from vaultmem.base.regex import lazy
from vaultmem.errors import InvalidInputError
from vaultmem.text import entries
from vaultmem.text.escaping import unescape
from vaultmem.text.fields import without_fields
from vaultmem.text.markdown import Span
from vaultmem.text.model import Page

OPEN, DONE, BLOCKED = "open", "done", "blocked"
ASSUMPTIONS, FINDINGS, TASKS = "Assumptions", "Findings", "Tasks"
_CHECKBOX = lazy(r"^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[([^\]\n]?)\][ \t]+(?=\S)", re.M)
_ANY_BOX = lazy(r"((?:[\s>]|[-*+]\s|\d+[.)]\s)+)\[.\](.*)")
_COMMENT = lazy(r"(?<!\\)%%.*?%%", re.S)
_STATES = {"x": DONE, "✓": DONE, "✔": DONE} | dict.fromkeys("!-b?~", BLOCKED)
_SAID_BLOCKED = lazy(r"[(\[#](?i:blocked)\b|\bBLOCKED\b|(?:^|[-—–:,.] +|\*\*)(?i:blocked)(?:\*\*|:|$| on\b| by\b)")


class Task(NamedTuple):
    text: str
    state: str


def body(goal: str, context: Sequence[str], assumptions: Sequence[str], tasks: Sequence[str]) -> str:
    sections = {
        "Goal": [entries.render(goal, {}, marker="")],
        "Context": [entries.render(text, {}) for text in context],
        ASSUMPTIONS: [entries.render(text, {}) for text in assumptions],
        TASKS: [entries.render(text, {}, marker="- [ ] ") for text in tasks],
        FINDINGS: [],
    }
    return "\n".join(
        f"## {title}\n" + "".join(f"\n{line}" for line in lines) + ("\n" if lines else "")
        for title, lines in sections.items()
    )


def tasks_of(page: Page) -> list[Task]:
    """Return the page's tasks, including nested ones, but none in code or in a comment."""
    found = {}
    comments = [Span(*comment.span()) for comment in _COMMENT.finditer(page.prose)]
    for start, end in _areas(page, TASKS):
        for box in _CHECKBOX.finditer(page.text, start, end):
            if not any(span.start <= box.start(1) < span.end for span in page.structure.literal + comments):
                text = unescape(one_line(page.text[box.end() : end].partition("\n")[0]))
                found[box.start()] = Task(
                    text, _STATES.get(box[1].lower()) or (BLOCKED if says_blocked(text) else OPEN)
                )
    return list(found.values())


def ticked(text: str, line: int, *, done: bool) -> tuple[str, str]:
    """Return the text with the checkbox on that line set, and the task's words."""
    lines = text.split("\n")
    if not (box := _ANY_BOX.match(lines[line - 1]) if 0 < line <= len(lines) else None):
        raise InvalidInputError(f"Line {line} has no checkbox. Reload the page.")
    lines[line - 1] = f"{box[1]}[{'x' if done else ' '}]{box[2]}"
    return "\n".join(lines), unescape(without_fields(box[2]).strip())


def says_blocked(text: str) -> bool:
    return bool(_SAID_BLOCKED.search(text))


def notes_of(page: Page, title: str) -> list[str]:
    """The list items and paragraphs under that heading."""
    notes = []
    for start, end in _areas(page, title):
        for block in (page.text[span.start : span.end] for span in page.structure.blocks if start < span.start < end):
            if entries.parse(block):
                notes += [entry.text for entry in entries.in_section(Page("", block), None)]
            elif not block.startswith("#"):
                notes.append(unescape(one_line(block)))
    return list(dict.fromkeys(notes))


def problem_of(page: Page) -> str:
    """Return why the page cannot be run as a loop, or "" if it can."""
    if page.frontmatter.problem or "\0" in page.text:
        return "its frontmatter or its encoding is damaged"
    if page.type != "loop":
        return "its type is not loop"
    return "" if tasks_of(page) else f"it has no checkboxes under the heading {TASKS}"


def has_ended(page: Page) -> bool:
    return page.retired or bool(page.frontmatter.text("outcome"))


def _areas(page: Page, title: str) -> Iterator[tuple[int, int]]:
    for section in page.sections:
        if section.trail[-1].casefold().strip("*_: ") == title.casefold():
            yield section.start, section.end
