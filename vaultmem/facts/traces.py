"""Take what was forgotten out of the other vaults' observations, and out of this machine's state."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from vaultmem.errors import VaultError
from vaultmem.facts import entities, inbox, observations
from vaultmem.replies.text import plural
from vaultmem.state import deliveries, notices, session_log
from vaultmem.store import agent_guard
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import facts, names
from vaultmem.text.escaping import escape
from vaultmem.text.model import Page


def remove_later(transaction: Transaction, page: Page, texts: Sequence[str] | None) -> None:
    """Once the transaction is committed, remove the traces of these facts of the page, or of the whole page."""
    drop_observations_later(transaction, page, texts)
    transaction.afterwards.append(partial(_clear_state, transaction.store, page, texts))


def drop_observations_later(transaction: Transaction, page: Page, texts: Sequence[str] | None) -> None:
    """Once a team's vault has committed, remove the observations from the personal one, which has the episodes."""
    store = transaction.store

    def drop(own: Store) -> list[str]:
        try:
            return own.write(partial(_drop_observations, page, texts))
        except VaultError as error:
            return [f"Observations of it may remain in {own.name}. {error}"]

    transaction.afterwards += [partial(drop, own) for own in (store.others() if store.added else ()) if not own.added]


def _drop_observations(page: Page, texts: Sequence[str] | None, transaction: Transaction) -> list[str]:
    if texts is None and entities.find(transaction.store, page.title):  # the others may be about its own page
        texts = [fact.text for fact in facts.facts_of(page)]
    every: Sequence[str | None] = [None] if texts is None else texts
    hints = [hint for text in every for hint in observations.drop(transaction, page, text)]
    transaction.commit("forget", f"Forget observations about {page.name}")
    return hints


def _clear_state(store: Store, page: Page, texts: Sequence[str] | None) -> list[str]:
    state, subject = store.session_state, {names.loose(name) for name in (*entities.names_of(page), page.path)}
    said = [fact.text for fact in facts.facts_of(page)] if texts is None else texts
    wanted = set(map(facts.normal, said))
    shown = [*said, *(fact.words for fact in facts.facts_of(page) if fact.text in said)]

    def quotes(text: str) -> bool:
        return any(agent_guard.quotes(text, page.title, words) for words in shown)

    with suppress(VaultError, OSError):
        items = [
            item.id
            for item in inbox.waiting(state)
            if (item.commits and quotes(item.text))
            or (names.loose(item.entity) in subject and wanted & {facts.normal(item.text), facts.normal(item.was)})
        ]
        state.inbox.remove(items)
        for item_id in items:
            store.repository.delete_ref(agent_guard.HELD + item_id)
        store.revs.drop(lambda text: text == page.text or any(one in text or escape(one) in text for one in said))
        session_log.drop_late(state.folder)
        notices.drop(state.folder, quotes)
        deliveries.drop_texts(state.folder)
        state.erase_deleted()
        return [f"Dropped with it from the inbox: {plural(len(items), 'item')}."] if items else []
    return []
