"""Start, list, resume and end loops. The page is shared; which session runs it is known only to this machine."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vaultmem.base import appdata, disk, tokens
from vaultmem.errors import AmbiguousError, InvalidInputError, NotFoundError
from vaultmem.facts.remembering import checked_text
from vaultmem.index import analysis
from vaultmem.results.memory import Lesson, Loop, LoopOrder, LoopResult
from vaultmem.state.tables import Binding, LoopBindings
from vaultmem.store import lookup, privacy
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import limits, loops, names, properties, secrets
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

_BOX = re.compile(r"\A\s*- \[ \] ")
_UNBOUND = 'No session is bound, so no Stop hook will hold one. In an agent\'s session, say "resume the loop".'

_MIN_SHARE = 0.3  # of an assumption's words
_BY_NUMBER = re.compile(r"(?:\b[Aa]ssumption #?|^A)(\d{1,3})\b")

_MAX_STALLS = 3
_TASK_TOKENS = 300
_GO_ON = """\
vaultmem: the loop {path} has {settled} of {total} tasks settled. The next open task on that page is:
> {task}
Do it and verify it by real output. Then `edit` the page: change its `[ ]` to `[x]`, and append any surprise to \
Findings. If it cannot be done, or needs the user, change it to `[!]` and give the reason. {after}"""
_END = "call `vault` with action loop and target end."
_RESUME = 'To go on, say "resume the loop".'


class Loops:
    def __init__(self, store: Store, owner: str = "") -> None:
        """`owner` is the session that runs the loop; by default the caller's."""
        self._store, self._caller, self._owner = store, store.caller, owner or store.caller.hooked_session
        self._bindings = store.state.loops

    def run(self, order: LoopOrder) -> LoopResult:
        if order.action == "start":
            return self._start(order)
        if order.tasks or order.goal or order.context or order.assumptions:
            raise InvalidInputError(
                "Tasks and a brief go only with start and a title. To change a loop's, `edit` its page."
            )
        name = order.title.strip()
        if order.action == "status":
            return self._store.read(lambda: self._status(name))
        return self._resume(name) if order.action == "resume" else self._end(name)

    def unfinished(self, *, everywhere: bool = False) -> list[Loop]:
        """List this project's unfinished loops, newest first."""
        return [
            self._describe(page)
            for page in self._pages(20)
            if not loops.has_ended(page) and (everywhere or self._is_here(page))
        ]

    def _start(self, order: LoopOrder) -> LoopResult:
        privacy.check_personal(self._store, "Loops")
        if not (order.title.strip() and order.tasks):
            raise InvalidInputError('A loop needs a title and tasks, as in: loop start "Port the tests" --task "…".')
        title, goal = checked_text(order.title, "title"), checked_text(order.goal or order.title, "goal")
        context, assumptions = _by_line(order.context, "context"), _by_line(order.assumptions, "assumption")
        tasks = [checked_text(_BOX.sub("", text), "task") for text in order.tasks]
        if marked := next(filter(loops.says_blocked, tasks), None):
            raise InvalidInputError(f"The task {marked[:60]!r} reads as marked blocked. Reword it, or leave it out.")
        self._store.guard.refuse_in("The loop", "\n".join([title, goal, *context, *assumptions, *tasks]))

        def work(transaction: Transaction) -> LoopResult:
            keys = {"title": title, "project": self._store.project_key}
            path = transaction.create(
                f"{time.strftime('%Y-%m-%d')} {title}", "loop", {k: v for k, v in keys.items() if v}
            )
            transaction.put(path, transaction.page(path).text + loops.body(goal, context, assumptions, tasks))
            return self._bound(transaction.page(path), transaction.commit("start-loop", f"Start loop: {title}"))

        return self._store.write(work)

    def _status(self, name: str) -> LoopResult:
        found = [self._describe(page) for page in ([self._choose(name)] if name else self._pages())]
        own = self._bindings.of(self._owner)
        found.sort(key=lambda loop: (not own or loop.path != own.path, bool(loop.outcome)))
        return LoopResult(path=found[0].path if found else None, loops=found)

    def _resume(self, name: str) -> LoopResult:
        def work(transaction: Transaction) -> LoopResult:
            page = transaction.page(self._choose(name).path)
            if problem := loops.problem_of(page) or ("it is archived" if page.retired else ""):
                raise InvalidInputError(f"{page.path} cannot be resumed: {problem}. Fix the page, or start a new loop.")
            if not self._describe(page).open:
                raise InvalidInputError(f"{page.path} has no open task. Add or untick one, or end it with `loop end`.")
            transaction.put(page.path, properties.set_keys(page.text, {"outcome": None}))
            return self._bound(
                transaction.page(page.path), transaction.commit("resume-loop", f"Resume loop: {page.title}")
            )

        return self._store.write(work)

    def _end(self, name: str) -> LoopResult:
        own = self._bindings.of(self._owner)
        if own and not name and not self._store.worktree.folder.stat_file(own.path):
            self._bindings.release(own.path)
            raise NotFoundError(
                f"{own.path} is gone, so the session no longer runs it. `history` shows what became of it."
            )

        def work(transaction: Transaction) -> LoopResult:
            page = transaction.page(self._choose(name).path)
            others = {binding.path for binding in self._bindings.all() if binding.owner != self._owner}
            if self._owner and not name and page.path in others:
                raise InvalidInputError(f"Another session runs {page.path}. To end it all the same, name it.")
            self._bindings.release(page.path)  # first, so that a page that cannot be written still frees the session
            loop = self._describe(page)
            outcome = "stopped" if loop.open else "blocked" if loop.blocked else "done"
            transaction.put(page.path, properties.set_keys(page.text, {"outcome": outcome}))
            commit = transaction.commit("end-loop", f"End loop: {page.title} ({loop.done} of {loop.total} tasks done)")
            proposed, untested = _lessons_of(Page(page.path, self._store.redact(page.text)))
            ended = replace(loop, outcome=outcome)
            return LoopResult(path=page.path, loops=[ended], commit=commit, lessons=proposed, untested=untested)

        return self._store.write(work)

    def _bound(self, page: Page, commit: str | None) -> LoopResult:
        hints = [] if self._owner else [_UNBOUND]
        if self._owner:
            if (earlier := self._bindings.of(self._owner)) and earlier.path != page.path:
                hints.append(f"This session no longer runs {earlier.path}.")
            self._bindings.bind(self._owner, page.path)
        return LoopResult(path=page.path, loops=[self._describe(page)], commit=commit, hints=hints)

    def _pages(self, most: int = 10**9) -> list[Page]:
        listings = self._store.catalog.recent(most, ["loop"])
        files = ((listing.path, self._store.worktree.read(listing.path)) for listing in listings)
        return [Page(path, decode(data).text) for path, data in files if data is not None]

    def _is_here(self, page: Page) -> bool:
        return self._store.current_key(page.frontmatter.text("project")) in ("", self._store.project_key)

    def _choose(self, name: str) -> Page:
        """Return the named loop; else this session's, or the only unfinished one of this project, or of the vault."""
        own = self._bindings.of(self._owner)
        if own and not name and self._store.worktree.folder.stat_file(own.path):
            return lookup.load_page(self._store, own.path)
        pages = [page for page in self._pages() if not name or names.fold(page.title) == names.fold(name)]
        unfinished = [page for page in pages if not loops.has_ended(page)]
        found = list(filter(self._is_here, unfinished)) or unfinished or (pages[:1] if name else [])
        if len(found) > 1:
            paths = [page.path for page in found]
            raise AmbiguousError(f"Several loops are unfinished. Name one: {', '.join(paths[:10])}", paths)
        if not (found or name):
            raise NotFoundError("No loop is unfinished. `loop status` lists them all; `sync` brings another laptop's.")
        page = found[0] if found else lookup.load_page(self._store, lookup.require_page(self._store, name))
        if page.type != "loop" and not page.frontmatter.problem:
            raise InvalidInputError(f"{page.path} is no loop. `loop status` lists them.")
        return page

    def _describe(self, page: Page) -> Loop:
        tasks = loops.tasks_of(Page(page.path, self._store.redact(page.text)))
        states = [task.state for task in tasks]
        return Loop(
            path=page.path,
            title=page.title,
            outcome=page.frontmatter.text("outcome"),
            total=len(tasks),
            done=states.count(loops.DONE),
            blocked=states.count(loops.BLOCKED),
            open=states.count(loops.OPEN),
            next=next((task.text for task in tasks if task.state == loops.OPEN), None),
            bound=any(binding.path == page.path for binding in self._bindings.all()),
        )


