"""What goes to a team when a person sends: the result of the unpushed work, without what was taken back."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from vaultmem.errors import VaultError
from vaultmem.git import ancestry
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.git.writer import Writer
from vaultmem.merge.pages import merge_text
from vaultmem.replies.text import listed
from vaultmem.state import taken_back
from vaultmem.sync.remote import Remote
from vaultmem.sync.retracted import Retracted
from vaultmem.sync.review import mode
from vaultmem.sync.review.proposal import WITHDRAWN, Proposal
from vaultmem.text import claims, code_stamps, entries, facts, names, properties
from vaultmem.text.code_stamps import Stamp
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page

BEFORE_SENDING = "refs/vaultmem/before-sending"  # reaches every commit that was rebuilt, so that no draft is lost

_NOTE = "What was taken back before it was sent is left out of the history too."


class Outcome(NamedTuple):
    """The commits to send. They exist only in memory until the branch is moved."""

    head: str
    withheld: dict[str, TreeEntry]  # the archived pages, as they were
    retracted: Retracted


def outcome_of(repository: Repository, head: str) -> Outcome:
    remote, proposal = Remote(repository), Proposal.load(repository)
    proposed = [commit for push in (*proposal.pushes, proposal.attempt) for commit in push or ()] if proposal else []
    tip = remote.tip()
    published = [
        tip or mode.template_commit(repository, head),
        *proposed,
        *remote.published(),
        *remote.shared_earlier(),
    ]
    if not (outgoing := ancestry.only_in(repository, head, *published)):
        return Outcome(head, {}, Retracted(repository, head, published))
    ends = {parent for commit in outgoing for parent in repository.commit(commit).parents} - outgoing
    changes = _since_fork(repository, head, tip or next(iter(remote.shared_earlier()), None))
    archived, final, withheld = (
        Archived(repository, outgoing, changes),
        dict[str, TreeEntry | None](),
        dict[str, TreeEntry](),
    )
    for path, (_, entry) in changes.items():
        if entry and entry.is_file and names.is_page(path):
            source = decode(repository.objects.read(entry.id))
            text = archived.for_team(Page(path, source.text))
            withheld |= {path: entry} if text != source.text else {}
            if code_stamps.PREFIX in text:
                known = [repository.text(repository.trees.lookup(repository.tree_of(end), path)) for end in ends]
                text = _without_idle_stamps(text, known)
            if text != source.text:
                final[path] = TreeEntry(entry.mode, repository.objects.add(BLOB, source.encode(text))) if text else None
    final |= dict.fromkeys(_idle_stamp_files(repository, outgoing, changes, final))
    if final:
        tree = repository.trees.splice(repository.tree_of(head), final)
        head = repository.new_commit(tree, [head], Note("Update pages", "vaultmem", operation="forget"))
    retracted = Retracted(repository, head, published)
    return Outcome(retracted.without(), withheld, retracted)


def prepare(repository: Repository, writer: Writer, head: str) -> tuple[str, list[str]]:
    """Move the branch from `head` to what is to be sent. Returns that commit, and what to tell."""
    if (outcome := outcome_of(repository, head)).head == head:
        return head, []
    notes, earlier = [_NOTE], repository.ref(BEFORE_SENDING)
    if outcome.withheld:
        tree = repository.trees.splice(repository.tree_of(outcome.head), outcome.withheld)
        name = _saved(repository, tree, [outcome.head], "Keep what was archived")
        repository.set_ref(WITHDRAWN + name[:12], name, "sync")
        notes.append(
            f"The unsent text of what you archived is taken out of this vault: {listed([*outcome.withheld], 5)}. "
            f"To bring it back, run `vaultmem review restore {name[:12]}`."
        )
    parents = [head, *filter(None, [earlier])]
    originals = _saved(repository, repository.commit(head).tree, parents, "Keep the commits as they were")
    repository.set_ref(BEFORE_SENDING, originals, "sync")
    taken_back.add(repository.own_folder, outcome.retracted.rejections())
    if repository.tree_of(outcome.head) == repository.tree_of(head):
        writer.repoint(head, outcome.head, "sync")
    else:
        writer.check_out(head, outcome.head, "sync")
    return outcome.head, notes


def waiting(repository: Repository, head: str | None) -> dict[str, Change]:
    """Return the changes of `head` that neither the remote nor the open proposal has."""
    remote, proposal = Remote(repository), Proposal.load(repository)
    if not (head and remote.url):
        return {}
    changes = _since_fork(repository, head, remote.tip())
    if not (proposal and proposal.pushes):
        return changes
    covered = proposal.pushes[-1].covered
    own = changes.keys() | _since_fork(repository, covered, remote.tip()).keys()
    later = repository.trees.diff(repository.tree_of(covered), repository.tree_of(head))
    return {path: change for path, change in later.items() if path in own}


def _since_fork(repository: Repository, head: str, tip: str | None) -> dict[str, Change]:
    """Return the changes since `head` parted from `tip`. It adds no object, and so needs no lock."""
    bases = ancestry.Ancestry(repository, [head, tip]).merge_bases([head], tip) if tip else []
    return repository.trees.diff(repository.tree_of(next(iter(bases), None)), repository.tree_of(head))


def _saved(repository: Repository, tree: str, parents: list[str], summary: str) -> str:
    repository.persist(commit := repository.new_commit(tree, parents, Note(summary)))
    return commit


def _idle_stamp_files(
    repository: Repository, outgoing: set[str], changes: Mapping[str, Change], final: Mapping[str, TreeEntry | None]
) -> list[str]:
    """List the new stamps whose claims do not go along, as after a deletion in an editor."""
    new = {
        path: after for path, (before, after) in changes.items() if after and not before and code_stamps.is_file(path)
    }
    if not new.keys() - {code_stamps.ATTRIBUTES}:
        return [*new]
    pages = [repository.text(final.get(path, after)) for path, (_, after) in changes.items() if names.is_page(path)]
    keys = {claim.key for text in pages for claim in claims.claims_of(text)}
    bodies = [text[claims.body_start(text) :] for text in pages]
    idle = [
        path
        for path, entry in new.items()
        if path != code_stamps.ATTRIBUTES
        and code_stamps.key_of_file(path) not in keys
        and not (
            (stamp := code_stamps.from_file(repository.objects.read(entry.id)))
            and stamp.anchors
            and any(_is_named_in(stamp, body) for body in bodies)
        )
    ]
    confirmed = _confirmed_for_the_team(repository, outgoing) if idle else set()
    idle = [path for path in idle if path not in confirmed]
    return [*new] if new.keys() - idle == {code_stamps.ATTRIBUTES} else idle


def _confirmed_for_the_team(repository: Repository, outgoing: set[str]) -> set[str]:
    """Return the stamps that `check --confirm` made for pages which the unpushed commits leave alone."""
    confirmed, versions = set[str](), set[TreeEntry | None]()
    for commit in map(repository.commit, outgoing):
        own = repository.trees.diff(repository.tree_of(next(iter(commit.parents), None)), commit.tree)
        confirmed.update(filter(code_stamps.is_file, own) if commit.operation[0] == "confirm" else ())
        versions.update(after for path, (_, after) in own.items() if names.is_page(path) and len(commit.parents) < 2)
    keys = {claim.key for entry in versions if confirmed for claim in claims.claims_of(repository.text(entry))}
    return {path for path in confirmed if code_stamps.key_of_file(path) not in keys}


def _is_named_in(stamp: Stamp, body: str) -> bool:
    return all((one.symbol.rpartition(".")[2] or one.path.rpartition("/")[2]) in body for one in stamp.anchors)


def _without_idle_stamps(text: str, known: list[str]) -> str:
    """Drop the new stamps of text that is gone. One whose code the page still names may serve its new wording."""
    stamps, body = code_stamps.stamps_of(text), text[claims.body_start(text) :]
    keys = {claim.key for claim in claims.claims_of(text)} if stamps else set()
    kept = [
        stamp
        for stamp in stamps
        if stamp.key in keys or any(stamp.line in version for version in known) or _is_named_in(stamp, body)
    ]
    return text if kept == stamps else code_stamps.with_stamps(text, kept, Page("", text).frontmatter.end)


# Pages that were archived before they were sent. Their files stay, so their unsent text would reach the team.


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
