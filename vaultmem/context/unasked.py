"""What a prompt, a failed command or a file gets unasked."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from vaultmem.anchors.page_check import former_names
from vaultmem.context.suggestion import Suggestion, of_retrieval
from vaultmem.recall import prompts
from vaultmem.recall.clues import errors, files
from vaultmem.recall.common_words import only_steers
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import FAILURE, FILE, PROMPT, Clue, Policy, Request
from vaultmem.settings.project import path_in

if TYPE_CHECKING:  # a moment that asks nothing does without the vault
    from vaultmem.anchors.checkout import Checkout
    from vaultmem.recall.source import Source
    from vaultmem.store.vaults import Vaults

_PROMPT_CHARACTERS, _PASTED_CHARACTERS, _OUTPUT_CHARACTERS = 4000, 60_000, 1_000_000
_MAX_FILES = 8
_CHECK_SECONDS = 1.0
_DESCRIBED_ERRORS = 3


class Moment(NamedTuple):
    kind: str  # prompt, error or file
    about: Sequence[str]  # the prompt, the files' paths, or a command's output and a word if it surely failed


class Question(NamedTuple):
    request: Request
    policy: Policy
    subject: str  # what the model is told that the memory bears on
    paths: Sequence[str] = ()


def question_at(moment: Moment, folder: str) -> Question | str:
    """Return what to ask the vaults, or else the reason why nothing is asked."""
    if moment.kind == "prompt":
        return _at_prompt(prompts.typed_part(moment.about[0]), folder)
    if moment.kind == "error":
        if not (request := failure_request(moment.about[0])).clues:
            return "The output has no line that tells this error from others."
        return Question(request, FAILURE._replace(by_topic=all(moment.about)), "this error")
    paths = moment.about[:_MAX_FILES]
    if not (clues := [clue for path in paths for clue in files.clues_of(path, folder)]):
        return "The file has no name to look for."
    subject = os.path.basename(paths[0]) if len(paths) == 1 else "these files"
    return Question(Request(clues=clues), FILE, subject if subject.isprintable() else "this file", paths)


def _at_prompt(prompt: str, folder: str) -> Question | str:
    if not prompt:
        return "This is a notice of the client's, and no words of the user's."
    if prompts.is_simple_command(prompt):
        return "This is a simple command, which never gets any context."
    request = prompt_request(prompt, folder)
    if prompts.is_correction(prompt) or only_steers(request.text):
        # It may still ask for a routine, or hold an error or a file.
        return Question(request, PROMPT._replace(by_topic=False), "the request")
    return Question(request, PROMPT, "the request")


def suggest(vaults: "Vaults", question: Question) -> Suggestion:
    """Call this inside `Vaults.read`."""
    from vaultmem.store import sources

    caller, project, checkout = vaults.caller, vaults.call.project, vaults.checkout(_CHECK_SECONDS)
    checked = checkout if project.code_root else None
    searched = [*sources.of_vaults(vaults, checked, is_quick=True), *sources.of_docs(vaults, is_quick=True)]
    inside = (path_in(project, caller.path(path)) for path in question.paths if project.code_root)
    own = [*filter(None, inside)]
    is_elsewhere = bool(question.paths and project.code_root) and not own  # where the project's notes are not about it
    policy = question.policy._replace(general_without_project=True) if is_elsewhere else question.policy
    former = [clue for source in searched if checked and own for clue in _former_names(source, checked, own)]
    request = question.request._replace(
        project="" if is_elsewhere else project.key,
        folder=caller.folder,
        agent=caller.agent,
        clues=[*question.request.clues, *former],
        open_files=own,
    )
    return of_retrieval(retrieve(searched, request, policy), request, policy, question.subject)


def _former_names(source: "Source", checkout: "Checkout", own: list[str]) -> list[Clue]:
    """Return clues for the paths that memories give for code which is in these files now."""
    if not (cited := source.catalog.cited_files()):
        return []
    return [files.FileName(path) for path in former_names(checkout, own, cited, source.catalog.stamps_citing)]


def prompt_request(prompt: str, folder: str) -> Request:
    """Return the request for a prompt, with the files that it attaches and the errors that are pasted into it."""
    clues, prompt = [], _ends(prompt, _PASTED_CHARACTERS)
    text = prompt
    if "@" in prompt:
        clues += [clue for path in files.mentioned_in(prompt)[:_MAX_FILES] for clue in files.clues_of(path, folder)]
        text = files.without_mentions(prompt)
    if ":" in prompt and errors.has_error(prompt):
        clues += errors.clues_of(errors.error_lines(prompt)[0])
        text = errors.without_noise(text)
    return Request(text[:_PROMPT_CHARACTERS], clues=clues)


def failure_request(output: str) -> Request:
    told, others = errors.error_lines(_ends(output, _OUTPUT_CHARACTERS))
    return Request(errors.without_varying("\n".join(told[:_DESCRIBED_ERRORS])), clues=errors.clues_of(told, others))


def _ends(output: str, most: int) -> str:
    half = most // 2
    return output if len(output) <= 2 * half else f"{output[:half]}\n{output[-half:]}"
