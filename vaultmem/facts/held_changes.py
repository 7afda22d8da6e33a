"""Carry out an agent's change that waited in the inbox, merged with whatever has come since."""

from contextlib import suppress

from vaultmem.errors import InvalidInputError, NotFoundError, VaultError
from vaultmem.merge.pages import merge_text
from vaultmem.results.memory import NewMemory
from vaultmem.settings.vault_names import ALL
from vaultmem.store.agent_guard import HELD
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.store.vaults import Vaults
from vaultmem.text import names
from vaultmem.text.encoding import decode, text_of


def parts(vaults: Vaults, item: NewMemory) -> list[tuple[Store, str]]:
    """Return each of the item's commits with its vault."""
    vaults.narrow(ALL)
    found = [
        (store, commit) for commit in item.commits for store in vaults.stores if store.repository.objects.has(commit)
    ]
    if len(found) != len(item.commits):
        raise NotFoundError(f"No vault in use has the change {item.id}. Add its vault again, or drop it.")
    return found


def apply(commit_id: str, transaction: Transaction) -> bool:
    """Make the commit's changes a step of the transaction. False if they collide with later ones."""
    repository = transaction.store.repository
    commit = repository.commit(commit_id)
    for path, entries in repository.trees.diff(repository.tree_of(commit.parents[0]), commit.tree).items():
        before, after = (repository.objects.read(entry.id) if entry else None for entry in entries)
        if (now := transaction.content(path)) not in (before, after):
            if before is None or after is None or now is None or not names.is_page(path):
                return False
            if (merged := merge_text(*map(text_of, (before, now, after)))).collisions:
                return False
            after = decode(now).encode(merged.text)
        transaction.put_file(path, now, after)
    transaction.about_private_links = ""  # they were checked when it was proposed
    operation, target = commit.operation
    transaction.commit(operation, commit.summary, target=target, body=commit.body, exact_summary=True)
    return True


def refuse_agents(vaults: Vaults, items: list[NewMemory]) -> None:
    if vaults.caller.agent_session and (held := [item.id for item in items if item.commits]):
        raise InvalidInputError(
            f"Nothing was accepted: only the user can accept {held[0]}, in the web UI, or with "
            f"`vaultmem inbox accept {held[0]}` in a terminal of their own. Name the other items to accept those."
        )


def keep(vaults: Vaults, item: NewMemory, *, is_waiting: bool) -> None:
    """Set or delete the refs that keep the item's commits from git's garbage collection."""
    with suppress(VaultError, OSError):
        for store, commit in parts(vaults, item) if item.commits else ():
            if is_waiting:
                store.repository.set_ref(HELD + item.id, commit, "hold")
            else:
                store.repository.delete_ref(HELD + item.id)