def _by_line(texts: Sequence[str], what: str) -> list[str]:
    return [checked_text(line, what) for text in texts for line in text.splitlines() if line.strip()]


# Set a loop's findings against its assumptions. It goes by shared words; whether one held is the reader's to judge.


def _lessons_of(page: Page) -> tuple[list[Lesson], list[str]]:
    """Return the lessons to propose, those that test an assumption first, and the untested assumptions."""
    assumptions = loops.notes_of(page, loops.ASSUMPTIONS)
    found = [
        Lesson(finding=text, assumption=_tested(text, assumptions)) for text in loops.notes_of(page, loops.FINDINGS)
    ]
    tested = {lesson.assumption for lesson in found}
    return sorted(found, key=lambda lesson: not lesson.assumption), [text for text in assumptions if text not in tested]


def _tested(finding: str, assumptions: list[str]) -> str:
    if (named := _BY_NUMBER.search(finding)) and 0 < int(named[1]) <= len(assumptions):
        return assumptions[int(named[1]) - 1]
    said = set(analysis.query_terms(finding))

    def share(assumption: str) -> float:
        terms = set(analysis.query_terms(assumption))
        return len(terms & said) / (len(terms) or 1)

    best = max(assumptions, key=share, default="")
    return best if share(best) >= _MIN_SHARE else ""


