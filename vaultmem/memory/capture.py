"""`remember`, `episode` and `inbox`: check a new memory, then store it or hold it as the capture mode says."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vaultmem import validation
from vaultmem.errors import InvalidInputError
from vaultmem.memory import entities, episodes, inbox, pins, remembering
from vaultmem.memory.remembering import checked_text
from vaultmem.results.memory import EpisodeResult, InboxResult, NewMemory, Stored
from vaultmem.settings.caller import PROGRAM, REMOTE, Caller
from vaultmem.state.counts import CAPTURE
from vaultmem.store.open_episodes import OpenEpisodes
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction

Confidence = float | str | None
_NOT_PINNED = "It is not pinned: only a rule that the user asks for is. For one, leave out `auto`."
_EPISODE_ARGUMENTS = {
    "start": ("participants",),
    "observe": ("content", "about", "source", "confidence", "auto"),
    "end": ("outcome", "summary", "content", "todo"),
}


class Step(NamedTuple):
    """The arguments of `episode`, of which each action takes some."""

    action: str
    content: str | None = None
    participants: Sequence[str] = ()
    about: str | None = None
    source: str | None = None
    confidence: float | str | None = None
    auto: bool = False
    outcome: str | None = None
    summary: str | None = None
    todo: Sequence[str] = ()


def remember(
    store: Store,
    caller: Caller,
    entity: str,
    fact: str | None,
    confidence: Confidence,
    replaces: str | None,
    auto: bool,
    general: bool,
    pin: bool,
) -> Stored:
    name, text = remembering.split_shorthand(entity) if fact is None else (entity, fact)
    memory = _candidate(store, caller, "fact", entities.checked_name(name), text, confidence)
    memory = replace(memory, replaces=replaces or "", project="" if general else memory.project)
    stored = _keep(store, caller, memory, auto, pin=pin and not auto)
    if not pin:
        return stored
    told = [_NOT_PINNED] if auto else ["It is pinned.", *pins.warnings(store, caller)]
    return replace(stored, hints=[*told, *stored.hints])


def episode(store: Store, caller: Caller, step: Step) -> Stored | EpisodeResult:
    if not (takes := _EPISODE_ARGUMENTS.get(step.action)):
        raise InvalidInputError(f"An episode has no action {step.action!r}. Use start, observe or end.")
    if extra := [name for name, value in step._asdict().items() if value and name not in ("action", "auto", *takes)]:
        raise InvalidInputError(f"`{extra[0]}` would be lost: {step.action} takes only {', '.join(takes)}.")
    if step.action == "start":
        people = [entities.checked_name(name) for name in validation.texts(step.participants)]
        store.guard.refuse_in("A participant", " ".join(people))
        return episodes.start(store, caller, people)
    if step.action == "observe":
        about = entities.checked_name(step.about) if step.about else ""
        memory = _candidate(store, caller, "observation", about, step.content or "", step.confidence)
        source = checked_text(step.source, "source") if step.source else ""
        store.guard.refuse_in("The source", source)
        memory = replace(memory, source=source, episode=episodes.current_or_new(store, caller))
        return _keep(store, caller, memory, step.auto)
    OpenEpisodes(store, caller).count_write()
    given = {"outcome": step.outcome or "", "summary": f"{step.summary or ''} {step.content or ''}"}
    outcome, summary = (checked_text(text, name) if text.strip() else "" for name, text in given.items())
    return episodes.end(
        store, caller, outcome, summary, [checked_text(item, "open item") for item in validation.texts(step.todo)]
    )


def review_inbox(store: Store, caller: Caller, action: str | None, ids: Sequence[str]) -> InboxResult:
    if action not in (None, "list", "accept", "drop"):
        raise InvalidInputError(f"The inbox has no action {action!r}. Use list, accept or drop.")
    chosen = inbox.chosen(store, validation.texts(ids)) if action in ("accept", "drop") else []
    for item in chosen:
        if action == "accept":
            _keep(store, caller._replace(agent=item.agent), item, auto=False)
        store.state.inbox.remove(item.id)
    settled = [item.id for item in chosen]
    accepted, dropped = (settled, []) if action == "accept" else ([], settled)
    return InboxResult(items=inbox.waiting(store), accepted=accepted, dropped=dropped)


def _candidate(store: Store, caller: Caller, kind: str, entity: str, text: str, confidence: Confidence) -> NewMemory:
    text = checked_text(text, kind)
    store.guard.refuse_in(f"The {kind}", f"{entity} {text}")
    level, project = validation.confidence(confidence), store.project_key(caller)
    return NewMemory(id="", kind=kind, entity=entity, text=text, confidence=level, project=project, agent=caller.agent)


def _keep(store: Store, caller: Caller, memory: NewMemory, auto: bool, *, pin: bool = False) -> Stored:
    OpenEpisodes(store, caller).count_write()
    quota = _quota_key(store, caller) if auto else ""

    def work(transaction: Transaction) -> Stored:
        is_fact = memory.kind == "fact"
        known = remembering.already_known(transaction, memory) if is_fact and auto else None
        if instead := known or (inbox.divert(store, caller, memory, quota) if auto else None):
            return instead
        stored = (
            remembering.add_fact(transaction, memory, pin=pin) if is_fact else episodes.observe(transaction, memory)
        )
        if auto and stored.commit:
            store.state.counts.add(CAPTURE, [quota])
        return stored

    return store.write(caller, work)


def _quota_key(store: Store, caller: Caller) -> str:
    """Return what the limit on unasked memories is counted for: the session, else the episode, else the day."""
    today = time.strftime("%Y-%m-%d")
    if caller.session.startswith((REMOTE, PROGRAM)):  # these never end
        return f"{caller.session} {today}"
    return caller.session or OpenEpisodes(store, caller).for_commit() or today
