"""`Memory`: the memory operations of one session on a vault. A thin front for the doors."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

from vaultmem.errors import InvalidInputError
from vaultmem.importers import folder
from vaultmem.memory import (
    briefing,
    consolidating,
    entities,
    forgetting,
    inbox,
    inspecting,
    journal,
    remembering,
    routines,
    skills,
)
from vaultmem.memory.episodes import CALLER, REMOTE, Episodes
from vaultmem.memory.loops import Loops
from vaultmem.memory.remembering import checked_text
from vaultmem.ops import writing
from vaultmem.page import facts, limits
from vaultmem.results import memory as results
from vaultmem.results.memory import Candidate, Step, Stored
from vaultmem.results.pages import WriteResult
from vaultmem.state.usage import CAPTURE
from vaultmem.store import lookup
from vaultmem.store.transaction import Transaction, drafting
from vaultmem.vault import Vault

T = TypeVar("T")
Confidence = float | str | None


class Memory:
    def __init__(self, vault: Vault, session: str = "") -> None:
        """`session` names a server or a client's session. From here on, the vault's commits carry its open episode."""
        self.vault = vault
        self._store = vault._store
        self._episodes = Episodes(self._store, session)
        self._store.episode = self._episodes.for_commit

    @contextmanager
    def serving(self, agent: str, session: str) -> Iterator[Self]:
        """For one call to a server."""
        view = copy.copy(self)
        view.vault = self.vault._as_agent(agent)
        before = CALLER.set(session)
        try:
            yield view
        finally:
            CALLER.reset(before)

    def context(self, size: str = "summary") -> str:
        """What a session with hooks is told at its start."""
        self.vault._ask(lambda store: briefing.catch_up(store, 10))
        made = self.vault._ask(lambda store: briefing.gather(store, size))
        return briefing.render(made, briefing.OPENING) or "Nothing is stored for this project yet."

    def open_episode(self) -> None:
        self._run(self._episodes.open_for_session)

    def close_episodes(self, is_over: Callable[[str], bool], *, interrupted: bool = False) -> None:
        self._run(lambda: self._episodes.close(is_over, "interrupted" if interrupted else "", self._agent))

    def remember(
        self,
        entity: str,
        fact: str | None,
        confidence: Confidence = None,
        replaces: str | None = None,
        *,
        auto: bool = False,
        general: bool = False,
    ) -> Stored:
        """Without `fact`, `entity` is "entity: fact"."""

        def work() -> Stored:
            name, text = remembering.split_shorthand(entity) if fact is None else (entity, fact)
            memory = self._candidate("fact", entities.checked_name(name), text, confidence)
            return self._keep(replace(memory, replaces=replaces or "", project="" if general else memory.project), auto)

        return self._run(work)

    def episode(self, step: Step) -> Stored | results.EpisodeResult:
        def work() -> Stored | results.EpisodeResult:
            takes, act = {
                "start": (("participants",), self._start),
                "observe": (("content", "about", "source", "confidence", "auto"), self._observe),
                "end": (("outcome", "summary", "content", "todo"), self._end),
            }[step.action]
            if extra := [
                name for name, value in step._asdict().items() if value and name not in ("action", "auto", *takes)
            ]:
                raise InvalidInputError(f"`{extra[0]}` would be lost: {step.action} takes only {', '.join(takes)}.")
            return act(step)

        return self._run(work)

    def _start(self, step: Step) -> Stored | results.EpisodeResult:
        people = [entities.checked_name(name) for name in step.participants]
        self._store.guard.refuse_in("A participant", " ".join(people))
        return self._episodes.start(people, self._agent)

    def _observe(self, step: Step) -> Stored | results.EpisodeResult:
        about = entities.checked_name(step.about) if step.about else ""
        memory = self._candidate("observation", about, step.content or "", step.confidence)
        source = checked_text(step.source, "source") if step.source else ""
        self._store.guard.refuse_in("The source", source)
        return self._keep(replace(memory, source=source, episode=self._episodes.current_or_new(self._agent)), step.auto)

    def _end(self, step: Step) -> Stored | results.EpisodeResult:
        self._episodes.note_write()
        given = {"outcome": step.outcome or "", "summary": f"{step.summary or ''} {step.content or ''}"}
        outcome, summary = (checked_text(text, name) if text.strip() else "" for name, text in given.items())
        return self._episodes.end(
            outcome, summary, [checked_text(item, "open item") for item in step.todo], self._agent
        )

    def stamped(self, page: str, addition: str | None) -> str | None:
        """What `edit` should append: an entry for the journal or the Scratchpad gains its project and author."""
        path = self.vault._ask(lambda store: lookup.find_page(store, page) or page) if addition else page
        return addition and self._run(lambda: journal.stamped(self._store, path, addition))

    def write(self, page: str, content: str, summary: str, base_rev: str | None, force: bool) -> WriteResult:
        """`Vault.write` for an agent, who gets a long page in parts and may have seen only the first."""
        note = self.vault._note(summary)
        return self._run(lambda: writing.write(self._store, page, content, note, base_rev, force, in_parts=True))

    def forget(self, page: str, fact: str | None = None, *, hard: bool = False) -> results.Forgotten:
        return self._transaction(lambda transaction: forgetting.forget(transaction, page, fact, hard, self._agent))

    def inspect(self, entity: str | None = None) -> results.Inspection | results.Overview:
        if not entity:
            return self.vault._ask(inspecting.overview)
        return self.vault._ask(lambda store: inspecting.inspect(store, entity))

    def inbox(self, action: str | None = None, items: Sequence[str] = ()) -> results.InboxResult:
        def work() -> results.InboxResult:
            if action not in (None, "list", "accept", "drop"):
                raise InvalidInputError(f"The inbox has no action {action!r}. Use list, accept or drop.")
            chosen = inbox.chosen(self._store, items) if action in ("accept", "drop") else []
            for item in chosen:
                if action == "accept":
                    self._keep(item, auto=False)
                inbox.remove(self._store, item)
            ids = [item.id for item in chosen]
            accepted, dropped = (ids, []) if action == "accept" else ([], ids)
            return results.InboxResult(items=inbox.waiting(self._store), accepted=accepted, dropped=dropped)

        return self._run(work)

    def loop(self, order: results.LoopOrder, owner: str = "") -> results.LoopResult:
        """For the session `owner`, by default the caller's."""
        loops = Loops(self._store, owner or self._episodes.hooked_session, self._agent)
        return self._run(lambda: loops.carry_out(order))

    def add(self, file: Path) -> Stored:
        with file.open("rb") as stream:
            data = stream.read(limits.PAGE_BYTES + 1)
        return self._transaction(lambda transaction: routines.add(transaction, file.name, data, self._agent))

    def retire(self, routine: str, by: str | None = None) -> Stored:
        return self._transaction(lambda transaction: routines.retire(transaction, routine, by, self._agent))

    def stats(self, routine: str | None = None) -> results.StatsResult:
        return self.vault._ask(lambda store: routines.stats(store, routine))

    def promote(self, routine: str, client: str = "claude", folder: str | None = None) -> results.Promoted:
        return self.vault._ask(lambda store: skills.promote(store, routine, client, folder))

    def consolidate(self, *, dry_run: bool = False) -> results.Consolidation:
        return self._run(lambda: consolidating.consolidate(self._store, self._agent, dry_run=dry_run))

    def import_folder(self, path: str | None = None) -> results.Transfer:
        return self._run(lambda: folder.import_folder(self._store, path, self._agent))

    def export(self, path: str) -> results.Transfer:
        return self.vault._ask(lambda store: folder.export(store, path))

    @property
    def _agent(self) -> str:
        return self.vault._agent

    def _candidate(self, kind: str, entity: str, text: str, confidence: Confidence) -> Candidate:
        text = checked_text(text, kind)
        self._store.guard.refuse_in(f"The {kind}", f"{entity} {text}")
        level, project = facts.checked_level(confidence), self._store.project_key()
        return Candidate(
            id="", kind=kind, entity=entity, text=text, confidence=level, project=project, agent=self._agent
        )

    def _keep(self, memory: Candidate, auto: bool) -> Stored:
        self._episodes.note_write()
        # Commands have no session, so their limit is for each episode, or else each day.
        session = (self._episodes.session or self._episodes.for_commit() or time.strftime("%Y-%m-%d")) if auto else ""
        session += time.strftime(" %Y-%m-%d") * session.startswith(REMOTE)

        def work(transaction: Transaction) -> Stored:
            is_fact = memory.kind == "fact"
            known = remembering.already_known(transaction, memory) if is_fact and auto else None
            if instead := known or (inbox.divert(self._store, memory, session) if auto else None):
                return instead
            stored = (remembering.add_fact if is_fact else self._episodes.observe)(transaction, memory)
            if auto and stored.commit:
                self._store.usage.add(CAPTURE, [session])
            return stored

        return drafting(self._store, work)

    def _run(self, work: Callable[[], T]) -> T:
        return self.vault._change(lambda _: work())

    def _transaction(self, work: Callable[[Transaction], T]) -> T:
        return self._run(lambda: drafting(self._store, work))