# At Stop: send a loop's session back to its next task, or release it. In doubt it is released.


def at_stop(root: str, bindings: LoopBindings, binding: Binding, most_stops: int) -> tuple[str, str]:
    """Return the instruction that sends the session back, or else a notice for the user that the loop has stopped."""
    page, name = _read(root, binding.path), tokens.line(binding.path, 80)
    problem = loops.problem_of(page) if page else "its page is gone or cannot be read"
    if page is None or problem:
        bindings.release(binding.path)
        return "", f"stopped the loop {name}: {problem}. Restore the page. {_RESUME}"
    tasks = loops.tasks_of(page)
    waiting = [task.text for task in tasks if task.state == loops.OPEN]
    settled = _keys([task.text for task in tasks if task.state != loops.OPEN])
    stalls = binding.stalls + 1 if binding.stops and settled <= binding.settled else 0
    if why := _why_stop(page, len(waiting), stalls, binding.stops, most_stops):
        bindings.release(binding.path)
        done = sum(task.state == loops.DONE for task in tasks)
        return "", f"stopped the loop {name} with {done} of {len(tasks)} tasks done: {why}"
    bindings.count_stop(binding.owner, stalls, settled | binding.settled)
    instruction = _GO_ON.format(
        path=name,
        settled=len(tasks) - len(waiting),
        total=len(tasks),
        task=tokens.line(secrets.masked(waiting[0][:8000]), _TASK_TOKENS),
        after=f"If the user wants to stop, {_END}" if waiting[1:] else f"It is the last, so then {_END}",
    )
    return instruction, ""


def _why_stop(page: Page, waiting: int, stalls: int, stops: int, cap: int) -> str:
    if loops.has_ended(page):
        return "it was ended."
    if not waiting:
        return "none is open. `vaultmem loop end` proposes its lessons."
    if stalls >= _MAX_STALLS:
        return f"it stopped {stalls} times with no progress. {_RESUME}"
    return f"it reached max_loop_stops, which is {cap}. {_RESUME}" if stops >= cap else ""


def _keys(texts: list[str]) -> frozenset[str]:
    """Return a checksum for each task. Two in the same words get different ones."""
    return frozenset(appdata.checksum(f"{texts[:number].count(text)} {text}") for number, text in enumerate(texts))


def _read(root: str, path: str) -> Page | None:
    folder = disk.Folder(Path(root))
    with suppress(OSError):
        if (info := folder.stat_file(path)) and info.st_size <= limits.PAGE_BYTES:
            return Page(path, decode(folder.read(path) or b"").text)
    return None
