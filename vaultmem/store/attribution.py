"""Everyone shares the journal and the Scratchpad, so each entry there names its project and its author."""

import re
from contextlib import suppress

from vaultmem.errors import ConfigError
from vaultmem.store.store import Store
from vaultmem.text import entries
from vaultmem.text.model import Page
from vaultmem.text.types import is_log

JOURNAL_NAME = re.compile(r"Journal \d{4}-\d\d-\d\d")


def fields(store: Store, project: str) -> dict[str, str]:
    return {"project": project, "by": store.repository.identity().partition(" <")[0]}


def attributed(store: Store, path: str, addition: str) -> str:
    """Return text to append to a page. For one of those two, each list item gains the fields that it lacks."""
    if not is_log(path):
        return addition
    wanted = fields(store, "")
    with suppress(ConfigError):  # the project's config is broken, which is no reason to refuse the text
        wanted["project"] = store.project_key
    for entry in reversed(list(entries.in_section(Page(path, addition), None))):
        missing = {key: value for key, value in wanted.items() if key not in entry.fields}
        if not entry.id:
            addition = addition[: entry.lead.end] + entries.render("", missing, marker="") + addition[entry.lead.end :]
    return addition
