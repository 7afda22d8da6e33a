"""Whether a rule that comes through an agent is the user's. A web page that the agent has read must not plant one.

It is theirs if their own prompt in that session bears it out. Else it is marked, and waits for them in the inbox.
"""

from dataclasses import asdict, replace

from vaultmem.errors import InvalidInputError
from vaultmem.facts import correcting, remembering, user_prompts
from vaultmem.facts.rules import Rule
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
    touched = _touched_by(transaction, memory) if session else []
    if not (session and (pin or memory.triggers or any(one.is_pinned or one.triggers.can_fire for one in touched))):
        return False
    planted = [one for one in touched if one.is_agents or not one.is_users]
    words = " ".join([memory.text, *(one.fact.remark + facts.details(one.page, one.fact) for one in planted)])
    blocks = triggers.of_items(memory.triggers).block or any(one.triggers.block for one in planted)
    if user_prompts.is_borne_out(SessionLog(store.session_state.folder, session), words, memory.entity, blocks=blocks):
        return False
    if any(_is_a_persons(one) for one in touched):
        if transaction.is_deferred:
            raise InvalidInputError(
                f"Nothing was accepted: {memory.id} changes a rule, so only the user can accept it, in the web UI or "
                "a terminal of their own."
            )
        transaction.is_asked_for = False
    return True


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
        "No prompt of the user's in this session has nearly these words, so it is only data, and cannot block. If they "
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
