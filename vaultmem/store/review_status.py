"""Which text the team has not accepted yet. Git alone decides, so no page can claim to be reviewed."""

from collections.abc import Sequence
from functools import cached_property

from vaultmem.store.store import Store
from vaultmem.sync.remote import Remote
from vaultmem.sync.review import mode
from vaultmem.text import code_stamps, entries
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page


class ReviewStatus:
    """The shared branch as last fetched. Outside review mode all text counts as accepted."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._repository = store.repository

    @cached_property
    def _shared(self) -> str | None:
        return Remote(self._repository).tip()

    @cached_property
    def applies(self) -> bool:
        return self._store.settings.review or (bool(self._shared) and mode.reviews(self._repository, self._shared))

    def are_words_unreviewed(self, page: Page, words: str) -> bool:
        """Whether the accepted page does not say this, or is not in force."""
        if not self.applies:
            return False
        accepted = self._version_of(page)
        return not accepted or accepted.retired or _letters(words) not in _letters(accepted.text)

    def _version_of(self, page: Page) -> Page | None:
        entry = self._repository.trees.lookup(self._repository.tree_of(self._shared), page.path)
        return (
            Page(page.path, decode(self._repository.objects.read(entry.id)).text) if entry and entry.is_file else None
        )

    def differing(self) -> list[str]:
        """List the committed files that differ from the shared branch."""
        repository = self._repository
        trees = repository.tree_of(self._shared), repository.tree_of(repository.head())
        return (
            [self._store.printable(path) for path in code_stamps.worth_listing(repository.trees.diff(*trees))]
            if self.applies
            else []
        )

    def is_unreviewed(self, page: Page, passages: Sequence[str] | None = None, section: str = "") -> bool:
        """Whether the page differs from the accepted one, or only these passages of one section do."""
        if not self.applies:
            return False
        if not (accepted := self._version_of(page)):
            return True
        if passages is None or accepted.text == page.text:
            return accepted.text != page.text
        if (accepted.type, accepted.retired) != (page.type, page.retired):
            return True
        places = [accepted.text[found.start : found.own_end] for found in accepted.sections if found.label == section]
        if not any(found.label == section for found in page.sections):
            start = 0 if section else accepted.frontmatter.body_start
            places = [accepted.text[start : accepted.sections[0].start if accepted.sections else None]]
        remaining = set(page.text.split("\n"))
        lost = any(line not in remaining and not entries.parse(line) for place in places for line in place.split("\n"))
        # Cuts count too: a paragraph beside the passage, or a "not" at the start of its line.
        return lost or not all(any(f"\n{passage}\n" in f"\n{place}\n" for place in places) for passage in passages)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
