"""Follow a session's commands: which errors came, and what was done until the command passed."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from vaultmem.base import commands
from vaultmem.importers.sessions.steps import Step
from vaultmem.recall.clues import errors

_MAX_OPEN, _MAX_STEPS = 12, 60  # a pass that comes much later than its failure says little about it
_MAX_ERRORS, _OUTPUT_CHARACTERS, _ANSWER_CHARACTERS = 4, 4000, 2000
_CODE = re.compile(r"`+(?:(?:ba)?sh\n)?([^`]*)(?:`+|\Z)")
_PLACE = re.compile(r"^\S+\.\w{1,5}(?::\d+|\(\d+,\d+\))\S* ")
_RULE = re.compile(r"\(([a-z][\w/-]{2,})\)$|  (@?[a-z][\w-]*/[\w/-]+|[a-z]+(?:-[a-z]+)+)$")  # that a linter names
# What any change to code may bring, and the next change ends.
_ROUTINE = re.compile(
    r"(?i)undefined: |declared and not used|imported and not used|arguments in call|return values|cannot use "
    r"|undefined \(|assignment mismatch|redeclared|no new variables|syntax ?error|\(typecheck\)|^\W*FAIL\b"
    r"|_test\.\w+:\d+: (?!\d)|\bassert|\bexpected\b|^Error(?: Trace)?:\s*(?:$|Not equal|Should|\S+$)"
    r"|\bTS(?:2304|2322|2339|2345|2353|2554|6133)\b|\bE0(?:308|425|599)\b|(?-i:\b(?:INFO|DEBUG)\b)"
    r"|\bwarning:|too many errors|^\* \w+: \d"
)
_FAILED_TEST = re.compile(r"--- FAIL|=== RUN|\b[1-9]\d* fail(?:ed|ing)\b")
_MISUSE = re.compile(r"(?i)(?:unrecogni[sz]ed|unknown|invalid|illegal) (?:argument|option|flag)")


@dataclass
class Failure:
    id: str
    date: str
    error: str
    command: str  # like all that is kept of a command, only its outline
    words: str
    step: int
    files: list[str] = field(default_factory=list)  # that were edited before it passed
    commands: list[str] = field(default_factory=list)  # that were run
    has_passed: bool = False
    remark: str = ""  # the first thing that the agent said of it

    @property
    def key(self) -> str:
        """What two runs into one error have in common."""
        rule = _RULE.search(self.error)
        label = re.match(r"\w+: |", self.error)  # as gosec's G304
        return (
            f"{label and label[0]}{rule[0].strip()}"
            if rule
            else " ".join(errors.without_varying(self.error).casefold().split())
        )


class Failures:
    def __init__(self) -> None:
        self.all: list[Failure] = []
        self._open: list[Failure] = []
        self._step = 0

    def follow(self, step: Step, date: str) -> None:
        self._step += 1
        for failure in self._open:
            if step.kind == "answer" and not failure.remark and self._step - failure.step < 4:
                failure.remark = without_commands(step.text[:_ANSWER_CHARACTERS])
            elif step.kind == "edit" and step.text not in failure.files:
                failure.files.append(step.text)
        # That a command which only reads fails teaches nothing, unless it was misused.
        words = step.kind == "command" and (_words(step.text) or "? " * bool(step.code and _MISUSE.search(step.output)))
        if words and not words.startswith("vaultmem "):
            self._open = [one for one in self._open[-_MAX_OPEN:] if self._step - one.step <= _MAX_STEPS]
            if commands.has_failed(step.text, step.output, step.code):
                self._failed(step, words, date)
            elif self._open:
                self._passed(step, words)

    def _failed(self, step: Step, words: str, date: str) -> None:
        output, half = step.output, _OUTPUT_CHARACTERS // 2
        if len(output) > 2 * half:  # whole lines, since half a credential would not be recognised
            output = output[:half].rpartition("\n")[0] + "\n" + output[-half:].partition("\n")[2]
        outline = commands.outline(step.text, with_flags=True)
        for error in _errors_in(output):
            failure = Failure(step.id, date, _without_values(error, step.text), outline, words, self._step)
            if not any(one.key == failure.key for one in self._open):
                self._open.append(failure)
                self.all.append(failure)

    def _passed(self, step: Step, words: str) -> None:
        """`pytest` passing fixes `pytest tests/a.py`, but not the other way round."""
        for failure in self._open:
            failure.has_passed = failure.words.startswith(words)
            if not failure.has_passed and (kept := commands.outline(step.text, failure.error)) not in failure.commands:
                failure.commands.append(kept)
        self._open = [one for one in self._open if not one.has_passed]


def without_commands(text: str) -> str:
    """Return an agent's words with only the outline of each command in them."""
    return _CODE.sub(_outlined, text)


def _outlined(code: re.Match[str]) -> str:
    return f"`{commands.outline(code[1], with_flags=True)}`" if re.search(r" -\w| --\w| \| ", code[1]) else code[0]


def _without_values(error: str, command: str) -> str:
    """Shorten the command that an error repeats, as Python's and Node's do for a child process."""
    error = error.replace(command, commands.outline(command)) if " -" in command else error
    for option, value in re.findall(r"(?<!\S)(--?[\w-]+[ =])([^\s-]\S*)", command):
        error = error.replace(option + value.strip("'\""), f"{option}…")
    return re.sub(r"(?<=Command )'.*'(?= returned| timed out)|(?<=Command failed: ).*", "…", error)


@lru_cache(1024)
def _words(command: str) -> str:
    return "".join(f"{word} " for word in commands.command_words(command)[:12])


@lru_cache(256)
def _errors_in(output: str) -> list[str]:
    """Return a linter's findings, and the first other error that is not routine. A traceback's last line tells it."""
    told = [line.removeprefix("E  ").strip() for line in errors.error_lines(output)[0]]
    labelled = [line for line in told if errors.has_error(line)]
    findings = [line for line in told if _RULE.search(line) and _PLACE.match(line)][:_MAX_ERRORS]
    if "Traceback (most" in output or _FAILED_TEST.search(output):  # the rest is frames, or what the tests logged
        told = labelled[-1:]
    others = [line for line in told if not (_RULE.search(line) or _ROUTINE.search(line))]
    return [_PLACE.sub("", line) for line in [*findings, *others[:1]] if not _ROUTINE.search(line)]
