"""What becomes of a change that is an agent's own idea: it goes ahead, waits in the inbox, or is refused."""

from dataclasses import replace

from vaultmem.base.times import today
from vaultmem.facts import correcting, forgetting, inbox, rejections, remembering
from vaultmem.results.memory import NewMemory, Stored
from vaultmem.store import users_word
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import facts
from vaultmem.text.encoding import rev_of
from vaultmem.text.model import Page


def instead_of_storing(transaction: Transaction, memory: NewMemory, quota: str) -> Stored | None:
    """Return what becomes of an agent's own idea, unless it may be stored."""
    store, protected = transaction.store, ""
    if settled := already_settled(transaction, memory):
        return settled
    if memory.kind == "fact" and (known := remembering.already_known(transaction, memory)):
        page = transaction.page(known.path or "")
        fact = remembering.find_fact(page, known.id or "")
        has_expired = facts.has_expired(page, fact, today())
        protected = f"^{fact.id} says this, and has expired." * has_expired
        protected = protected or users_word.why_protected(store, page, fact)
    elif memory.replaces:
        page = transaction.page(correcting.page_of(transaction, memory))
        protected = users_word.why_protected(store, page, remembering.find_fact(page, memory.replaces))
        memory = replace(memory, was=_state_of(store, page, memory.replaces))
    return inbox.divert(store, memory, quota, protected)


def already_settled(transaction: Transaction, memory: NewMemory) -> Stored | None:
    """Return the outcome for a memory that this vault has and that still holds, or that was rejected here."""
    if memory.kind == "fact" and (known := remembering.already_known(transaction, memory)) and known.path and known.id:
        page = transaction.page(known.path)
        fact = remembering.find_fact(page, known.id)
        has_news = not set(memory.triggers) <= set(facts.triggers_of(page, fact).items())
        return None if has_news or facts.has_expired(page, fact, today()) else known
    rejected = rejections.of(transaction.store, memory)
    return Stored(outcome="rejected", hints=[rejected]) if rejected else None


def settled_in(other: Store, memory: NewMemory) -> Stored | None:
    """Like `already_settled`, for a vault that is not being written to."""
    return other.read(lambda: already_settled(Transaction(other), memory), "unless recent", upto="catalog")


def instead_of_forgetting(
    transaction: Transaction, path: str, fact_id: str | None, hard: bool, quota: str
) -> Stored | None:
    """Return what becomes of an agent's wish to forget something, unless it may do so."""
    store, caller, page = transaction.store, transaction.caller, transaction.page(path)
    if fact_id is None:
        kind, text, wanted = "delete" if hard else "archive", "the whole page", ""
        protected = "Only the user can have a whole page forgotten."
    else:
        fact = remembering.find_fact(page, fact_id)
        kind, text, wanted = "forget", store.redact(fact.words), fact.id
        protected = users_word.why_protected(store, page, fact)
    entity = path if store.worktree.folder.stat_file(path) else page.title
    request = NewMemory(
        id="",
        kind=kind,
        entity=entity,
        text=text,
        confidence=1.0,
        project=store.project_key,
        agent=caller.agent,
        replaces=wanted,
        was=_state_of(store, page, wanted),
    )
    return inbox.divert(store, request, quota, protected)


def is_outdated(item: NewMemory, transaction: Transaction) -> bool:
    """Whether the fact or page has changed since the item was proposed."""
    if not item.was:
        return False
    if item.kind in ("fact", "instruction"):
        path = correcting.page_of(transaction, item)
    else:
        path = forgetting.page_of(transaction, item.entity, item.replaces or None)
    return _state_of(transaction.store, transaction.page(path), item.replaces) != item.was


def _state_of(store: Store, page: Page, fact_id: str) -> str:
    """Return what a proposal was made for: the fact's words, or with no id the page's rev."""
    return store.redact(remembering.find_fact(page, fact_id).words) if fact_id else rev_of(page.text.encode())
