"""Pages that were archived before they were sent. Their files stay, so their unsent text would reach the team."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from vaultmem.errors import VaultError
from vaultmem.git import ancestry
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change
from vaultmem.merge.pages import merge_text
from vaultmem.text import claims, entries, facts, names, properties
from vaultmem.text.model import Page


class Archived:
    def __init__(self, repository: Repository, outgoing: set[str], changes: Mapping[str, Change]) -> None:
        """`changes` are what the `outgoing` commits come to."""
        self._repository, self._outgoing, self._changes = repository, outgoing, changes

    def for_team(self, page: Page) -> str:
        """Return the team's own version of a page that was archived here, archived too; or nothing if it has none.

        Any other page stays as it is, also one that came in archived, as by an import.
        """
        if not _is_archived(page) or (live := self._last_in_force(page)) is None:
            return page.text
        if not (theirs := self._teams_version(page)):
            return ""
        if live and set(live.split("\n")) <= set(theirs.split("\n")):
            return page.text
        kept = {fact.id for fact in facts.facts_of(page)}
        forgotten = [fact.span for fact in facts.facts_of(Page(page.path, theirs)) if fact.id not in kept]
        theirs = entries.without(theirs, forgotten)
        if live and not (merged := merge_text(live, theirs, page.text)).collisions:
            return merged.text
        with suppress(VaultError):
            return properties.set_keys(theirs, {"status": "archived"})
        return theirs

    def _last_in_force(self, page: Page) -> str | None:
        """Return its text before it was archived, under any name; "" if it was restored; None if neither happened."""
        found = (live for path, live, after in self._archivings if path == page.path or _holds(page.text, after))
        return next(found, None)

    @cached_property
    def _archivings(self) -> list[tuple[str, str, str]]:
        """Each time that a page was archived, newest first: its path, and its text before and after."""
        repository, found = self._repository, []
        for commit in map(repository.commit, ancestry.oldest_first(repository, self._outgoing)):
            changed = repository.trees.diff(repository.tree_of(next(iter(commit.parents), None)), commit.tree)
            for path, change in changed.items() if len(commit.parents) == 1 else ():
                if names.is_page(path) and _is_archived(Page(path, after := repository.text(change.after))):
                    if commit.operation[0] == "restore":
                        found.append((path, "", after))
                    elif (before := repository.text(change.before)) and not _is_archived(Page(path, before)):
                        found.append((path, before, after))
        return found[::-1]

    def _teams_version(self, page: Page) -> str:
        if before := self._changes[page.path].before:
            return self._repository.text(before)
        pairs = (
            map(self._repository.text, change)
            for path, change in self._changes.items()
            if change.before and names.is_page(path)
        )
        return next((old for old, new in pairs if _holds(page.text, old) and not _holds(new, old)), "")


def _is_archived(page: Page) -> bool:
    return "archived" in page.text.casefold() and page.frontmatter.text("status").casefold() == "archived"


def _holds(text: str, other: str) -> bool:
    """Whether the text is the other, or has at least half of its claims."""
    own, wanted = ({claim.key for claim in claims.claims_of(one)} for one in (text, other))
    return text == other or 2 * len(own & wanted) >= len(wanted) > 0
