"""Fold what the sessions teach, and word the best of it as proposals."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from vaultmem.base import appdata, commands
from vaultmem.base.lines import one_line
from vaultmem.importers.sessions import fixes
from vaultmem.importers.sessions.fixes import Failure
from vaultmem.index import analysis
from vaultmem.results.memory import NewMemory
from vaultmem.text import facts, secrets

LESSON, INSTRUCTION = "lesson", "instruction"

_MAX_FINDINGS, _MAX_OCCURRENCES = 20_000, 200
_ENTITY = "Standing instructions"

_MAX_PROMPT, _MAX_SENTENCE = 3000, 300  # more was pasted, or written by a program
_NOT_TYPED = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>]*>.*?</\1>|^[ \t]*>[^\n]*|^\[Request interrupted", re.S | re.M)
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+|(?<=[。！？])|\n+")
_LEAD = r"(?:(?:please|and|also|but|ok|okay|btw|note|important|no|nope|wrong|actually|again)\W+)*"
_STANDING = re.compile(
    rf"^{_LEAD}(?:(?:we|you)(?: should| must)? )?(?:always|never(?! mind))\b"
    rf"|^{_LEAD}(?:remember(?: to| that|:|,)|do(?:n.?t| not) ever|stop \w+ing)"
    rf"|^{_LEAD}i (?:prefer|(?:already )?told you)"
    r"|\b(?:from now on|going forward|(?:every time|whenever) you)\b"
    r"|\b(?:(?:make sure|be sure)(?: to| you)? (?:always|never))\b"
    rf"|^{_LEAD}in (?:the )?future\b|以后[都请别不要]|从现在[起开]|永远不要|不要再|记住[，：:,]",
    re.I,
)
_CORRECTION = re.compile(
    r"^(?:no|nope|wrong|actually)\W.*\b(?:use|uses|don.?t|do not|instead|should)\b"
    rf"|^{_LEAD}(?:(?:we )?use\b.*(?:, not\b|\binstead of\b|\brather than\b)|(?:we )?(?:don.?t|do not) use\b)",
    re.I,
)
_FOR_NOW = re.compile(r"\b(?:for now|this time|right now|just this once|yet)\b|[?？]\W*$", re.I)
_NEGATION = re.compile(r"\b(?:never|not|don.?t|stop)\b", re.I)
_FRAME = re.compile(
    rf"^{_LEAD}|\b(?:always|never|ever|don.?t|stop|please|remember|from now on|going forward|told)\b", re.I
)


@dataclass
class Learnt:
    said: Failure | str
    agent: str
    folder: str  # that its paths are relative to
    date: str
    occurrences: set[str] = field(default_factory=set)


class Findings:
    def __init__(self, project: str) -> None:
        self._project = project
        self.by_id: dict[str, Learnt] = {}

    def add(self, found: Learnt, occurrence: str) -> None:
        """Count it once for each occurrence, and keep its latest wording."""
        said = found.said
        key = _same_instruction(said) if isinstance(said, str) else fixes.same_error(said["error"])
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


# Find the standing instructions and the corrections in what a user typed.


def instructions_in(prompt: str) -> Iterator[str]:
    typed = _NOT_TYPED.sub("\n", prompt) if len(prompt) < 10 * _MAX_PROMPT else ""
    for sentence in _SENTENCE_END.split(typed) if len(typed) <= _MAX_PROMPT else ():
        sentence = " ".join(sentence.split()).lstrip("-*• ")
        is_rule = len(sentence) <= _MAX_SENTENCE and (_STANDING.search(sentence) or _CORRECTION.search(sentence))
        if is_rule and not _FOR_NOW.search(sentence) and len(_terms(sentence)) > 1:
            yield sentence


def _same_instruction(sentence: str) -> str:
    """Return what two wordings of one instruction have in common. The order stays: "a, not b" is not "b, not a"."""
    return " ".join([*(["not"] if _NEGATION.search(sentence) else []), *_terms(sentence)])


def _terms(sentence: str) -> list[str]:
    words = analysis.words(_FRAME.sub(" ", sentence))
    return analysis.stems(" ".join(word for word in words if word not in analysis.STOP_WORDS))
