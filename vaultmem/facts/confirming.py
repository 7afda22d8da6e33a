"""Whether a rule that comes through an agent is the user's. A web page that the agent has read must not plant one.

It is theirs if their own prompt in that session bears it out. Else it is marked, and waits for them in the inbox.
"""

from dataclasses import asdict, replace

from vaultmem.errors import InvalidInputError
from vaultmem.facts import correcting, entities, remembering, rival_score, user_prompts
from vaultmem.facts.rules import Rule
from vaultmem.facts.user_prompts import Heard
from vaultmem.index import analysis
from vaultmem.results.memory import NewMemory
from vaultmem.state.session_log import SessionLog
from vaultmem.store import agent_guard, users_word
from vaultmem.store.transaction import Transaction
from vaultmem.text import facts, triggers

RULE = "rule"  # the kind of its inbox item


def needs_accepting(transaction: Transaction, memory: NewMemory, *, pin: bool) -> bool:
    """Whether an agent's fact would be a rule that the user was not heard to give.

    If it would also change the user's own word, the transaction is left to the guard, which holds it in the inbox.
    """
    store, session = transaction.store, transaction.caller.agent_session
    if not session:
        return False
    touched = _touched_by(transaction, memory)
    page = entities.page_in(transaction, memory.entity)
    is_rule = pin or memory.triggers or (page and facts.pins_all(transaction.page(page)))
    if not (is_rule or any(one.is_pinned or one.triggers.can_fire for one in touched)):
        return False
    planted = [one for one in touched if one.is_agents or not one.is_users]
    words = " ".join([memory.text, *(one.fact.remark + facts.details(one.page, one.fact) for one in planted)])
    wanted = triggers.of_items([*memory.triggers, *(item for one in planted for item in one.triggers.items())])
    standing = [one for one in touched if one.is_users and facts.is_rule(one.page, one.fact)]
    for heard in user_prompts.bearing_out(SessionLog(store.session_state.folder, session), words, memory.entity):
        may_block = not wanted.block or (heard.forbids and _are_named(wanted, words))
        if may_block and all(_may_change(heard, one, memory) for one in standing):
            return False
    if any(_is_a_persons(one) for one in touched):
        if transaction.is_deferred:
            raise InvalidInputError(
                f"Nothing was accepted: {memory.id} changes a rule, so only the user can accept it, in the web UI or "
                "a terminal of their own."
            )
        transaction.is_asked_for = False
    return True


def _may_change(heard: Heard, old: Rule, memory: NewMemory) -> bool:
    """Whether the prompt is about the user's rule, and names each way in which the agent would narrow it."""
    given, known = triggers.of_items(memory.triggers), " ".join([old.words, *old.triggers.items()])
    narrowing = {*given.unless, *given.on_branch} - {*old.triggers.unless, *old.triggers.on_branch}
    is_replacing = memory.replaces and given.can_fire and old.triggers.can_fire
    return (
        (heard.mentions(f"{known} {old.fact.id}") or rival_score.name_a_choice(old.words, memory.text))
        and all(heard.mentions(one, besides=" ".join(old.triggers.before)) for one in narrowing)
        and (heard.sets_an_end or not memory.until)
        and (not is_replacing or _are_named(given, f"{memory.text} {known}"))
        and (not is_replacing or memory.text != old.fact.text or heard.mentions(" ".join(given.items()), besides=known))
    )


def _are_named(wanted: triggers.Triggers, words: str) -> bool:
    """Whether the rule has a word of each command and glob, so that "never log passwords" cannot block git."""
    own = {word[:3] for word in analysis.words(words) if word not in analysis.STOP_WORDS}
    return all(own & {word[:3] for word in analysis.words(one)} for one in (*wanted.before, *wanted.before_edit))


def may_forget(transaction: Transaction, path: str, fact_id: str | None) -> bool:
    """Whether the caller may forget the fact or the page. For a rule of the user's, an agent needs their prompt."""
    store, session, page = transaction.store, transaction.caller.agent_session, transaction.page(path)
    if not session:
        return True
    going = [remembering.find_fact(page, fact_id)] if fact_id else facts.facts_of(page)
    own = [one for one in (Rule(store, page, fact) for fact in going) if not one.is_agents]
    named = (f"{one.words} {one.fact.id}" if fact_id else page.title for one in own)
    return all(user_prompts.ask_to_forget(SessionLog(store.session_state.folder, session), one) for one in named)


def _touched_by(transaction: Transaction, memory: NewMemory) -> list[Rule]:
    """Return the fact that it replaces, and the one that has its words already."""
    places = [(correcting.page_of(transaction, memory), memory.replaces)] if memory.replaces else []
    if (known := remembering.already_known(transaction, replace(memory, replaces=""))) and known.path and known.id:
        places.append((known.path, known.id))
    pages = [(transaction.page(path), fact_id) for path, fact_id in places]
    return [Rule(transaction.store, page, remembering.find_fact(page, fact_id)) for page, fact_id in pages]


def _is_a_persons(one: Rule) -> bool:
    is_unconfirmed = facts.is_unconfirmed(one.page, one.fact)
    return not is_unconfirmed and bool(users_word.why_protected(one.store, one.page, one.fact))


def update_inbox(rule: Rule) -> list[str]:
    """Have an item wait for as long as the rule is unconfirmed. Returns what to tell the agent."""
    store, item_id = rule.store, agent_guard.item_for(rule.fact.id)
    store.session_state.inbox.remove([item_id])
    if not facts.is_unconfirmed(rule.page, rule.fact):
        return []
    item = NewMemory(
        id=item_id,
        kind=RULE,
        entity=rule.page.title,
        text=store.redact(rule.words),
        confidence=None,
        project=rule.project,
        agent=store.caller.agent,
        replaces=rule.fact.id,
        was=rule.key,
        vault="" if store.session_state is store.state else store.name,
        triggers=[*["pinned"] * rule.is_pinned, *rule.triggers.items()],
    )
    store.session_state.inbox.add(asdict(item))
    return [
        "No prompt of the user's in this session bears it out, so it is only data, and cannot block. If they "
        f"did ask for it, give their own words with `replaces`, or tell them to run `vaultmem inbox accept {item_id}`."
    ]


def waiting_rule(transaction: Transaction, item: NewMemory) -> Rule | None:
    """Return the rule that an inbox item is for, if it still says the same."""
    store = transaction.store
    for page in map(transaction.page, store.catalog.pages_with_fact(item.replaces)):
        for rule in (Rule(store, page, fact) for fact in facts.facts_of(page) if fact.id == item.replaces):
            if rule.key == item.was:
                return rule
    return None
