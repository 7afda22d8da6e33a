"""`remember --replaces`: give a fact new words, and keep its id."""

import re

from vaultmem.base.lines import one_line
from vaultmem.base.times import today
from vaultmem.errors import InvalidInputError, NotFoundError
from vaultmem.facts import entities, forgetting
from vaultmem.facts.remembering import Marks, find_fact, set_marks, set_triggers, stamp_facts, without_other_versions
from vaultmem.index import analysis
from vaultmem.recall import prompts
from vaultmem.results.memory import NewMemory, Stored
from vaultmem.store.transaction import Transaction
from vaultmem.text import code_stamps, entries, facts
from vaultmem.text.entries import Entry
from vaultmem.text.model import Page
from vaultmem.text.triggers import Triggers

_CONDITION = re.compile(r"(?i)\b(?:only|unless|except|before|after|first|ask|if|with|but)\b")


def page_of(transaction: Transaction, memory: NewMemory) -> str:
    """Return the page with the fact to replace: the entity's, else the only one that has the id."""
    store, wanted = transaction.store, memory.replaces.strip().removeprefix("^")
    path, holders = entities.find(store, memory.entity), store.catalog.pages_with_fact(wanted)
    if len(holders) == 1 and not (path and any(fact.id == wanted for fact in facts.facts_of(transaction.page(path)))):
        return holders[0]
    if path is None:
        raise NotFoundError(f"No entity {memory.entity!r}. Leave out `replaces` to start it.")
    return path


def correct(transaction: Transaction, memory: NewMemory, marks: Marks) -> Stored:
    store, path = transaction.store, page_of(transaction, memory)
    page = without_other_versions(transaction.page(path), memory.replaces.strip().removeprefix("^"))
    old = find_fact(page, memory.replaces)
    is_reworded = facts.normal(old.text) != facts.normal(memory.text)
    hints = []
    if is_reworded:
        hints += entities.drop(transaction, page, old.text)
        forgetting.drop_observations_later(transaction, page, [old.text])
    twin = _twin(transaction, memory, page, old)
    if twin and _is_bare(transaction, page, old):
        transaction.put(path, code_stamps.pruned(entries.without(page.text, [old.span])))
        kept_path, kept = twin[0].path, twin[1].id
    elif path != entities.find(store, memory.entity):
        raise InvalidInputError(
            f"^{old.id} is a fact about {page.title}, not {memory.entity}. "
            "Give that entity to correct it there, or `forget` it."
        )
    else:
        fields = {"confidence": "", **old.fields}
        fields["confidence"] = facts.spelled(memory.confidence) or fields["confidence"]
        is_same = old.text == memory.text and fields == {"confidence": "", **old.fields}
        transaction.put(path, page.text if is_same else entries.rewrite(page.text, old, memory.text, fields))
        kept_path, kept = path, old.id
        stamp_facts(transaction, path, {kept: memory})
        hints += [f"^{twin[1].id} says the same; `forget` it."] if twin else []
        hints += [f"It still holds only until {day}."] if (day := facts.until(page, old)) and not memory.until else []
    if not marks.inferred or (kept_path, kept) == (path, old.id):  # the twin may be the user's, or pinned
        set_marks(transaction, kept_path, kept, marks, memory.until or None)
        if not memory.triggers and _allows_again(page, old, memory.text):
            now = transaction.page(kept_path)
            transaction.put(kept_path, facts.with_triggers(now, find_fact(now, kept), Triggers()))
            hints.append("Its triggers are removed, since it now allows what they stopped.")
        set_triggers(transaction, kept_path, kept, memory.triggers, in_place_of_others=True)
    # The id is a hash of the first text. Any other text may hold words that a person added.
    is_as_stored = facts.is_ours(page, old) and old.id == facts.id_for(old.text, old.project)
    if not is_as_stored and facts.normal(old.text) not in facts.normal(memory.text):
        hints.append(f"It said: {store.redact(old.text)}")
    if old.remark:
        hints.append(f"Kept after its id: {store.redact(one_line(old.remark))}")
    summary = f"{'Pin' if marks.pin and not is_reworded else 'Correct'} {memory.entity}: {memory.text}"
    commit = transaction.commit("remember" if marks.inferred else "correct", summary, target=memory.entity)
    hints += [f"{path} is retired, so recall leaves it out."] if page.retired else []
    return Stored(outcome="corrected" if commit else "known", path=kept_path, id=kept, commit=commit, hints=hints)


def _allows_again(page: Page, old: Entry, text: str) -> bool:
    """Whether the new words allow, with no condition, what the old ones forbade and their triggers name."""
    named = " ".join(facts.triggers_of(page, old).items())
    if not named or _CONDITION.search(text):
        return False
    forbidden, (wanted, negated) = prompts.by_polarity(old.words)[1], prompts.by_polarity(text)
    stopped = set(analysis.query_terms(forbidden)) & set(analysis.all_terms(named))
    return bool(stopped) and stopped <= set(analysis.all_terms(wanted)) - set(analysis.all_terms(negated))


def _twin(transaction: Transaction, memory: NewMemory, page: Page, old: Entry) -> tuple[Page, Entry] | None:
    """Find a fact that has the new words already, as when they were stored before the old one was pointed out."""
    store, pages = transaction.store, [page]
    if (named := entities.find(store, memory.entity)) and named != page.path and not transaction.page(named).retired:
        pages.append(transaction.page(named))

    def key(one: Page, text: str, fact: Entry) -> tuple[str, str]:
        return store.fact_key(text, fact.project or one.frontmatter.text("project"))

    found = ((one, fact) for one in pages for fact in facts.facts_of(one) if (one, fact) != (page, old))
    same = ((one, fact) for one, fact in found if key(one, fact.text, fact) == key(page, memory.text, old))
    return next((pair for pair in same if not facts.has_expired(*pair, today())), None)


def _is_bare(transaction: Transaction, page: Page, fact: Entry) -> bool:
    """Whether nothing would be lost with it but its words."""
    linking = (transaction.page(path).text for path in (page.path, *transaction.store.catalog.backlinks(page.path)))
    has_more = fact.remark or facts.details(page, fact) or facts.is_pinned(page, fact)
    has_more = has_more or facts.triggers_of(page, fact).can_fire
    return not (has_more or any(f"#^{fact.id}" in text for text in linking))
