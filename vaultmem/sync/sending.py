"""What goes to a team when a person sends: the result of the unpushed work, without what was taken back."""

from functools import cached_property
from typing import NamedTuple

from vaultmem.git import ancestry
from vaultmem.git.commits import Note
from vaultmem.git.objects import BLOB
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Change, Entry
from vaultmem.git.writer import Writer
from vaultmem.page import claims, code_stamps, entries, facts, names
from vaultmem.page.encoding import decode, text_of
from vaultmem.page.markdown import Span
from vaultmem.page.model import Page
from vaultmem.replies.text import listed
from vaultmem.state import taken_back
from vaultmem.sync.remote import Remote
from vaultmem.sync.retracted import Retracted
from vaultmem.sync.review import mode
from vaultmem.sync.review.proposal import WITHDRAWN, Proposal

BEFORE_SENDING = "refs/vaultmem/before-sending"  # reaches every commit that was rebuilt, so that no draft is lost

_NOTE = "What was taken back before it was sent is left out of the history too."


class Outcome(NamedTuple):
    """The commits to send. They exist only in memory until the branch is moved."""

    head: str
    withheld: dict[str, Entry]  # the archived pages, as they were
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
    unsent, final, withheld = _Unsent(repository, outgoing, ends), dict[str, Entry | None](), dict[str, Entry]()
    for path, (_, entry) in _since_fork(repository, head, tip).items():
        if entry and entry.is_file and names.is_page(path):
            source = decode(repository.objects.read(entry.id))
            text = unsent.without_archived(Page(path, source.text))
            withheld |= {path: entry} if text != source.text else {}
            if code_stamps.PREFIX in text:
                text = _without_idle_stamps(text, [_text(repository, commit, path) for commit in ends])
            if text != source.text:
                final[path] = Entry(entry.mode, repository.objects.add(BLOB, source.encode(text))) if text else None
    if final:
        tree = repository.trees.splice(repository.tree_of(head), final)
        head = repository.new_commit(tree, [head], Note("Update pages", "vaultmem", operation="forget"))
    retracted = Retracted(repository, head, published)
    return Outcome(retracted.without(), withheld, retracted)


class _Unsent:
    """The `outgoing` commits, which begin at the `ends` that the team has."""

    def __init__(self, repository: Repository, outgoing: set[str], ends: set[str]) -> None:
        self._repository, self._outgoing, self._ends = repository, outgoing, ends

    def without_archived(self, page: Page) -> str:
        """Return an archived page without the text that was in force only here; nothing if the team has none of it.

        What came in archived, as by an import, was never taken back.
        """
        if not _is_archived(page):
            return page.text
        own, (in_force, theirs) = claims.claims_of(page.text), self._keys
        if not (cut := [claim for claim in own if claim.key in in_force - theirs]):
            return page.text
        is_known = any(_text(self._repository, commit, page.path) for commit in self._ends)
        if not is_known and theirs.isdisjoint(claim.key for claim in own):
            return ""
        whole = [fact.span for fact in facts.facts_of(page) if any(one.start == fact.span.start for one in cut)]
        rest = [span for one in cut if not any(map((span := Span(one.start, one.end)).overlaps, whole))]
        return entries.without(page.text, whole + rest)

    @cached_property
    def _keys(self) -> tuple[set[str], set[str]]:
        """The claims that those commits had in force, and those that the team has in the same pages."""
        repository, in_force, paths = self._repository, set[str](), set[str]()
        for commit in map(repository.commit, self._outgoing):
            changed = repository.trees.diff(repository.tree_of(next(iter(commit.parents), None)), commit.tree)
            for path in filter(names.is_page, changed):
                paths.add(path)
                page = Page(path, _text(repository, commit.id, path))
                if commit.operation[0] == "restore" or not _is_archived(page):
                    in_force.update(claim.key for claim in claims.claims_of(page.text))
        texts = {_text(repository, commit, path) for commit in self._ends for path in paths}
        return in_force, {claim.key for text in texts for claim in claims.claims_of(text)}


def prepare(repository: Repository, writer: Writer, head: str) -> tuple[str, list[str]]:
    """Move the branch from `head` to what is to be sent. Returns that commit, and what to tell."""
    if (outcome := outcome_of(repository, head)).head == head:
        return head, []
    notes, earlier = [_NOTE], repository.ref(BEFORE_SENDING)
    if outcome.withheld:
        tree = repository.trees.splice(repository.tree_of(outcome.head), outcome.withheld)
        name = _keep(repository, tree, [outcome.head], Note("Keep what was archived"), "")
        notes.append(
            f"What was archived before it was sent is taken out of {listed([*outcome.withheld], 5)}. "
            f"To bring it back, run `vaultmem review restore {name[:12]}`."
        )
    parents = [head, *filter(None, [earlier])]
    note = Note("Keep the commits as they were", operation="send", target=outcome.head)
    _keep(repository, repository.commit(head).tree, parents, note, BEFORE_SENDING)
    taken_back.add(repository.own_folder, outcome.retracted.rejections())
    if repository.tree_of(outcome.head) == repository.tree_of(head):
        writer.repoint(head, outcome.head, "sync")
    else:
        writer.check_out(head, outcome.head, "sync")
    return outcome.head, notes


def as_written(repository: Repository, latest: str | None) -> str | None:
    """Return this machine's latest write, given the branch's. Sending may have rebuilt that one, or dropped a later."""
    if not (ref := repository.ref(BEFORE_SENDING)):
        return latest
    kept = repository.commit(ref)
    if not repository.objects.has(sent := kept.trailer("Target")):
        return latest
    if latest and not ancestry.contains(repository, sent, latest):
        return latest
    commit = kept
    while commit.parents:
        commit = repository.commit(commit.parents[0])
        if commit.trailer("Machine") == repository.machine and (commit.trailer("Agent") or commit.operation[0]):
            return commit.id
    return latest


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


def _keep(repository: Repository, tree: str, parents: list[str], note: Note, ref: str) -> str:
    repository.persist(commit := repository.new_commit(tree, parents, note))
    repository.set_ref(ref or WITHDRAWN + commit[:12], commit, "sync")
    return commit


def _text(repository: Repository, commit: str | None, path: str) -> str:
    entry = repository.trees.lookup(repository.tree_of(commit), path)
    return text_of(repository.objects.read(entry.id)) if entry and entry.is_file else ""


def _is_archived(page: Page) -> bool:
    return "archived" in page.text.casefold() and page.frontmatter.text("status").casefold() == "archived"


def _without_idle_stamps(text: str, known: list[str]) -> str:
    """Drop the new stamps of text that is gone. One whose code the page still names may serve its new wording."""
    stamps, body = code_stamps.stamps_of(text), text[claims.body_start(text) :]
    keys = {claim.key for claim in claims.claims_of(text)} if stamps else set()
    kept = [
        stamp
        for stamp in stamps
        if stamp.key in keys
        or any(stamp.line in version for version in known)
        or all((one.symbol.rpartition(".")[2] or one.path.rpartition("/")[2]) in body for one in stamp.anchors)
    ]
    return text if kept == stamps else code_stamps.with_stamps(text, kept, Page("", text).frontmatter.end)
