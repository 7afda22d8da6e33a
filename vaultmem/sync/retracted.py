"""Leave out of the unpushed commits what was taken back before it was shared, so that no team's history has it."""

import re
from collections.abc import Iterator, Sequence

from vaultmem.git import ancestry
from vaultmem.git.commits import CommitInfo
from vaultmem.git.objects import BLOB
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, Entry
from vaultmem.page import claims, fields, names
from vaultmem.page.encoding import text_of
from vaultmem.state.rejections import Rejection
from vaultmem.sync.rewrite import copy_commit

NOTE = "What was forgotten, undone or moved out before it was shared is left out of the history too."

_RETRACTING = ("forget", "undo-", "move-out")  # how their operations begin
_KEPT_TRAILERS = re.compile(r"^(?:Agent|Machine|Episode): .*\n", re.M)


class Retracted:
    """The commits of `head` that none of `published` has. A line is taken back if neither end has it."""

    def __init__(self, repository: Repository, head: str, published: Sequence[str | None]) -> None:
        self._repository, self._head = repository, head
        outgoing = ancestry.only_in(repository, head, *published)
        self._commits = [*map(repository.commit, ancestry.oldest_first(repository, outgoing))]
        self._ends = {head, *(parent for commit in self._commits for parent in commit.parents)} - (outgoing - {head})
        self._retracting = [commit for commit in self._commits if commit.operation[0].startswith(_RETRACTING)]
        # Each path's lines that may stay, or None if the file may not.
        self._kept: dict[str, set[bytes] | None] = {}
        touched = {path for commit in self._retracting for path in self._changes(commit)}
        for path in {path for commit in self._commits for path in self._changes(commit)} if touched else ():
            versions = [entry for end in self._ends if (entry := self._entry(end, path))]
            if not versions:  # also the earlier name of a page that was renamed
                self._kept[path] = None
            elif path in touched and names.is_page(path):
                self._kept[path] = {line for entry in versions for line in self._lines(entry)}

    def without(self) -> str:
        """Return a commit with the same files as `head`, in whose history nothing that was taken back appears."""
        if not any(map(self._reveals, self._commits)):
            return self._head
        repository, copies = self._repository, dict[str, str]()
        for commit in self._commits:
            parents = [*dict.fromkeys(copies.get(parent, parent) for parent in commit.parents)]
            tree = repository.trees.splice(commit.tree, {path: self._cleaned(commit.id, path) for path in self._kept})
            message = commit.message
            if self._reveals(commit):
                trailers = "".join(_KEPT_TRAILERS.findall(message.rpartition("\n\n")[2]))
                message = f"Update pages\n\n{trailers}"
            is_empty = len(parents) == 1 and tree == repository.tree_of(parents[0])
            copies[commit.id] = parents[0] if is_empty else copy_commit(repository, commit.id, tree, parents, message)
        return copies[self._head]

    def rejections(self) -> Iterator[Rejection]:
        """Yield what a person removed, since the history will no longer tell."""
        for commit in self._retracting:
            for path, (before, _) in self._changes(commit).items() if commit.operation[0] != "forget-auto" else ():
                text = text_of(b"\n".join(self._taken_back(path, before))) if names.is_page(path) else ""
                for claim in claims.claims_of(text):
                    how, project = (
                        f"{commit.author} removed it from {path}",
                        fields.project_in(text[claim.start : claim.end]),
                    )
                    yield Rejection(names.name_of(path), claim.words, project, how, commit.time)

    def _reveals(self, commit: CommitInfo) -> bool:
        """Whether it adds or removes something that was taken back, which its message may then quote."""
        return any(
            self._kept[path] is None or self._taken_back(path, before) != self._taken_back(path, after)
            for path, (before, after) in self._changes(commit).items()
            if path in self._kept
        )

    def _taken_back(self, path: str, entry: Entry | None) -> list[bytes]:
        kept = self._kept.get(path) or set()
        return [line for line in self._lines(entry) if path in self._kept and line not in kept]

    def _cleaned(self, commit: str, path: str) -> Entry | None:
        if (kept := self._kept[path]) is None or not (entry := self._entry(commit, path)):
            return None
        data = b"\n".join(line for line in self._lines(entry) if line in kept)
        return Entry(entry.mode, self._repository.objects.add(BLOB, data))

    def _changes(self, commit: CommitInfo) -> dict[str, Change]:
        """A merge counts as no change of its own."""
        before = self._repository.tree_of(next(iter(commit.parents), None))
        return self._repository.trees.diff(before, commit.tree) if len(commit.parents) < 2 else {}

    def _entry(self, commit: str, path: str) -> Entry | None:
        return self._repository.trees.lookup(self._repository.tree_of(commit), path)

    def _lines(self, entry: Entry | None) -> list[bytes]:
        return self._repository.objects.read(entry.id).split(b"\n") if entry and entry.is_file else []
