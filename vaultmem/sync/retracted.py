"""Rebuild unpushed commits so that a team's history holds nothing that was taken back before it was sent.

A line is taken back if its words, in that order, are neither in the final files nor in those that the remote has.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from vaultmem.git import ancestry
from vaultmem.git.commits import REVERTS, CommitInfo
from vaultmem.git.objects import BLOB
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.merge.linediff import kept_pairs
from vaultmem.replies.text import listed
from vaultmem.state.tables import Rejection
from vaultmem.sync.rewrite import copy_commit
from vaultmem.text import claims, code_stamps, fields, limits, names
from vaultmem.text.encoding import decode

_REJECTING = ("forget", "correct", "accept", "undo-", "move-out")  # how a person's operations begin
_WORD = re.compile(r"[^\W_]+")


class Retracted:
    """The commits of `head` that none of `published` has."""

    def __init__(self, repository: Repository, head: str, published: Sequence[str | None]) -> None:
        self._repository, self._head = repository, head
        outgoing = ancestry.only_in(repository, head, *published)
        self._commits = [*map(repository.commit, ancestry.oldest_first(repository, outgoing))]
        self._changes = {commit.id: self._diff(commit) for commit in self._commits}
        self._ends = {parent for commit in self._commits for parent in commit.parents} - outgoing
        ends = {head, *self._ends}
        paths = {path for changes in self._changes.values() for path in changes}
        self._known = {path: {entry for end in ends if (entry := self._entry(end, path))} for path in paths}
        self._lines, self._taken_back = cache(self._read_lines), cache(self._find_taken_back)
        self._marred = {
            path
            for changes in self._changes.values()
            for path, (_, after) in changes.items()
            if self._taken_back(path, after)
        }

    def without(self) -> str:
        """Return a commit with the same files as `head`, in whose history nothing that was taken back appears."""
        undone = {name for commit in self._commits for name in REVERTS.findall(commit.message)} & self._changes.keys()
        undone |= {commit.id for commit in self._commits if self._is_reversed(commit)}
        repository, copies = self._repository, dict[str, str]()
        for commit in self._commits if self._marred or undone else ():
            parents = self._needed([copies.get(parent, parent) for parent in commit.parents])
            files = {path: self._cleaned(commit, path, parents, copies) for path in self._marred}
            tree = repository.trees.splice(commit.tree, files)
            may_tell = not undone.isdisjoint([commit.id, *REVERTS.findall(commit.message)]) or self._may_quote(commit)
            if (tree, tuple(parents)) != (commit.tree, commit.parents) or may_tell:
                before = repository.tree_of(next(iter(parents), None))
                message = self._plain(commit, before, tree) if may_tell else commit.message
                is_empty = len(parents) == 1 and tree == before
                copies[commit.id] = (
                    parents[0] if is_empty else copy_commit(repository, commit.id, tree, parents, message)
                )
        head = copies.get(self._head, self._head)
        if len(self._ends) == 1 and repository.tree_of(end := min(self._ends)) == repository.tree_of(head):
            return end  # it all comes to nothing
        return head

    def rejections(self) -> Iterator[Rejection]:
        """Yield what a person removed, since the history will no longer tell."""
        for commit in self._commits:
            operation = commit.operation[0]
            is_persons = not commit.trailer("Agent") or (
                operation.startswith(_REJECTING) and operation != "forget-auto"
            )
            for path, (before, after) in self._changes[commit.id].items() if is_persons else ():
                gone = self._taken_back(path, before) - self._taken_back(path, after)
                text = "\n".join(line for line in self._lines(before) if line in gone and self._is_new(line))
                for claim in claims.claims_of(text, 0) if names.is_page(path) and len(commit.parents) < 2 else ():
                    project = fields.project_in(text[claim.start : claim.end])
                    how = f"{commit.author} removed it from {path}"
                    yield Rejection(names.name_of(path), claim.words, project, how, commit.time)

    # What was taken back

    def _find_taken_back(self, path: str, entry: TreeEntry | None) -> frozenset[str]:
        """Return those lines of a file's version. The path stands for a name, or for content that has no lines."""
        if not entry or entry in self._known.get(path, {entry}):
            return frozenset()
        lines = self._lines(entry)
        return frozenset(filter(self._is_new, lines)) | ({path} if not (lines and self._known[path]) else set())

    def _is_reversed(self, commit: CommitInfo) -> bool:
        """Whether it removes a line of the team's that is back in the end, or is what brings one back."""
        for path, (before, after) in self._changes[commit.id].items() if len(commit.parents) < 2 else ():
            changed = set(self._lines(before)) ^ set(self._lines(after))
            lasting = changed.intersection(self._lines(self._entry(self._head, path)))
            for end in self._ends if lasting else ():
                is_theirs = any(map(_words, lasting.intersection(self._lines(self._entry(end, path)))))
                if is_theirs and ancestry.contains(self._repository, commit.id, end):
                    return True
        return False

    def _is_new(self, line: str) -> bool:
        return line not in self._known_lines and f" {_words(line)} ".replace("  ", " ") not in self._known_text

    @cached_property
    def _known_lines(self) -> set[str]:
        return {line for entries in self._known.values() for entry in entries for line in self._lines(entry)}

    @cached_property
    def _known_text(self) -> str:
        said = (*self._known_lines, *(path for path, entries in self._known.items() if entries))
        return "\n".join(f" {_words(line)} " for line in said)

    @cached_property
    def _words_taken_back(self) -> set[str]:
        versions = {(path, after) for changes in self._changes.values() for path, (_, after) in changes.items()}
        lines = {line for version in versions for line in self._taken_back(*version)}
        return set(_words(" ".join(lines)).split()) - set(self._known_text.split())

    # One commit's copy

    def _cleaned(self, commit: CommitInfo, path: str, parents: list[str], copies: dict[str, str]) -> TreeEntry | None:
        """Return the file without those lines. Where they replaced others, the others stay."""
        entry = self._entry(commit.id, path)
        if not (taken_back := self._taken_back(path, entry)):
            return entry
        for parent in commit.parents:
            if self._entry(parent, path) == entry:
                return self._entry(copies.get(parent, parent), path)
        earlier = self._entry(next(iter(parents), None), path)
        if path in taken_back or not entry:
            return earlier
        original = set(self._lines(self._entry(next(iter(commit.parents), None), path)))
        old = self._lines(earlier)
        text = "\n".join(_filtered(old, self._lines(entry), taken_back, original))
        if names.is_page(path) and _said(text) == _said("\n".join(old)):
            return earlier
        return TreeEntry(entry.mode, self._repository.objects.add(BLOB, text.encode(errors="replace")))

    def _may_quote(self, commit: CommitInfo) -> bool:
        """Whether it adds or removes something that was taken back, or its message has a word of that."""
        own = self._changes[commit.id].items() if len(commit.parents) < 2 else ()
        return any(self._taken_back(path, old) != self._taken_back(path, new) for path, (old, new) in own) or (
            self._has_word(f"{commit.summary.partition(' ')[2]} {commit.body} {commit.trailer('Target')}")
        )

    def _has_word(self, text: str) -> bool:
        return not self._words_taken_back.isdisjoint(_words(text).split())

    def _plain(self, commit: CommitInfo, before: str | None, tree: str) -> str:
        """Return a message with only the names of the changed files, and what programs read."""
        changed = [
            names.name_of(path) for path in self._repository.trees.diff(before, tree) if not code_stamps.is_file(path)
        ]
        lines = commit.body.split("\n") if commit.trailer("Machine") else []
        body = "\n".join(line for line in lines if not (self._has_word(line) or REVERTS.match(line)))
        trailers = "".join(
            f"{name}: {value}\n"
            for name in ("Agent", "Machine", "Episode", "Operation")
            if (value := commit.trailer(name))
        )
        return "\n\n".join(filter(None, [f"Update {listed(changed, 3) or 'pages'}", body, trailers]))

    def _needed(self, parents: list[str]) -> list[str]:
        """Return a merge's parents, without one that has lost all its own commits."""
        parents = [*dict.fromkeys(parents)]
        is_redundant = len(parents) == 2 and ancestry.contains(self._repository, parents[1], parents[0])
        return parents[1:] if is_redundant else parents

    def _diff(self, commit: CommitInfo) -> dict[str, Change]:
        """A merge counts only with the files that differ from every parent's."""
        trees = [self._repository.tree_of(parent) for parent in commit.parents or [None]]
        first, *others = (self._repository.trees.diff(tree, commit.tree) for tree in trees)
        return {path: change for path, change in first.items() if all(path in other for other in others)}

    def _entry(self, commit: str | None, path: str) -> TreeEntry | None:
        return self._repository.trees.lookup(self._repository.tree_of(commit), path)

    def _read_lines(self, entry: TreeEntry | None) -> list[str]:
        objects = self._repository.objects
        if not (entry and entry.is_file) or objects.size(entry.id) > limits.PAGE_BYTES:
            return []
        text = decode(objects.read(entry.id)).text
        return [] if "\0" in text else text.split("\n")


def _filtered(old: list[str], new: list[str], taken_back: frozenset[str], original: set[str]) -> Iterator[str]:
    """Yield `new` without those lines and the items under them.

    `original` has the lines of its parent's version, and `old` is that version's cleaned copy.
    """
    old_start = new_start = 0
    for old_end, new_end in (*kept_pairs(old, new), (len(old), len(new))):
        added = new[new_start:new_end]
        if dropped := taken_back.intersection(added):
            yield from (line for line in old[old_start:old_end] if line not in original or not dropped <= original)
        is_dropped = False
        for line in added:
            is_dropped = line in dropped or (is_dropped and line[:1] in (" ", "\t"))
            if not is_dropped:
                yield line
        yield from new[new_end : new_end + 1]
        old_start, new_start = old_end + 1, new_end + 1


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _said(text: str) -> list[str]:
    return [claim.words for claim in claims.claims_of(text)]
