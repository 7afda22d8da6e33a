"""Follow facts by their ids in a tree merge, so that none comes back or misses a change by moving to another page."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from vaultmem.base.regex import lazy
from vaultmem.git.objects import BLOB, Objects
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.sync.merge_side import Side
from vaultmem.text import code_stamps, entries, facts, limits, names
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

_FORGOT = lazy(r"(?<=\n)Forgot (\S+) in (.+)$", re.M)  # in the body, never the subject


def note(fact_id: str, path: str) -> str:
    """Return the line that records a forgotten fact in a commit's body."""
    return f"Forgot {fact_id} in {path}"


class _Facts:
    """The facts of one side's changed pages."""

    def __init__(self, objects: Objects, side: Side) -> None:
        self._objects, self.side = objects, side

    def before(self, path: str) -> Page:
        return _page(self._objects, path, self.side.changes[path].before)

    def after(self, path: str) -> Page:
        return _page(self._objects, path, self.side.changes[path].after)

    def put(self, path: str, text: str) -> None:
        before, after = self.side.changes[path]
        self.side.changes[path] = Change(before, after and _with_text(self._objects, after, text))

    @cached_property
    def gained(self) -> dict[tuple[str, str], list[str]]:
        """The pages that have newly got each fact, by its id and its words."""
        found = defaultdict(list)
        for path in self.side.changes:
            if own := _by_identity(self.after(path)):
                for key in own.keys() - _by_identity(self.before(path)).keys():
                    found[key].append(path)
        return found

    def heir_of(self, path: str) -> str | None:
        """Return the page that one was merged into, which has its name as a new alias."""

        def has_alias(page: Page) -> bool:
            return names.loose(names.name_of(path)) in map(names.loose, page.aliases)

        heirs = [one for one in self.side.changes if has_alias(self.after(one)) and not has_alias(self.before(one))]
        return heirs[0] if len(heirs) == 1 else None


def follow_moved(objects: Objects, side: Side, other: Side) -> None:
    """Make what `side` did to a page's facts happen where `other` has moved those facts."""
    ours, theirs = _Facts(objects, side), _Facts(objects, other)
    for path in sorted(side.changes.keys() & other.changes.keys() - other.renames.keys()):
        if not (old := _by_identity(ours.before(path))):
            continue
        own = ours.after(side.renames.get(path, path))
        kept = {fact.id for fact in facts.facts_of(own)}
        for key in sorted(old.keys() - _by_identity(theirs.after(path)).keys()):
            if key[0] not in kept and len(theirs.gained[key]) == 1 and not ours.gained[key]:
                page = theirs.after(theirs.gained[key][0])
                theirs.put(page.path, _without(page, [_by_identity(page)[key]]))
        is_merged = own.text and own.path == path and not other.changes[path].after
        heir = theirs.heir_of(path) if is_merged else None
        if heir and (text := _with_changes(theirs.after(heir), ours.before(path), own)):
            theirs.put(heir, text)
            side.changes[path] = Change(side.changes[path].before, side.changes[path].before)


def _with_changes(heir: Page, before: Page, after: Page) -> str | None:
    """Return the heir with the changes to a page's facts. None if more has changed, or the heir's facts differ."""
    old, new, there = ({fact.id: fact for fact in facts.facts_of(page)} for page in (before, after, heir))
    if not there or _frame(before) != _frame(after):
        return None
    changes, added = {}, ""
    for fact_id, fact in new.items():
        text, was = facts.lines_of(after, fact), fact_id in old and facts.lines_of(before, old[fact_id])
        now = fact_id in there and facts.lines_of(heir, there[fact_id])
        if text in (was, now):
            continue
        if now != was or (not was and facts.page_marks(after) != facts.page_marks(heir)):
            return None
        if was:
            changes[there[fact_id].span] = text
        else:
            added += f"\n{text}"
    last = [*there.values()][-1]
    changes[last.span] = changes.get(last.span, facts.lines_of(heir, last)) + added
    stamps = [stamp for page in (heir, after) for stamp in code_stamps.stamps_of(page.text)]
    return code_stamps.pruned(entries.replaced(heir.text, changes), stamps)


def _frame(page: Page) -> list[str]:
    """Return the page's words without its facts and stamps."""
    return code_stamps.without_stamps(entries.without(page.text, [fact.span for fact in facts.facts_of(page)])).split()


def without_forgotten(repository: Repository, merged: str, side: Side, other: Side, commits: Iterable[str]) -> str:
    """Remove the facts that `side` forgot in these commits, where `other` added the same one or only reordered it."""
    objects, theirs = repository.objects, _Facts(repository.objects, other)

    def page(tree: str | None, path: str) -> Page:
        return _page(objects, path, repository.trees.lookup(tree, path))

    for old, key in sorted({*_forgotten(repository, commits)}):
        own = side.renames.get(old, old)
        if f"^{key[0]}" in page(side.tree, own).text:
            continue
        is_gone = old in other.changes and not other.changes[old].after
        for path in {own, other.renames.get(old) or (is_gone and theirs.heir_of(old)) or old}:
            result, entry = page(merged, path), repository.trees.lookup(merged, path)
            fact = _by_identity(result).get(key)
            if entry and fact and not (fact.remark or facts.is_in_conflict(result, fact)):
                merged = repository.trees.splice(merged, {path: _with_text(objects, entry, _without(result, [fact]))})
    return merged


def _forgotten(repository: Repository, commits: Iterable[str]) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yield the page, the id and the words of each fact that was forgotten."""
    for commit in map(repository.commit, commits):
        for fact_id, path in _FORGOT.findall(commit.message):
            entry = repository.trees.lookup(repository.tree_of(next(iter(commit.parents), None)), path)
            yield from (
                (path, key) for key in _by_identity(_page(repository.objects, path, entry)) if key[0] == fact_id
            )


def only_new_facts(before: bytes, after: bytes) -> bytes | None:
    """Return a deleted page with only its new facts, if the other side did nothing but add facts. Else None."""
    source = decode(after)
    old, new = (Page("", code_stamps.without_stamps(text)) for text in (decode(before).text, source.text))
    known = {fact.id for fact in facts.facts_of(old)}
    added = [fact.span for fact in facts.facts_of(new) if fact.id not in known and facts.is_ours(new, fact)]
    if not added or entries.without(new.text, added) != old.text or source.raw is None:
        return None
    lines = "".join(f"{new.text[start:end]}\n" for start, end in added)
    return source.encode(f"{new.text[: new.frontmatter.body_start]}## {facts.HEADING}\n\n{lines}")


def _page(objects: Objects, path: str, entry: TreeEntry | None) -> Page:
    """Return the page, or an empty one for what is no page or cannot be saved again as it was."""
    if not (entry and entry.is_file and names.is_page(path) and objects.size(entry.id) <= limits.PAGE_BYTES):
        return Page(path, "")
    source = decode(objects.read(entry.id))
    return Page(path, "" if source.raw is None else source.text)


def _by_identity(page: Page) -> dict[tuple[str, str], entries.Entry]:
    found = facts.facts_of(page) if facts.may_have(page.text) else []
    return {(fact.id, facts.normal(fact.text)): fact for fact in found}


def _without(page: Page, gone: list[entries.Entry]) -> str:
    return code_stamps.pruned(entries.without(page.text, [fact.span for fact in gone]))


def _with_text(objects: Objects, entry: TreeEntry, text: str) -> TreeEntry:
    return TreeEntry(entry.mode, objects.add(BLOB, decode(objects.read(entry.id)).encode(text)))
