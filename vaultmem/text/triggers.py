"""A fact's triggers: the items under it that say before which commands and edits it comes."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vaultmem.base.regex import lazy
from vaultmem.text import command_patterns, globs

# Each field of `Triggers`, as it is written, and as it may be typed.
_KINDS = {
    "before_edit": ("before editing", r"before(?: |_|-)(?:edit(?:ing|s)?|changing|writing)(?: (?:of|to))?"),
    "before": ("before", r"before(?: running)?"),
    "unless": ("unless", r"unless(?: editing| running)?"),
    "on_branch": ("on branch", r"(?:only )?on(?: |_|-)(?:the )?branch"),
}
_START = r"\n(?P<indent>[^\S\n]++)(?:[-*+]|\d{1,9}[.)])[^\S\n]+"
_KIND = "|".join(f"(?P<{name}>{typed})" for name, (_, typed) in _KINDS.items()).replace(" ", r"[^\S\n]+")
_VALUE = r"`[^`\n]++`"
_END = r"[.,;]?[^\S\n]*$(?!\n(?P=indent)[^\S\n])"  # an item with anything nested under it is a detail
_ITEM = lazy(
    rf"{_START}(?:(?:{_KIND})[^\S\n]*:{{0,2}}[^\S\n]*(?P<values>{_VALUE}(?:(?:[ ,]|or|and)+{_VALUE})*)"
    rf"|(?P<block>blocks?(?::+ *(?:true|yes))?)){_END}",
    re.M | re.I,
)
# What was meant as a trigger, to go by its program, quotes, flag, path or star. Other such items are prose.
_PROGRAM = rf"(?-i:{'|'.join(sorted(command_patterns.COMMON_PROGRAMS))})(?![^\s`])"
_REMARK = r" *(?:[(#;:—–-]|,? ?(?:unless|except|on branch|before|block|because)\b)"
_ATTEMPT = lazy(
    rf"{_START}\**(?:{_KIND})[:*]*[^\S\n]*(?:{_PROGRAM}.*|`[^`\n]*(?:`(?:{_REMARK}.*)?)?|[\"'“‘].*[\"'”’]"
    r"|[\w./*-]*[/*]\S*|[\w./-]+(?: [\w./:=-]+){0,3} -\S+)[^\S\n]*$",
    re.M | re.I,
)
_BESIDE_A_TRIGGER = lazy(
    rf"{_START}[*_`]*(?:{_KIND}|except|(?:always )?blocks?|blocking|blocked)(?![a-z])", re.M | re.I
)
_BEFORE, _RUNS = lazy(r"efore[^`\n]{0,12}`"), lazy(f"`{_PROGRAM}")
_MAX_CHARACTERS = 300


class Triggers(NamedTuple):
    before: tuple[str, ...] = ()  # commands
    before_edit: tuple[str, ...] = ()  # globs
    unless: tuple[str, ...] = ()  # commands or globs
    on_branch: tuple[str, ...] = ()
    block: bool = False

    @property
    def can_fire(self) -> bool:
        return bool(self.before or self.before_edit)

    def items(self) -> list[str]:
        """Return the text of each item that goes under the fact."""
        kinds = (name for name in self._fields if name in _KINDS)
        written = [f"{_KINDS[kind][0]} `{value}`" for kind in kinds for value in getattr(self, kind)]
        return [*written, "block"] if self.block else written

    def faults(self) -> Iterator[str]:
        for kind, (written, _) in _KINDS.items():
            for value in getattr(self, kind):
                if fault := self._fault(kind, value):
                    yield f"the trigger {written} `{value[:80]}` cannot work: {fault}"

    def usable(self) -> "Triggers":
        """Return them without each faulty command or edit."""
        return self._replace(
            before=tuple(value for value in self.before if not self._fault("before", value)),
            before_edit=tuple(value for value in self.before_edit if not self._fault("before_edit", value)),
        )

    def needles(self) -> list[str]:
        """Return for each command or edit some words, with spaces between, that every matching call holds."""
        usable = self.usable()
        commands = [" ".join(command_patterns.parse(value).needles) for value in usable.before]
        return commands + [max(re.split(r"\{.*\}|\[.*\]|[*?/\\~\s]", glob), key=len) for glob in usable.before_edit]

    def _fault(self, kind: str, value: str) -> str:
        if not value or len(value) > _MAX_CHARACTERS or "`" in value or not value.isprintable():
            return f"it must be one line of 1 to {_MAX_CHARACTERS} characters, with no backtick"
        if kind == "before":
            try:
                command_patterns.parse(value)
            except ValueError as error:
                return str(error)
        if kind in ("before_edit", "unless") and not any(map(str.isalnum, re.sub(r"\[.*\]", "", value))):
            return "it matches everything. Name a folder, a file or an extension, such as src/generated/**"
        if kind == "before_edit" and (".." in value.split("/") or not globs.patterns(value)):
            return "it is no glob from the project's root. Give one such as src/generated/**"
        if kind == "unless" and value.startswith("-"):
            return "it names no program. Give the whole command, such as git push --dry-run"
        if kind == "unless" and (
            value in self.before_edit or any(command_patterns.covers(value, one) for one in self.before)
        ):
            return "it excuses all that the trigger matches. Make it narrower, or leave it out"
        return ""


def read(lines: str) -> Triggers:
    """Return the triggers in a fact's lines. With no command or edit, such items are only details."""
    found = _read(lines) if "`" in lines and "\n" in lines else Triggers()
    return found if found.can_fire else Triggers()


def of_items(items: Iterable[str]) -> Triggers:
    """The reverse of `Triggers.items`. A repeat counts once."""
    return _read("".join(f"\n  - {item}" for item in items))


def _read(lines: str) -> Triggers:
    items = list(_ITEM.finditer(lines))

    def values(kind: str) -> tuple[str, ...]:
        return tuple({one.strip(): 1 for item in items if item[kind] for one in item["values"].split("`")[1::2]})

    before, before_edit, unless, on_branch = map(values, Triggers._fields[:-1])
    return Triggers(before, before_edit, unless, on_branch, any(item["block"] for item in items))


def without(lines: str) -> str:
    return _ITEM.sub("", lines) if read(lines).can_fire else lines


def attempts(lines: str) -> list[int]:
    """Return where each item begins that looks like a trigger, but is none."""
    has_trigger = read(lines).can_fire
    kinds = [_ATTEMPT, *[_BESIDE_A_TRIGGER] * has_trigger]
    sound = {found.start() for found in _ITEM.finditer(lines)}
    return [start + 1 for start in sorted({found.start() for kind in kinds for found in kind.finditer(lines)} - sound)]


def starts(text: str) -> list[int]:
    """Return where each item begins that is written as a trigger with a command or an edit."""
    found = _ITEM.finditer(text) if "`" in text and _BEFORE.search(text) else ()
    return [
        item.start() + 1 for item in found if item["before_edit"] or (item["before"] and _RUNS.match(item["values"]))
    ]
