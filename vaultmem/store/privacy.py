"""Keep what is personal out of an added vault, which other people read."""

from collections.abc import Mapping

from vaultmem.errors import InvalidInputError
from vaultmem.store.store import Store
from vaultmem.text import names
from vaultmem.text.encoding import text_of
from vaultmem.text.escaping import as_given
from vaultmem.text.model import Page


def check_personal(store: Store, what: str) -> None:
    if store.added:
        raise InvalidInputError(
            f"{what} stay in your default vault, and {store.name} is a shared one. Leave out --vault."
        )


def check_links(store: Store, contents: Mapping[str, tuple[bytes | None, bytes | None]], way_out: str) -> None:
    """Refuse a new link to something that only another vault has, since the link would give its name away."""
    for path, (before, after) in contents.items() if store.added else ():
        old, new = _targets(path, before), _targets(path, after)
        missing = [target for target, found in store.catalog.resolve_links(path, new - old).items() if not found]
        own = set(map(names.link_key, contents))
        for target in sorted(missing):
            if names.link_key(target) not in own and (address := elsewhere(store, target)):
                raise InvalidInputError(
                    f"Nothing was written: a link to {address} would show that name to everyone who has "
                    f"{store.name}, and lead nowhere for them. {way_out}"
                )


def _targets(path: str, data: bytes | None) -> set[str]:
    """Return what a page links to. An embed that a fact keeps as text counts, since it names its page too."""
    text = text_of(data or b"")
    return {link.target for reading in {text, as_given(text)} for link in Page(path, reading).links}


def elsewhere(store: Store, target: str) -> str:
    """Return the address of the file in another vault that a link could mean, or ""."""
    for other in store.others():
        name = target.removeprefix(f"{other.name}:")
        if path := other.try_read(lambda: _find(other, name)):  # noqa: B023
            return f"{other.name}:{path}"
    return ""


def _find(store: Store, target: str) -> str | None:
    store.check_disk("unless recent")
    key = names.link_key(target)
    paths = [*store.catalog.files_by_key([key])[key], *(name.path for name in store.catalog.names_like(target))]
    return next((path for path in paths if path not in store.catalog.builtins()), None)
