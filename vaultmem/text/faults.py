"""Find mistakes that make a page parse differently than its author meant, each with its cause."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.text import builtins, entries, facts, triggers
from vaultmem.text.fields import CONFIDENCE_LEVELS, confidence_of
from vaultmem.text.frontmatter import KNOWN_KEYS, typing_mistake
from vaultmem.text.model import Page
from vaultmem.text.types import DECIDED, RETIRED_STATUSES, UNDECIDED

_FACT_WITHOUT_MARKER = lazy(rf"(?m)^[ \t]*(?:[•·–—・]|[-+](?![\s-])).*\s\^{entries.OWN_ID}\b")
_KEYS = "|".join(sorted({*KNOWN_KEYS, "confidence", "trigger_phrases"}))
_HEAD_LINES = 12  # how far down a misplaced block is looked for
_KNOWN_KEY_LINE = lazy(rf"[ \t]*(?:{_KEYS})[ \t]*[:：=]", re.I)
_YAML_LINE = lazy(r"\s*(?:[\w -]+[:：=]|-\s|#|$)|\s")
_FENCE = lazy(r"\W*[-–—]{2,}\s*(?:ya?ml)?\s*|\s*(?:[–—]|\+\+\+|\*\*\*|___|```(?:ya?ml)?)\s*")
_CURLY = lazy(r"[“”„‘’«»]")
_TEMPLATE_CODE = lazy(r"\{\{|<%")
_NO_TRIGGER = (
    "this item is no trigger. Each is an item of its own, with its value in backticks and nothing after or under it: "
    "before `git push`, before editing `gen/**`, unless `git push --dry-run`, on branch `main`, or block"
)
_CONFIDENCES = f"Use 0 to 1, a percentage, or one of: {', '.join(CONFIDENCE_LEVELS)}"


class Fault(NamedTuple):
    line: int
    kind: str  # "frontmatter", "confidence", "fact", "trigger", "encoding", or "status" for what may be meant so
    message: str


def faults_of(page: Page) -> list[Fault]:
    found = [*_nuls(page), *_block_faults(page)]
    if not builtins.is_template(page):
        found += [*_value_faults(page), *_fact_faults(page), *_trigger_faults(page)]
    return found


def _nuls(page: Page) -> Iterator[Fault]:
    if (first := page.text.find("\0")) >= 0:
        yield Fault(
            page.line_of(first),
            "encoding",
            "holds NUL bytes, as when PowerShell's >> adds UTF-16 to a UTF-8 file, so that text is not found "
            "and the page is not merged. Remove the NULs and save it as UTF-8",
        )


def _block_faults(page: Page) -> Iterator[Fault]:
    if found := re.match(r"line (\d+): (.*)", page.frontmatter.problem, re.S):
        yield Fault(int(found[1]), "frontmatter", f"bad frontmatter: {found[2]}")
    elif unread := _unread_block(page):
        yield Fault(unread[0], "frontmatter", f"frontmatter is read as text: {unread[1]}")


def _unread_block(page: Page) -> tuple[int, str] | None:
    """The line and the cause, if the body begins with what was meant as frontmatter."""
    start = page.frontmatter.body_start
    lines = page.text[start : start + 8000].split("\n")
    fences = [number for number, line in enumerate(lines) if _FENCE.fullmatch(line)]
    for opening, closing in zip([-1, *fences], fences, strict=False):
        inside = lines[opening + 1 : closing]
        if opening >= _HEAD_LINES or not (
            any(map(_KNOWN_KEY_LINE.match, inside)) and all(map(_YAML_LINE.match, inside))
        ):
            continue
        line = page.line_of(start) + max(opening, 0)
        before = [text for text in lines[: max(opening, 0)] if text.strip()]
        pair = {lines[opening].rstrip(), lines[closing].rstrip()}
        if start:
            is_second = opening >= 0 and not before and pair == {"---"}
            return (line, "this is a second block. Move its keys into the first") if is_second else None
        if opening < 0:
            return (line, "the opening --- is missing") if lines[closing].rstrip() == "---" else None
        if before:
            is_quoted = len(before) > 1 and any(text.lstrip().startswith(("```", "~~~")) for text in before)
            is_meant = pair == {"---"} and not is_quoted
            return (line, "there is text before the block. Move the block to line 1") if is_meant else None
        if pair != {"---"}:
            return line, f"its fences must be --- alone on a line, not {min(pair - {'---'})!r}"
        for number, text in enumerate(inside, line + 1):
            if cause := typing_mistake(text):
                return number, cause
    return None


def _value_faults(page: Page) -> Iterator[Fault]:
    block = page.frontmatter
    for entry in block.entries:
        value = block.text(entry.key.text)
        if not value or _TEMPLATE_CODE.search(value):
            continue
        kind, message = "frontmatter", ""
        if entry.name in ("type", "status", "confidence", "project", "id", "tags") and _CURLY.match(value):
            message = (
                f"the curly quotes in `{entry.name}: {value[:40]}` are part of the value. Use straight quotes, or none"
            )
        elif entry.name == "confidence" and confidence_of(value) is None:
            kind, message = "confidence", f"the confidence {value[:40]!r} is unknown, so it is ignored. {_CONFIDENCES}"
        elif entry.name == "status" and value.casefold() not in (*DECIDED, *UNDECIDED) and not page.retired:
            kind = "frontmatter" if get_close_matches(value.casefold(), RETIRED_STATUSES, cutoff=0.75) else "status"
            message = (
                f"the status {value[:40]!r} is unknown, so the page stays in recall. "
                "Only rejected, superseded and archived keep it out"
            )
        elif (
            value.casefold() in RETIRED_STATUSES
            and not block.find("status")
            and get_close_matches(entry.name, ["status"], cutoff=0.7)
        ):
            message = f"the key {entry.key.text[:40]!r} is not `status`, so the page stays in recall"
        if message:
            yield Fault(page.line_of(entry.start), kind, message)


def _fact_faults(page: Page) -> Iterator[Fault]:
    if facts.pins_all(page) and not facts.facts_of(page):
        yield Fault(1, "status", "`pinned` pins nothing here. For briefings, list the rules under `## Facts`")
    for line in _FACT_WITHOUT_MARKER.finditer(page.prose) if "^f" in page.text else ():
        message = "this fact is not a list item, so it is read as plain text. Start the line with `- `"
        yield Fault(page.line_of(line.start()), "fact", message)
    for written, fact in facts.with_borrowed_id(page):
        message = f"an earlier fact has the id ^{written.id} too, so a link finds only that. Give this one ^{fact.id}"
        yield Fault(page.line_of(fact.lead.start), "fact", message)
    for fact in entries.in_section(page, facts.HEADING) if "::" in page.text else ():
        if (value := fact.fields.get("confidence")) and confidence_of(value) is None:
            message = f"the confidence {value[:40]!r} is unknown, so it is ignored. {_CONFIDENCES}"
            yield Fault(page.line_of(fact.lead.start), "confidence", message)


def _trigger_faults(page: Page) -> Iterator[Fault]:
    for fact in facts.facts_of(page) if facts.may_have(page.text) else ():
        if fact.lead.end == fact.span.end:
            continue
        own = facts.triggers_of(page, fact)
        messages = [*own.faults()]
        if own.block and not facts.is_rule(page, fact):
            messages.append("an agent's own idea cannot block. To make this your rule, delete its line `inferred`")
        yield from (Fault(page.line_of(fact.lead.start), "trigger", message) for message in messages)
        for start in triggers.attempts(facts.lines_of(page, fact)):
            yield Fault(page.line_of(fact.span.start + start), "trigger", _NO_TRIGGER)
    for start in triggers.starts(page.text):
        is_in_fact = any(fact.span.start <= start < fact.span.end for fact in facts.facts_of(page))
        if not is_in_fact and page.prose[start : page.text.index("`", start)].strip():
            yield Fault(page.line_of(start), "trigger", "a trigger works only under a fact. Move both under `## Facts`")
