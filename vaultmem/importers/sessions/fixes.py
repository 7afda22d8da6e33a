"""Follow a session's commands, and notice each error that was fixed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypedDict

from vaultmem.base import appdata, commands
from vaultmem.importers.sessions.steps import Step
from vaultmem.recall.clues import errors

_MAX_OPEN, _MAX_STEPS = 12, 60  # a pass that comes much later than its failure says little about it
_MAX_FILES, _MAX_COMMANDS = 8, 3
_OUTPUT_CHARACTERS, _ANSWER_CHARACTERS = 4000, 2000
_CODE = re.compile(r"`+(?:(?:ba)?sh\n)?([^`]*)(?:`+|\Z)")


class Failure(TypedDict):
    """Plain data, since it is kept from one run to the next."""

    id: str
    words: str  # a checksum of each that `command_words` gives
    error: str
    step: int
    files: list[str]
    commands: list[str]  # the outlines of those that passed meanwhile
    is_current: bool  # False once the command fails in another way: what follows is not the fix for this error
    passed: str
    explanation: str


class Fixes:
    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state
        self._open: list[Failure] = state.setdefault("open", [])
        self._unexplained: list[Failure] = []

    def follow(self, step: Step) -> Iterator[Failure]:
        """Yield the failures that are fixed. Each waits a step, for what the agent says of it."""
        self._state["step"] = self._state.get("step", 0) + 1
        for failure in self._unexplained if step.kind == "answer" else ():
            failure["explanation"] = _CODE.sub(_outlined, step.text[:_ANSWER_CHARACTERS])
        yield from self.finish()
        if step.kind == "edit":
            for failure in self._open:
                if failure["is_current"] and step.text not in failure["files"] and len(failure["files"]) <= _MAX_FILES:
                    failure["files"].append(step.text)
        elif step.kind == "command" and (words := _words(step.text)) and not words.startswith(_words("vaultmem")):
            if commands.has_failed(step.text, step.output, step.code):
                self._failed(step, words)
            elif self._open:
                self._passed(step, words)

    def finish(self) -> list[Failure]:
        fixed, self._unexplained = self._unexplained, []
        return fixed

    def _failed(self, step: Step, words: str) -> None:
        output, half = step.output, _OUTPUT_CHARACTERS // 2
        error = _error_in(output if len(output) <= 2 * half else _whole_lines(output[:half], output[-half:]))
        error = _without_commands(error, step.text)
        again = [one for one in self._open if one["words"] == words]
        for earlier in again:
            earlier["is_current"] = same_error(earlier["error"]) == same_error(error)
            earlier["step"] = self._state["step"]
        if error and not any(one["is_current"] for one in again):
            made = Failure(
                id=step.id,
                words=words,
                error=error,
                step=self._state["step"],
                files=[],
                commands=[],
                is_current=True,
                passed="",
                explanation="",
            )
            self._open[:] = [*self._open, made][-_MAX_OPEN:]

    def _passed(self, step: Step, words: str) -> None:
        """`pytest` passing fixes `pytest tests/a.py`, but not the other way round."""
        still_open = []
        for failure in (one for one in self._open if self._state["step"] - one["step"] <= _MAX_STEPS):
            kept = commands.outline(step.text, failure["error"])
            if not f"{failure['words']} ".startswith(words):
                still_open.append(failure)
                if failure["is_current"] and kept not in failure["commands"]:
                    failure["commands"][:] = [*failure["commands"], kept][-_MAX_COMMANDS:]
            elif (failure["files"] or failure["commands"]) and len(failure["files"]) <= _MAX_FILES:
                failure["passed"] = kept
                self._unexplained.append(failure)
        self._open[:] = still_open


def _without_commands(error: str, command: str) -> str:
    """Shorten the command that an error repeats, as Python's and Node's do for a child process."""
    error = error.replace(command, commands.outline(command)) if " -" in command else error
    for option, value in re.findall(r"(?<!\S)(--?[\w-]+[ =])([^\s-]\S*)", command):
        error = error.replace(option + value.strip("'\""), f"{option}…")
    return re.sub(r"(?<=Command )'.*'(?= returned| timed out)|(?<=Command failed: ).*", "…", error)


def _outlined(code: re.Match[str]) -> str:
    return f"`{commands.outline(code[1])}`" if re.search(r" -\w| --\w| \| ", code[1]) else code[0]


def _whole_lines(start: str, end: str) -> str:
    """Join an output's ends without their cut lines, in which half a credential would not be recognised."""
    return start.rpartition("\n")[0] + "\n" + end.partition("\n")[2]


@lru_cache(1024)
def _words(command: str) -> str:
    return "".join(f"{appdata.checksum(word)} " for word in commands.command_words(command)[:12])


@lru_cache(256)
def _error_in(output: str) -> str:
    """Return the line that tells the error best: as a traceback has it, the last; as a compiler does, the first."""
    told = errors.error_lines(output)[0]
    labelled = [line for line in told if errors.has_error(line)] or told
    return labelled[-1 if "Traceback (most" in output else 0].removeprefix("E  ").strip() if labelled else ""


@lru_cache(1024)
def same_error(error: str) -> str:
    """Return what two runs into one error have in common."""
    return " ".join(errors.without_varying(error).casefold().split())
