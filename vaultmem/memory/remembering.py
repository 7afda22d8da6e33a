"""`remember`: add a fact to its entity's page, or correct one."""

from dataclasses import replace

from vaultmem import validation
from vaultmem.errors import InvalidInputError, NotFoundError
from vaultmem.index.analysis import STOP_WORDS
from vaultmem.memory import entities, observations
from vaultmem.merge import matching
from vaultmem.page import callouts, entries, facts, names
from vaultmem.page.confidence import confidence_of
from vaultmem.page.encoding import rev_of
from vaultmem.page.entries import Entry
from vaultmem.page.model import Page
from vaultmem.results.memory import NewMemory, Stored
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction, blank_page

_TEXT_CHARACTERS = 2000
_MAX_SIMILAR = 2


def checked_text(text: str, what: str) -> str:
    line = entries.one_line(validation.text(text, what))
    if not line:
        raise InvalidInputError(f"The {what} is empty. Say it in a sentence.")
    if len(line) > _TEXT_CHARACTERS:
        raise InvalidInputError(
            f"The {what} is over the limit of {_TEXT_CHARACTERS:,} characters. `write` a page instead."
        )
    return line


def split_shorthand(text: str) -> tuple[str, str]:
    """Split "entity: fact". A colon inside a word, as in std::mem, does not count."""
    places = [found for mark in (": ", "：", ":\n") if (found := text.find(mark)) > 0] or [text.find(":")]
    if min(places) < 1:
        raise InvalidInputError('Give an entity and a fact, as in: remember "Job Queue: retries five times"')
    return text[: min(places)], text[min(places) + 1 :]


def identity(store: Store, text: str, project: str) -> tuple[str, str]:
    return facts.normal(text), store.current_key(project)


def likeness(one: str, other: str) -> float:
    first, second = (matching.words(text) - STOP_WORDS for text in (one, other))
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def find_fact(page: Page, fact_id: str) -> Entry:
    known, wanted = facts.facts_of(page), fact_id.strip().removeprefix("^")
    for fact in known:
        if fact.id == wanted:
            return fact
    # An older vaultmem does not see an id that words follow, and hands out a hash of the whole line.
    for fact, line in zip(known, entries.in_section(page, facts.HEADING), strict=True):
        if not line.id and facts.id_for(line.text, line.project) == wanted:
            return fact
    raise NotFoundError(f"{page.path} has no fact {fact_id[:40]!r}. `inspect` lists its facts with their ids.")


def already_known(transaction: Transaction, memory: NewMemory) -> Stored | None:
    store = transaction.store
    path = None if memory.replaces else entities.find(store, memory.entity)
    if path and not (page := transaction.page(path)).retired:
        # As it would be read back, in case it holds what looks like one of our escapes.
        written = entries.parse(entries.render(memory.text, {}))
        wanted = identity(store, written.text if written else memory.text, memory.project)
        for fact in facts.facts_of(page):
            # A general fact holds in this project too.
            if wanted in (identity(store, text, fact.project or memory.project) for text in (fact.text, fact.words)):
                differs = memory.confidence not in (None, confidence_of(fact.fields.get("confidence")))
                hints = ["Its confidence is unchanged; `replaces` sets it."] if differs else []
                return Stored(outcome="known", path=path, id=fact.id, hints=hints)
    return None


