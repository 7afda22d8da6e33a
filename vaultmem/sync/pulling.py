"""The local steps of a sync: commit outside edits, merge what was fetched, update the files."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext

from vaultmem.base import disk
from vaultmem.errors import SyncError
from vaultmem.git import ancestry, tree_rules
from vaultmem.git.attributes import Attributes
from vaultmem.git.commit_guard import Guard
from vaultmem.git.commits import Note
from vaultmem.git.ignoring import Ignore
from vaultmem.git.objects import BLOB
from vaultmem.git.renames import find_renames
from vaultmem.git.rules import is_rule_file
from vaultmem.git.trees import Change, TreeEntry
from vaultmem.git.worktree import WorkTree
from vaultmem.git.writer import Writer
from vaultmem.replies.text import listed
from vaultmem.settings import config
from vaultmem.sync import deletions, files, held_files, incoming_checks, outgoing_checks, rewrite, smudging
from vaultmem.sync.held_files import Hold
from vaultmem.sync.options import SyncOptions, SyncReport
from vaultmem.sync.remote import Remote
from vaultmem.sync.review.proposal import Proposal
from vaultmem.sync.treemerge import MergedTree, join
from vaultmem.text import names, secrets

_MAX_LISTED = 20  # files in one message


class Puller:
    """Runs the local steps of one sync. Every method but `scan` needs the write lock."""

    def __init__(self, worktree: WorkTree, writer: Writer, guard: Guard, remote: Remote, options: SyncOptions) -> None:
        self.report = SyncReport()
        self._worktree = worktree
        self._repository = worktree.repository
        self._writer = writer
        self._guard = guard
        self._remote = remote
        self._options = options
        self._scanned: list[str] | None = None
        self._holds: dict[str, Hold] = {}
        self._holds_are_outdated = False  # by the remote's rules, or its changes to the held files
        self._held_moves: dict[str, str] = {}

    def scan(self) -> None:
        """Find the outside edits before the lock is taken, since that is the slow part of `commit_edits`."""
        touched: dict[str, tuple[TreeEntry, os.stat_result]] = {}
        self._scanned = self._worktree.outside_edits(touched)
        if touched:  # or every sync would read them again
            self._writer.run(lambda: self._writer.refresh_index(touched))

    def commit_edits(self) -> None:
        worktree = self._worktree
        edits = worktree.outside_edits() if self._scanned is None else self._scanned
        self._scanned = None
        deferred = self._held_by_incoming_rules(edits)
        self._holds_are_outdated = bool(deferred)
        holds = deferred | held_files.by_rule(worktree, self._guard, edits)
        self._held_moves = held_moves(worktree, self._guard, edits, holds)
        paths = [path for path in edits if path not in self._held_moves]
        self._holds = commit_edits(worktree, self._writer, paths, holds, allow_deletions=self._options.allow_deletions)
        self.report.held = {path: hold.message for path, hold in self._holds.items()}
        self.report.changed.update(edits)

    def _held_by_incoming_rules(self, edits: list[str]) -> dict[str, Hold]:
        """Return the edits that a just-fetched ignore or filter rule holds back."""
        repository = self._repository
        head, tip = repository.head(), self._remote.tip()
        if not (edits and tip) or not ancestry.only_in(repository, tip, head):
            return {}
        tree = repository.commit(tip).tree
        if not any(map(is_rule_file, repository.trees.diff(repository.tree_of(head), tree))):
            return {}
        with tree_rules.rules_of(repository, tree, edits) as rules:
            return held_files.by_incoming_rules(self._worktree, rules, tree, edits)

    def pull(self) -> None:
        repository, remote = self._repository, self._remote
        if repository.branch() != remote.local:
            raise SyncError("Another branch was checked out during the sync. Sync again.")
        if repository.head() is None and remote.local != remote.branch:
            repository.name_unborn_branch(remote.branch)
            remote.local = remote.branch
            remote.opt_in()
        self.commit_edits()
        head, tip = repository.head(), remote.tip()
        if head and head != tip and (dropped := rewrite.withdrawn(repository, head, tip, remote.published())):
            self._follow_rewrite(head, tip, dropped)
        elif tip and head != tip and (incoming := ancestry.only_in(repository, tip, head)):
            commit, merged = join(repository, head, tip, remote.label) if head else (tip, MergedTree())
            self.check_out(head, self._with_valid_config(head, commit))
            self.report.conflicts.update(merged.conflicts)
            self.report.merge_notes += merged.notes
            self.report.pulled += len(incoming)
        if tip:
            remote.remember(tip)
        if self._holds_are_outdated:
            self.commit_edits()
        if self._options.scrub and (head := repository.head()):
            self._scrub(head, tip)

    def _with_valid_config(self, head: str | None, commit: str) -> str:
        """Return `commit`, or a child that sets its malformed config aside. That config would stop every command."""
        repository = self._repository
        ours, theirs = (repository.trees.lookup(repository.tree_of(c), config.VAULT_CONFIG) for c in (head, commit))
        if not (ours and theirs and theirs.is_file) or ours == theirs:
            return commit
        data = repository.objects.read(theirs.id)
        if not config.is_malformed(data):
            return commit
        with tree_rules.rules_of(repository, repository.tree_of(commit), [config.VAULT_CONFIG]) as rules:
            if converter := Attributes(rules).filter_of(config.VAULT_CONFIG):
                raise SyncError(
                    f"The remote has {config.VAULT_CONFIG} passed through {converter}, but sync must be able to read "
                    "it in a commit. Nothing was changed. In the clone that did that, add `.vaultmem/** !filter` to "
                    ".gitattributes, run `git add --renormalize .`, commit and push."
                )
        copy = files.copy_path(config.VAULT_CONFIG, theirs.id)
        self.report.notes.append(f"The remote's config is malformed. The last good one is kept, beside {copy}.")
        tree = repository.trees.splice(repository.tree_of(commit), {config.VAULT_CONFIG: ours, copy: theirs})
        return repository.new_commit(tree, [commit], Note("Set a malformed config aside"))

    def _follow_rewrite(self, head: str, tip: str | None, dropped: set[str]) -> None:
        repository, published, notes = self._repository, self._remote.published(), []
        proposal = Proposal.load(repository)
        if proposal and proposal.pushes and not repository.ref(self._remote.prefix + proposal.branch):
            dropped = dropped | ancestry.only_in(repository, proposal.pushes[-1].covered, tip)
            published = {*published, *proposal.pushes[-1]}
            notes.append(f"The proposal {proposal.branch} has ended, so its changes are not replayed.")
        elif proposal:
            notes.append(f"The branch {proposal.branch} still holds the old history. Delete it on the host.")
        replayed = rewrite.replay(repository, head, tip, published)
        backup = _backup_ref(head, "before-rewrite")
        losses = _describe_losses(rewrite.reverted(repository, dropped, head, replayed), backup)
        if not self._options.accept_rewrite:
            raise SyncError(
                "The remote's history was rewritten, perhaps to purge a secret: it no longer has commits that it had. "
                "Merging would push them back, so nothing was exchanged. Run `vaultmem sync --accept-rewrite` to take "
                f"the new history and replay only this machine's unpushed work on it. {losses}".rstrip()
            )
        repository.set_ref(backup, head, "before-rewrite")
        self.check_out(head, replayed)
        Proposal.drop(repository)
        if tip is None:
            self._remote.forget()
        self.report.pulled += len(ancestry.only_in(repository, tip, head))
        self.report.notes += [*notes, f"The old history stays on this machine as {backup}. {losses}".rstrip()]

    def _scrub(self, head: str, tip: str | None) -> None:
        repository = self._repository
        proposal = Proposal.load(repository)
        tips = [tip, repository.ref(self._remote.prefix + proposal.branch) if proposal else None]
        commits = ancestry.only_in(repository, head, tip)
        unpushable = outgoing_checks.unpushable(self._worktree, self._guard, commits, tips)
        scrubbed = rewrite.scrub(repository, self._guard, head, commits, unpushable)
        if scrubbed != head:
            repository.set_ref(backup := _backup_ref(head, "before-scrub"), head, "before-scrub")
            self._writer.repoint(head, scrubbed, "scrub")
            self.commit_edits()
            removed = _path_list(sorted({version.path for version in unpushable})) if unpushable else "the credential"
            self.report.notes.append(
                f"The unpushed commits were rebuilt without {removed}. The originals stay here as {backup}."
            )

    def check_out(self, head: str | None, commit: str, *, reviewed: bool = False) -> None:
        """Validate and check out `commit`. `reviewed` deletions need no confirmation: history or a ref keeps them."""
        repository, worktree = self._repository, self._worktree
        before, after = repository.tree_of(head), repository.commit(commit).tree
        changes = repository.trees.diff(before, after)
        incoming_checks.check_incoming(worktree, changes, after)
        if not self._options.allow_deletions:
            counted = {path: change for path, change in changes.items() if change.after or not reviewed}
            deletions.check_commits(repository, counted, before, "the remote's changes")
        worktree.staging.load()
        marked = filter(worktree.staging.mark, changes)
        sparse = [path for path in marked if not worktree.folder.stat_file(path)]
        spared = {*self._holds, *self._held_moves, *sparse}
        incoming_checks.check_replaceable(worktree, changes, spared)
        moved = {new: changes[old] for old, new in self._held_moves.items() if old in changes}
        has_new_rules = any(map(is_rule_file, changes))
        with tree_rules.rules_of(repository, after, changes) if has_new_rules else nullcontext(worktree.rules) as rules:
            notes = held_files.apply_incoming(worktree, rules, moved | changes, self._holds)
            smudging.queue(worktree, Attributes(rules).filters(changes.keys() - spared))
        notes += _keep_private(worktree, after, changes, self._holds)
        self._writer.check_out(head, commit, "sync", sparing=spared)
        worktree.reload_rules()
        self._holds_are_outdated |= any(path in changes for path in self._holds)
        self.report.notes += notes
        self.report.changed.update(changes)


def _backup_ref(head: str, reason: str) -> str:
    return f"refs/vaultmem/{reason}/{head[:12]}"


def _path_list(paths: list[str]) -> str:
    return listed([secrets.masked(disk.printable(path)) for path in paths], _MAX_LISTED)


def _describe_losses(changes: Mapping[str, Change], backup: str) -> str:
    """Describe what accepting a rewritten history does to the files, or return "" if it changes none."""
    if not changes:
        return ""
    dropped = [path for path, change in changes.items() if not change.after]
    reverted = [path for path, change in changes.items() if change.after]
    effects = [f"{verb} {_path_list(paths)}" for verb, paths in (("drops", dropped), ("reverts", reverted)) if paths]
    return (
        f"Taking the new history {', and '.join(effects)}. Once it is taken, `git diff --stat {backup}` lists "
        f"the changes, and `git restore --source={backup} -- PATH` brings a file back for the next sync."
    )


# Keep a local file private when the remote's changes remove the rule that protected it.
# Sync commits every file that no rule covers, so a colleague who tidies .gitignore, or renames a folder, would
# otherwise publish it.


def _keep_private(worktree: WorkTree, tree: str, changes: Mapping[str, Change], holds: Mapping[str, Hold]) -> list[str]:
    """Before `tree` is checked out, add what it would expose to .git/info/exclude. Returns a note on that, if any."""
    removed = [path for path in holds if path in changes and not changes[path].after]
    exposed = [path for path in removed if worktree.staging.mark(path) and worktree.folder.stat_file(path)]
    if any(map(is_rule_file, changes)):
        exposed += _losing_their_rule(worktree, tree, holds)
    if not exposed:
        return []
    patterns = (re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?") for path in exposed)
    disk.add_line(worktree.repository.common_folder / "info" / "exclude", "\n".join(f"/{line}" for line in patterns))
    return [
        f"The remote's changes would have published {listed([disk.printable(path) for path in exposed], 5)}, "
        "which this machine kept out of git. To sync that too, remove it from .git/info/exclude."
    ]


def _losing_their_rule(worktree: WorkTree, tree: str, holds: Mapping[str, Hold]) -> list[str]:
    """The untracked files, or their ignored folders, that are ignored or filtered here and would not be in `tree`."""
    repository = worktree.repository
    filtered = [path for path, hold in holds.items() if hold.kind == "filter" and worktree.folder.stat_file(path)]
    protected = {*worktree.ignored_files(), *worktree.attributes.filters(filtered)}
    paths = [path for path in protected if not repository.trees.lookup(tree, path)]
    with tree_rules.rules_of(repository, tree, paths) as rules:
        losing = set(paths) - Ignore(rules).matching(paths) - Attributes(rules).filters(paths).keys()
    folders = worktree.ignore.matching({parent for path in losing for parent in disk.parents(path)})
    return sorted({next((parent for parent in disk.parents(path) if parent in folders), path) for path in losing})


# Commit what people changed outside vaultmem.


def commit_edits(
    worktree: WorkTree,
    writer: Writer,
    paths: Sequence[str],
    holds: Mapping[str, Hold],
    *,
    allow_deletions: bool,
    note: Note | None = None,
) -> dict[str, Hold]:
    """Commit the paths that are not in `holds`. Returns `holds` plus the files found to contain a credential."""
    repository = worktree.repository
    paths = [path for path in paths if path not in holds]
    if not allow_deletions:
        tree = repository.tree_of(repository.head())
        deletions.check_on_disk(worktree, paths, _as_changes(worktree, paths, ()), tree)
    refused: dict[str, str] = {}
    writer.commit_outside_edits(paths, note, refused)
    return dict(sorted({**holds, **{path: Hold("secret", message) for path, message in refused.items()}}.items()))


def held_moves(worktree: WorkTree, guard: Guard, paths: Sequence[str], holds: Mapping[str, Hold]) -> dict[str, str]:
    """Old path to new for moved files that will be held back. The old path must stay until the new one can go."""
    large = [path for path, hold in holds.items() if hold.kind == "size"]
    changes = _as_changes(worktree, paths, large)
    renames = find_renames(worktree.repository.objects, changes)
    by_name = {names.link_key(path): path for path in large if not worktree.committed(path)}
    for old in (path for path, change in changes.items() if not change.after and path not in renames):
        if new := by_name.get(names.link_key(old)):  # it grew as it was moved
            renames[old] = new
    scanner = guard.scanner(worktree.committed_among(paths).values())
    return {
        old: new
        for old, new in renames.items()
        if new in holds or any(scanner.findings(new, worktree.folder.chunks(new)))
    }


def _as_changes(worktree: WorkTree, paths: Sequence[str], unread: Collection[str]) -> dict[str, Change]:
    """The deletions, and if there are any, the new files that they may have been moved to."""
    known = worktree.committed_among(paths)
    misspelt = worktree.folder.misspelt(paths)
    changes = {
        path: Change(entry, None)
        for path, entry in known.items()
        if path in misspelt or not worktree.folder.stat_file(path)
    }
    blobs = {before.id for before, _ in changes.values() if before}
    added = [path for path in paths if changes and path not in known and path not in unread]
    for path, found in worktree.find_all(added):
        # Only pages are compared by text, so only they need to be readable by id.
        if found and found.data is not None and names.is_page(path):
            worktree.repository.objects.add(BLOB, found.data, spill=False)
        if found and (found.data is not None or found.entry.id in blobs):
            changes[path] = Change(None, found.entry)
    return changes
