"""What agents were given lately, and why."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from vaultmem.base.times import iso_time
from vaultmem.errors import VaultError
from vaultmem.settings.added import DOCS
from vaultmem.state import deliveries
from vaultmem.store import lookup
from vaultmem.store.vaults import Vaults
from vaultmem.text import fields
from vaultmem.text.escaping import as_given

_PAGE_SIZE, _MAX_CHARACTERS = 30, 400
_GONE = "(changed or forgotten since)"


@dataclass(frozen=True, kw_only=True)
class Delivery:
    time: str
    agent: str
    project: str
    moment: str  # briefing, prompt, error, file or recall
    items: list[tuple[str, str, str]]  # the page's address, the text as far as the page still has it, and the reason


@dataclass(frozen=True, kw_only=True)
class Given:
    deliveries: list[Delivery]
    total: int
    size: int = _PAGE_SIZE


def given(vaults: Vaults, moment: str | None, offset: int) -> Given:
    @cache
    def page_at(address: str) -> str:
        name, path = vaults.split(address)
        with suppress(VaultError):
            store = vaults.named(name) if name else vaults.default
            return store.redact(lookup.load_page(store, path).text)
        return ""

    def lines_at(address: str, keys: str) -> str:
        lines = None if address.startswith(f"{DOCS}:") else deliveries.lines_in(page_at(address), keys)
        if lines is None:
            return ""
        return fields.without_fields(as_given("\n".join(lines)))[:_MAX_CHARACTERS] or _GONE

    rows = [row for row in deliveries.newest_first(vaults.state.folder) if moment in (None, row[3])]
    shown = [
        Delivery(
            time=iso_time(when),
            agent=agent,
            project=project,
            moment=kind,
            items=[(address, lines_at(address, keys), why) for address, keys, why in items],
        )
        for when, agent, project, kind, items in rows[offset : offset + _PAGE_SIZE]
    ]
    return Given(deliveries=shown, total=len(rows))
