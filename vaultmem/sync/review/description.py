"""Write a pull request's title and body: what steers agents first, then who changed what and why."""

import re
from collections import Counter, defaultdict

from vaultmem.base.regex import lazy
from vaultmem.replies.text import plural
from vaultmem.results.pages import ProposedChange, ProposedText
from vaultmem.text import code_stamps, names
from vaultmem.text.types import STEERING
from vaultmem.validation import one_line

TITLE_START = "Memory: "

_BEGIN, _END = "<!-- vaultmem: rewritten by each `review open` -->", "<!-- /vaultmem -->"
_OURS = lazy(rf"^{re.escape(_BEGIN)}.*?^{re.escape(_END)}", re.S | re.M)
_MAX_CHARACTERS = 50_000  # GitHub takes 65,536
_MAX_SUMMARIES = 5
_FACT_CHARACTERS = 2000
_OF_FACTS = ("Remember ", "Correct ", "Restate ", "Pin ", "Forget the fact ")  # subjects that the facts' lines replace


def title(changes: list[ProposedChange]) -> str:
    """Return a title of counts only, since page text in a title could act as a mention or a command."""
    kinds = Counter({change.path: change.change for change in changes if names.is_page(change.path)}.values())
    others = len({change.path for change in changes if not names.is_page(change.path)})
    parts = [
        f"{plural(kinds[kind], 'page')} {kind}" for kind in ("added", "changed", "moved", "removed") if kinds[kind]
    ]
    parts += [plural(others, "other file")] if others else []
    return TITLE_START + (", ".join(parts) or "no changes left")


def body(changes: list[ProposedChange]) -> str:
    groups: dict[str, list[str]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: (change.type not in STEERING, not names.is_hidden(change.path))):
        if change.type in STEERING:
            groups["## Maxims and routines\n\nThese steer every agent, so read them first."].append(_item(change, True))
        elif names.is_hidden(change.path) and not code_stamps.is_file(change.path):
            groups["## Settings"].append(_item(change, True))
        else:
            groups[f"## By {_literal(change.by)}"].append(_item(change, False))
    lines = [line for heading, items in groups.items() for line in (f"\n{heading}\n", *items)]
    text = "\n".join(lines)
    if len(text) > _MAX_CHARACTERS:
        text = text[: text.rindex("\n", 0, _MAX_CHARACTERS)] + "\n\nThe list is cut short here. The diff has the rest."
    return f"{_BEGIN}\n{text}\n\n{_END}"


def updated_body(present: str, ours: str) -> str:
    """Replace our part of a pull request's body, keeping what a person wrote around it."""
    return _OURS.sub(lambda _: ours, present, count=1) if _OURS.search(present) else f"{present}\n\n{ours}".lstrip()


def _item(change: ProposedChange, with_source: bool) -> str:
    line = f"- **{change.change.capitalize()}** {_literal(change.path)}"
    line += f" from {_literal(change.old_path)}" if change.old_path else ""
    line += f" ({change.type})" if change.type in STEERING else ""
    line += f", by {_literal(change.by)}" if with_source else ""
    summaries = [summary for summary in change.summaries if not summary.startswith(_OF_FACTS)]
    said = [f"Why: {_literal(summary)}" for summary in summaries[:_MAX_SUMMARIES]]
    if (more := len(summaries) - len(said)) > 0:
        said.append(f"and {more:,} more")
    return line + "".join(f"\n  - {detail}" for detail in [*map(_text_line, change.texts), *said])


def _text_line(text: ProposedText) -> str:
    """Say what a fact or a paragraph says, whose word it is, and which code it cites."""
    what = {"added": "New fact", "changed": "Changed fact", "removed": "Removed fact"}[text.change]
    is_guess = "inferred" in text.marks and text.change != "removed"
    marks = [f"**{mark}**" for mark in dict.fromkeys(text.marks) if mark != "inferred"]
    parts = [f"{what}: {_literal(text.text, _FACT_CHARACTERS)}" if text.is_fact else f"Says: {_literal(text.text)}"]
    parts = [f"Under {_literal(text.heading)}: {_literal(text.text)}"] if text.heading else parts
    parts += [f"in place of {_literal(text.was)}"] if text.was else []
    if text.author and is_guess:
        parts.append(f"inferred by {_literal(text.agent or 'an agent')} while working for {_literal(text.author)}")
    elif text.author:
        verb = "removed" if text.change == "removed" else "said" if text.is_fact else "written"
        parts.append(f"{verb} by {_literal(text.author)}" + (f" through {_literal(text.agent)}" if text.agent else ""))
    parts += [f"cites {', '.join(map(_literal, text.code))}"] if text.code else []
    return "; ".join(parts + marks)


def _literal(text: str, most: int = 300) -> str:
    """Wrap text in a code span, in which no host renders markup, mentions anyone or closes an issue."""
    text = one_line(text)
    text = text if len(text) <= most else f"{text[:most]}…"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"
