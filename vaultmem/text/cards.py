"""A routine's card: the frontmatter that says when it applies."""

import re

from vaultmem.errors import InvalidInputError
from vaultmem.text.fields import CONFIDENCE_LEVELS, confidence_of
from vaultmem.text.frontmatter import Property
from vaultmem.text.model import Page
from vaultmem.text.types import KINDS, STATUSES, Card

_REQUIRED = {
    "id": "deploy-staging",
    "title": "Deploy to staging",
    "type": "runbook",
    "trigger_phrases": "[deploy to staging]",
}
_LISTS = ("trigger_phrases", "aliases", "cwd_hints", "checklist")
_CHOICES = {"type": KINDS["procedural"], "status": STATUSES}


def card_of(page: Page) -> Card:
    block = page.frontmatter
    steps = block.find("checklist")
    checklist = [block.text("checklist")] if steps and steps.node.kind == "scalar" else block.items("checklist")
    phrases, hints = block.items("trigger_phrases"), block.items("cwd_hints")
    return Card(
        block.text("id") or page.path, page.path, page.title, phrases, page.aliases, hints, [*filter(None, checklist)]
    )


def can_fire(page: Page) -> bool:
    active = page.frontmatter.text("status").casefold() in ("", "active")
    return active and page.type in KINDS["procedural"] and bool(page.frontmatter.items("trigger_phrases"))


def validate(page: Page) -> None:
    block = page.frontmatter

    def refusal(line: int, message: str) -> InvalidInputError:
        return InvalidInputError(f"{page.path}, line {line}: {message}")

    if found := re.match(r"line (\d+): (.*)", block.problem, re.S):
        keys = re.findall(r"^([\w-]+):", "\n".join(page.text.split("\n")[: int(found[1])]), re.M)
        where = f"`{keys[-1]}` is" if keys else "the frontmatter is"
        raise refusal(int(found[1]), f"{where} not valid YAML ({found[2]}). Put a value with symbols in single quotes.")
    for key, example in _REQUIRED.items():
        entry = block.find(key)
        if not entry or entry.node.value in (None, "", []):
            line = page.line_of(entry.start) if entry else 1
            raise refusal(line, f"`{key}` is missing. Add it to the frontmatter, as in `{key}: {example}`.")
    for entry in block.entries:
        if entry.node.value is not None and (fault := _fault(page, entry)):
            raise refusal(page.line_of(fault[0]), f"`{entry.key.text}` {fault[1]}")


def _fault(page: Page, entry: Property) -> tuple[int, str] | None:
    node, text = entry.node, page.frontmatter.text(entry.name)
    if entry.name in _LISTS:
        for item in node.children if node.kind == "list" else [node]:
            if item.kind != "scalar":
                return item.start, "must be a list of texts. Put an item with a colon in quotes."
            if entry.name == "trigger_phrases" and not re.search(r"[^\W\d_]", item.text):
                return item.start, "has a phrase without a word. Remove it."
    elif entry.name in ("id", "title") and not text:
        return entry.start, "must be one line of text."
    elif entry.name == "id" and not re.fullmatch(r"\w[\w.-]{0,99}", text):
        return entry.start, "must be letters, digits, dots and hyphens, as in deploy-staging."
    elif entry.name in _CHOICES and text.casefold() not in _CHOICES[entry.name]:
        return entry.start, f"must be one of: {', '.join(_CHOICES[entry.name])}."
    elif entry.name == "confidence" and confidence_of(text) is None:
        return entry.start, f"must be 0 to 1, or one of: {', '.join(CONFIDENCE_LEVELS)}."
    return None