def add_fact(transaction: Transaction, memory: NewMemory, *, pin: bool = False) -> Stored:
    if memory.replaces:
        return _correct(transaction, memory, pin=pin)
    if known := already_known(transaction, memory):
        if not (pin and known.path and known.id):
            return known
        _pin(transaction, known.path, known.id)
        commit = transaction.commit("remember", f"Pin {memory.entity}: {memory.text}", target=memory.entity)
        return replace(known, commit=commit)
    path, hints = live_page(transaction, memory.entity)
    others = facts.facts_of(transaction.page(path))
    fact_id = facts.id_for(memory.text, memory.project, {fact.id for fact in others})
    transaction.add_line(path, facts.HEADING, facts.line(memory.text, memory.confidence, memory.project, fact_id))
    if pin:
        _pin(transaction, path, fact_id)
    commit = transaction.commit("remember", f"Remember {memory.entity}: {memory.text}", target=memory.entity)
    near = sorted(((likeness(fact.text, memory.text), fact) for fact in others), key=lambda pair: -pair[0])
    hints += [
        f"Similar: {transaction.store.redact(fact.words)[:200]} ^{fact.id}. "
        "If that is outdated, `forget` it; `replaces` does both in one call."
        for score, fact in near[:_MAX_SIMILAR]
        if score >= matching.SIMILAR
    ]
    return Stored(outcome="stored", path=path, id=fact_id, commit=commit, hints=hints)


def _pin(transaction: Transaction, path: str, fact_id: str) -> None:
    page = transaction.page(path)
    transaction.put(path, facts.with_pin(page, find_fact(page, fact_id)))


def live_page(transaction: Transaction, entity: str) -> tuple[str, list[str]]:
    """Return the entity's page and any hint. A retired page is moved aside, so that what was forgotten stays so."""
    path = entities.find(transaction.store, entity)
    if path is None:
        return transaction.create(entity, "entity"), []
    if not (old := transaction.page(path)).retired:
        return path, []
    aside = transaction.create(
        f"{old.name} (retired {rev_of(old.text.encode())[:4]})", "entity", folder=names.folder_of(path)
    )
    transaction.put(aside, old.text)
    observations.repoint(transaction, old, aside)
    transaction.put(path, blank_page(path, old.title, "entity"))
    return path, [f"The retired page of that name is now {aside}."]


def without_other_versions(page: Page, fact_id: str) -> Page:
    """Return the page without the conflict callouts that hold another version of this fact."""
    for callout in reversed(page.conflicts):
        if callout.other.endswith(f"^{fact_id}"):
            page = Page(page.path, callouts.settle(page.text, callout, "text"))
    return page


def _correct(transaction: Transaction, memory: NewMemory, *, pin: bool) -> Stored:
    store = transaction.store
    path = entities.find(store, memory.entity)
    if path is None:
        raise NotFoundError(f"No entity {memory.entity!r}. Leave out `replaces` to start it.")
    page = without_other_versions(transaction.page(path), memory.replaces.strip().removeprefix("^"))
    old = find_fact(page, memory.replaces)
    hints = (
        observations.drop(transaction, page, old.text) if facts.normal(old.text) != facts.normal(memory.text) else []
    )
    wanted = identity(store, memory.text, old.project)
    twin = next(
        (fact for fact in facts.facts_of(page) if fact != old and identity(store, fact.text, fact.project) == wanted),
        None,
    )
    if twin and old.lead == old.span and not old.remark:
        transaction.put(path, entries.without(page.text, [old.span]))
    else:
        fields = {"confidence": "", **old.fields}
        fields["confidence"] = facts.spelled(memory.confidence) or fields["confidence"]
        twin = None
        transaction.put(path, entries.rewrite(page.text, old, memory.text, fields))
    if pin:
        _pin(transaction, path, (twin or old).id)
    # The id is a hash of the first text. Any other text may hold words that a person added.
    is_as_stored = facts.is_ours(page, old) and old.id == facts.id_for(old.text, old.project)
    if not is_as_stored and facts.normal(old.text) not in facts.normal(memory.text):
        hints.append(f"It said: {store.redact(old.text)}")
    if old.remark:
        hints.append(f"Kept after its id: {store.redact(entries.one_line(old.remark))}")
    commit = transaction.commit("remember", f"Correct {memory.entity}: {memory.text}", target=memory.entity)
    hints += [f"{path} is retired, so recall leaves it out."] if page.retired else []
    return Stored(
        outcome="corrected" if commit else "known", path=path, id=(twin or old).id, commit=commit, hints=hints
    )
