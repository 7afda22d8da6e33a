"""Fold what the sessions teach, and word the best of it as proposals."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from vaultmem.base import appdata, commands
from vaultmem.base.lines import one_line
from vaultmem.importers.sessions import fixes, instructions
from vaultmem.importers.sessions.fixes import Failure
from vaultmem.results.memory import NewMemory
from vaultmem.text import facts, secrets

LESSON, INSTRUCTION = "lesson", "instruction"

_MAX_FINDINGS, _MAX_OCCURRENCES = 20_000, 200
_ENTITY = "Standing instructions"


@dataclass
class Finding:
    said: Failure | str
    agent: str
    folder: str  # that its paths are relative to
    date: str
    occurrences: set[str] = field(default_factory=set)


class Findings:
    def __init__(self, project: str) -> None:
        self._project = project
        self.by_id: dict[str, Finding] = {}

    def add(self, found: Finding, occurrence: str) -> None:
        """Count it once for each occurrence, and keep its latest wording."""
        said = found.said
        key = instructions.same_instruction(said) if isinstance(said, str) else fixes.same_error(said["error"])
        known = self.by_id.setdefault(name := f"i{facts.id_for(f'past {key}', self._project)[1:]}", found)
        if found.date >= known.date:
            found.occurrences, self.by_id[name] = known.occurrences, found
        if len(known.occurrences) < _MAX_OCCURRENCES:
            known.occurrences.add(appdata.checksum(occurrence))
        if len(self.by_id) > _MAX_FINDINGS:
            ranked = sorted(self.by_id.items(), key=lambda pair: (len(pair[1].occurrences), pair[1].date))
            self.by_id = dict(ranked[_MAX_FINDINGS // 2 :])

    def proposal(self, name: str) -> NewMemory:
        found = self.by_id[name]
        clean, said = _cleaner(found.folder), found.said
        if isinstance(said, str):
            kind, entity, text, explanation = INSTRUCTION, _ENTITY, clean(said, 400), ""
        else:
            kind, entity, explanation = LESSON, clean(said["error"], 80), clean(said["explanation"], 400)
            text = _lesson(said, clean)
        return NewMemory(
            id=name,
            kind=kind,
            entity=entity,
            text=text,
            confidence=None,
            project=self._project,
            agent=found.agent,
            date=found.date,
            explanation=explanation,
        )


def _lesson(failure: Failure, clean: Callable[[str, int], str]) -> str:
    def code(text: str, most: int = 160) -> str:
        text = clean(text, most)
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"

    files = ", ".join(map(code, failure["files"]))
    ran = ", ".join(code(commands.outline(one, failure["error"])) for one in failure["commands"])  # 0.2 kept them whole
    fix = f"changing {files}" if files else f"running {ran}"
    return f"{code(failure['error'], 400)} went away after {fix}. Then {code(failure['passed'])} passed."


def _cleaner(folder: str) -> Callable[[str, int], str]:
    """Return what makes a text fit to keep: one short line, with no credential and no path of this machine."""

    def clean(text: str, most: int) -> str:
        text = secrets.masked(text.encode(errors="replace").decode())  # before it is cut
        if len(folder) > 1:
            text = re.sub(rf"{re.escape(folder)}(?![\w.-])", ".", re.sub(rf"{re.escape(folder)}[/\\]", "", text))
        text = re.sub(rf"{re.escape(os.path.expanduser('~'))}(?=[/\\])", "~", text)
        text = one_line(text)
        return text if len(text) <= most else f"{text[: most - 1]}…"

    return clean
