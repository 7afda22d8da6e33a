"""Start, list, resume and end loops. The page is shared; which session runs it is known only to this machine."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from vaultmem.errors import AmbiguousError, InvalidInputError, NotFoundError
from vaultmem.memory import loop_lessons
from vaultmem.memory.remembering import checked_text
from vaultmem.page import loops, names, properties
from vaultmem.page.encoding import decode
from vaultmem.page.model import Page
from vaultmem.results.memory import Loop, LoopOrder, LoopResult
from vaultmem.state.loops import Bindings
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction, drafting

_ORDER = re.compile(r"\s*(start|status|resume|end)(?:[:\s]+(.*))?", re.S | re.I)
_BOX = re.compile(r"\A\s*- \[ \] ")
_BRIEF = ("goal", "context", "assumptions")
_UNBOUND = 'No session is bound, so no Stop hook will hold one. In an agent\'s session, say "resume the loop".'


def order_from(target: str | None, tasks: Sequence[str], brief: Mapping[str, str | list[str]]) -> LoopOrder:
    """From one argument, such as "resume TITLE". With tasks, anything else is a title."""
    if unknown := sorted(brief.keys() - set(_BRIEF)):
        raise InvalidInputError(f"{unknown[0][:40]!r} would be lost: `brief` takes only {', '.join(_BRIEF)}.")
    goal, context, assumptions = ([text] if isinstance(text := brief.get(key, []), str) else text for key in _BRIEF)
    found = _ORDER.fullmatch(target or "status")
    if found and (not tasks or found[1] == "start" or not found[2]):
        action, title = found[1].lower(), found[2] or ""
    else:
        action, title = "start" if tasks else "status", target or ""
    return LoopOrder(action, title, tasks, " ".join(goal), context, assumptions)


class Loops:
    def __init__(self, store: Store, owner: str, agent: str) -> None:
        """`owner` is the calling session; empty if it is not known."""
        self._store, self._owner, self._agent = store, owner, agent
        self._bindings = Bindings(store.usage)

    def carry_out(self, order: LoopOrder) -> LoopResult:
        if order.action == "start":
            return self._start(order)
        if order.tasks or order.goal or order.context or order.assumptions:
            raise InvalidInputError(
                "Tasks and a brief go only with start and a title. To change a loop's, `edit` its page."
            )
        self._store.index.retry_after_rebuild(self._store.index.check_disk)
        act = {"status": self._status, "resume": self._resume, "end": self._end}[order.action]
        return act(order.title.strip())

    def unfinished(self, *, everywhere: bool = False) -> list[Loop]:
        """This project's, newest first."""
        return [
            self._describe(page)
            for page in self._pages(20)
            if not loops.has_ended(page) and (everywhere or self._is_here(page))
        ]

    def _start(self, order: LoopOrder) -> LoopResult:
        if not (order.title.strip() and order.tasks):
            raise InvalidInputError('A loop needs a title and tasks, as in: loop start "Port the tests" --task "…".')
        title, goal = checked_text(order.title, "title"), checked_text(order.goal or order.title, "goal")
        context, assumptions = _by_line(order.context, "context"), _by_line(order.assumptions, "assumption")
        tasks = [checked_text(_BOX.sub("", text), "task") for text in order.tasks]
        if marked := next(filter(loops.says_blocked, tasks), None):
            raise InvalidInputError(f"The task {marked[:60]!r} reads as marked blocked. Reword it, or leave it out.")
        self._store.guard.refuse_in("The loop", "\n".join([title, goal, *context, *assumptions, *tasks]))

        def work(transaction: Transaction) -> LoopResult:
            keys = {"title": title, "project": self._store.project_key()}
            path = transaction.create(
                f"{time.strftime('%Y-%m-%d')} {title}", "loop", {k: v for k, v in keys.items() if v}
            )
            transaction.put(path, transaction.page(path).text + loops.body(goal, context, assumptions, tasks))
            return self._bound(transaction.page(path), transaction.commit(f"Start loop: {title}", self._agent))

        return drafting(self._store, work)

    def _status(self, name: str) -> LoopResult:
        found = [self._describe(page) for page in ([self._choose(name)] if name else self._pages())]
        own = self._bindings.of(self._owner)
        found.sort(key=lambda loop: (not own or loop.path != own.path, bool(loop.outcome)))
        return LoopResult(path=found[0].path if found else None, loops=found)

    def _resume(self, name: str) -> LoopResult:
        def work(transaction: Transaction) -> LoopResult:
            page = transaction.page(self._choose(name).path)
            if problem := loops.problem_of(page) or ("it is archived" if page.retired else ""):
                raise InvalidInputError(
                    f"{page.path} cannot be resumed: {problem}. Mend the page, or start a new loop."
                )
            if not self._describe(page).open:
                raise InvalidInputError(f"{page.path} has no open task. Add or untick one, or end it with `loop end`.")
            transaction.put(page.path, properties.set_keys(page.text, {"outcome": None}))
            return self._bound(
                transaction.page(page.path), transaction.commit(f"Resume loop: {page.title}", self._agent)
            )

        return drafting(self._store, work)

    def _end(self, name: str) -> LoopResult:
        own = self._bindings.of(self._owner)
        if own and not name and not self._store.worktree.folder.stat_file(own.path):
            self._bindings.release(own.path)
            raise NotFoundError(f"{own.path} is gone, so the session is let go. `history` shows what became of it.")

        def work(transaction: Transaction) -> LoopResult:
            page = transaction.page(self._choose(name).path)
            others = {binding.path for binding in self._bindings.all() if binding.owner != self._owner}
            if self._owner and not name and page.path in others:
                raise InvalidInputError(f"Another session runs {page.path}. To end it all the same, name it.")
            self._bindings.release(page.path)  # first, so that a page that cannot be written still lets go
            loop = self._describe(page)
            outcome = "stopped" if loop.open else "blocked" if loop.blocked else "done"
            transaction.put(page.path, properties.set_keys(page.text, {"outcome": outcome}))
            commit = transaction.commit(f"End loop: {page.title} ({loop.done} of {loop.total} tasks done)", self._agent)
            proposed, untested = loop_lessons.compare(Page(page.path, self._store.redact(page.text)))
            ended = replace(loop, outcome=outcome)
            return LoopResult(path=page.path, loops=[ended], commit=commit, lessons=proposed, untested=untested)

        return drafting(self._store, work)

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
        return self._store.current_key(page.frontmatter.text("project")) in ("", self._store.project_key())

    def _choose(self, name: str) -> Page:
        """The named one; else this session's, or the only unfinished one of this project, or of the vault."""
        own = self._bindings.of(self._owner)
        if own and not name and self._store.worktree.folder.stat_file(own.path):
            return Transaction(self._store).page(own.path)
        pages = [page for page in self._pages() if not name or names.fold(page.title) == names.fold(name)]
        unfinished = [page for page in pages if not loops.has_ended(page)]
        found = list(filter(self._is_here, unfinished)) or unfinished or (pages[:1] if name else [])
        if len(found) > 1:
            paths = [page.path for page in found]
            raise AmbiguousError(f"Several loops are unfinished. Name one: {', '.join(paths[:10])}", paths)
        if not (found or name):
            raise NotFoundError("No loop is unfinished. `loop status` lists them all; `sync` brings another laptop's.")
        page = found[0] if found else Transaction(self._store).page(lookup.require_page(self._store, name))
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
