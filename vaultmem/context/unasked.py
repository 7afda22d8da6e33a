"""What a prompt, a failed command or a file gets unasked. Light enough for a hook."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from vaultmem.context.suggestion import Suggestion, of_retrieval
from vaultmem.index.schema import DamagedIndexError
from vaultmem.index.vectors import channel
from vaultmem.recall.index_source import IndexSource
from vaultmem.recall.pipeline import retrieve
from vaultmem.recall.policy import FAILURE, FILE, PROMPT, Clue, Policy, Request
from vaultmem.settings import project_keys
from vaultmem.settings.cache import Settings
from vaultmem.settings.caller import Caller

if TYPE_CHECKING:
    from vaultmem.anchors.checkout import Checkout
    from vaultmem.anchors.page_check import PageCheck

_PROMPT_CHARACTERS, _PASTED_CHARACTERS, _OUTPUT_CHARACTERS = 4000, 60_000, 1_000_000
_MAX_FILES = 8
_CHECK_SECONDS = 1.0
_DESCRIBED_ERRORS = 3
_COMMAND_WORDS = 6
_PROGRAMS = """git gh ls cd cat grep rg npm npx pnpm yarn pip uv python python3 pytest cargo docker kubectl curl rm mv
    cp mkdir"""
_COMPLAINTS = """is are was not won't can't doesn't isn't keeps fails failed failing hangs hanging crashes broke broken
    slow stuck error errors flaky again times"""


class Unasked:
    """Uses the index as it is. `update_index` is called first if that is damaged, or behind for want of a server."""

    def __init__(self, settings: Settings, caller: Caller, update_index: Callable[[], object]) -> None:
        self._settings, self._update_index = settings, update_index
        self._folder, self._agent = caller.folder, caller.agent

    def for_prompt(self, prompt: str) -> Suggestion:
        if _is_simple_command(prompt):
            return Suggestion(["This is a simple command, which never gets any context."])
        return self._suggest(prompt_request(prompt, self._folder), PROMPT, "the request")

    def for_failure(self, output: str) -> Suggestion:
        if not (request := failure_request(output)).clues:
            return Suggestion(["The output has no line that tells this error from others."])
        return self._suggest(request, FAILURE, "this error")

    def for_files(self, paths: Sequence[str]) -> Suggestion:
        from vaultmem.recall.clues import files

        clues = [clue for path in paths[:_MAX_FILES] for clue in files.clues_of(path, self._folder)]
        if not clues:
            return Suggestion(["The file has no name to look for."])
        subject = os.path.basename(paths[0]) if len(paths) == 1 else "these files"
        return self._suggest(Request(clues=clues), FILE, subject if subject.isprintable() else "this file", paths)

    def _suggest(self, request: Request, policy: Policy, subject: str, paths: Sequence[str] = ()) -> Suggestion:
        request = request._replace(project=self._settings.project, folder=self._folder, agent=self._agent)

        def attempt(sources: list[IndexSource]) -> Suggestion:
            own = self._in_checkout(paths)
            former = [clue for source in sources for clue in self._former_names(source, own)]
            asked = request._replace(clues=[*request.clues, *former], open_files=own)
            with ExitStack() as questions:
                for source in sources:
                    questions.enter_context(source.asking(channel.Question(source.channel_folder, request.text)))
                return of_retrieval(retrieve(sources, asked, policy), policy, subject)

        with suppress(DamagedIndexError):
            sources = self._sources()
            if not any(source.freshness.is_behind() for source in sources):
                return attempt(sources)
        self._update_index()
        sources = self._sources()
        return attempt([source for source in sources if source.is_usable()] or sources[:1])

    def _sources(self) -> list[IndexSource]:
        return [IndexSource(place, self._code_check) for place in self._settings.places]

    def _in_checkout(self, paths: Sequence[str]) -> list[str]:
        root = self._settings.code_root
        real = [os.path.realpath(os.path.join(self._folder, path)) for path in paths[:_MAX_FILES] if root]
        return [path.removeprefix(os.path.join(root, "")).replace(os.sep, "/") for path in real]

    @cached_property
    def _checkout(self) -> "Checkout":
        from vaultmem.anchors.checkout import Checkout

        settings = self._settings
        renames = {old: new for place in settings.places[::-1] for old, new in place.renamed_projects.items()}
        keys = project_keys.all_keys(settings.repository, renames)
        return Checkout(settings.code_root, keys, _CHECK_SECONDS, is_unnamed=settings.is_unnamed)

    def _code_check(self, text: str) -> "PageCheck | None":
        if not self._settings.code_root:
            return None
        from vaultmem.anchors.page_check import PageCheck

        return PageCheck(self._checkout, text)

    def _former_names(self, source: IndexSource, own: list[str]) -> list[Clue]:
        """Return clues for the paths that memories give for code which is in these files now."""
        if not (own and (cited := source.catalog.cited_files())):
            return []
        from vaultmem.anchors.former_names import former_names
        from vaultmem.recall.clues import files

        return [files.FileName(path) for path in former_names(self._checkout, own, cited, source.catalog.stamps_citing)]


def prompt_request(prompt: str, folder: str) -> Request:
    """Return the request for a prompt, with the files that it attaches and the errors that are pasted into it."""
    clues, prompt = [], _ends(prompt, _PASTED_CHARACTERS)
    text = prompt
    if "@" in prompt:
        from vaultmem.recall.clues import files

        clues += [clue for path in files.mentioned_in(prompt)[:_MAX_FILES] for clue in files.clues_of(path, folder)]
        text = files.without_mentions(prompt)
    if ":" in prompt:
        from vaultmem.recall.clues import errors

        if errors.has_error(prompt):
            clues += errors.clues_of(errors.error_lines(prompt)[0])
            text = errors.without_noise(text)
    return Request(text[:_PROMPT_CHARACTERS], clues=clues)


def failure_request(output: str) -> Request:
    from vaultmem.recall.clues import errors

    told, others = errors.error_lines(_ends(output, _OUTPUT_CHARACTERS))
    return Request(errors.without_varying("\n".join(told[:_DESCRIBED_ERRORS])), clues=errors.clues_of(told, others))


def _ends(output: str, most: int) -> str:
    half = most // 2
    return output if len(output) <= 2 * half else f"{output[:half]}\n{output[-half:]}"


def _is_simple_command(prompt: str) -> bool:
    """Whether it is a shell or slash command, or has no words. "docker build hangs" is a complaint, and is neither."""
    first, *rest = prompt.split() or ["/"]
    if len(rest) >= _COMMAND_WORDS and not first.startswith("/"):
        return first.startswith("!")
    is_plain = prompt.isascii() and "?" not in prompt and not set(prompt.lower().split()) & set(_COMPLAINTS.split())
    shell = is_plain and (first in _PROGRAMS.split() or first.startswith(("$", "./")))
    return shell or first.startswith("!") or (first.startswith("/") and first.count("/") == 1)
