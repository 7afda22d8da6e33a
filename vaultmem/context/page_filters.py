"""Check the filters of `search`, and put them in the form that the catalog compares."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from vaultmem import validation
from vaultmem.errors import InvalidInputError
from vaultmem.index.catalog import PageFilter
from vaultmem.text import names, properties
from vaultmem.text.types import RETIRED_STATUSES

Where = Mapping[str, object] | Sequence[str] | str | None

_MAX_PROPERTIES = 20


def page_filter(tag: str | None, folder: str | None, where: Where, since: object, until: object) -> PageFilter:
    folder = validation.query(folder or "").replace("\\", "/").removeprefix("./").strip("/")
    first, last = validation.day(since, "since"), validation.day(until, "until")
    if first and last and first > last:
        raise InvalidInputError(f"`since` is {first:%Y-%m-%d}, which is after `until`. Swap them.")
    return PageFilter(
        tag=names.fold(validation.query(tag or "").lstrip("#")),
        folder="" if folder in ("", ".") else names.fold(f"{folder}/"),
        properties=_properties(where),
        since=first.timestamp() if first else 0.0,
        until=(last + timedelta(days=1)).timestamp() if last else 0.0,
    )


def _properties(where: Where) -> list[tuple[str, str]]:
    given = [f"{key}={value}" for key, value in where.items()] if isinstance(where, Mapping) else where
    pairs = [validation.query(text).partition("=") for text in validation.texts(given)]
    if wrong := ["".join(pair) for pair in pairs if not (pair[0].strip() and pair[2].strip())]:
        raise InvalidInputError(f"`where` takes KEY=VALUE, as in status=draft, and not {wrong[0][:60]!r}.")
    if len(pairs) > _MAX_PROPERTIES:
        raise InvalidInputError(f"`where` takes at most {_MAX_PROPERTIES} conditions. Leave some out.")
    found = [(properties.comparable(key), properties.comparable(value)) for key, _, value in pairs]
    if retired := [value for key, value in found if key == "status" and value in RETIRED_STATUSES]:
        raise InvalidInputError(f"Pages that are {retired[0]} are never searched. `read` opens one by its name.")
    return found
