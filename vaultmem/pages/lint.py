"""`lint`: find broken links, bad frontmatter, conflict markers and unportable names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from vaultmem.base import disk
from vaultmem.errors import NotFoundError
from vaultmem.git import ancestry
from vaultmem.git.commit_guard import FoundSecret
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.index.schema import FAULTY
from vaultmem.replies.text import listed
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.store import lookup, snapshots
from vaultmem.store.store import Store
from vaultmem.sync import files
from vaultmem.sync.merge_side import Side
from vaultmem.sync.treemerge import base_tree
from vaultmem.text import faults, names, secrets
from vaultmem.text.encoding import Decoded, decode, is_utf8
from vaultmem.text.model import Page
from vaultmem.text.names import resolve

MARKERS = (
    "conflict markers from git or another tool. Edit the page, or run `vaultmem resolve`: "
    "--keep text keeps the first side, and --keep callout the second"
)


def lint(store: Store) -> CheckResult:
    ignored = ignore_matcher(store.settings.ignore)
    files = store.catalog.files()
    problems = [
        *broken_links(store, files),
        *page_faults(store),
        *bad_names(files),
        *_conflicts(store, files),
    ]
    problems = [problem for problem in problems if not ignored(problem.path)]
    return CheckResult(problems=sorted(problems, key=lambda problem: (problem.path, problem.line)))


def broken_links(store: Store, files: list[str], counts: Callable[[str, str], bool] | None = None) -> Iterator[Problem]:
    by_key = defaultdict(list)
    for path in files:
        by_key[names.link_key(path)].append(path)
    broken = defaultdict(set)
    for source, target in store.catalog.all_links():
        if not resolve(target, source, by_key.get(names.link_key(target), ())) and (
            not counts or counts(source, target)
        ):
            broken[source].add(target)
    for path, targets in broken.items():
        page = lookup.load_page(store, path)
        for link in page.links:
            if link.target in targets:
                message = secrets.masked(f"the link to {link.target!r} finds no file")
                yield Problem(path=path, line=page.line_of(link.span.start), kind="broken-link", message=message)


def page_faults(store: Store, *, remarks: bool = False) -> Iterator[Problem]:
    """Yield the pages' faults. With `remarks`, also another encoding or an unknown status, which may be meant."""
    statuses = defaultdict(list)
    for path, problem, skipped in store.catalog.problems():
        ending = "; it is not indexed" if skipped else ""
        if problem != FAULTY:
            yield Problem(path=path, line=0, kind="skipped", message=problem + ending)
            continue
        data = lookup.load(store, path)
        source = decode(data)
        if remarks and (doubt := _encoding_doubt(source, data)):
            yield Problem(path=path, line=0, kind="encoding", message=doubt)
        for line, kind, message in faults.faults_of(Page(path, source.text)):
            found = Problem(
                path=path, line=line, kind="skipped" if skipped else kind, message=secrets.masked(message) + ending
            )
            if kind == "status":
                statuses[message].append(found)
            else:
                yield found
    for first, *others in statuses.values() if remarks else ():
        also = f". Likewise {listed([other.path for other in others], 5)}" if others else ""
        yield replace(first, message=first.message + also)


def _encoding_doubt(source: Decoded, data: bytes) -> str:
    """Say what is doubtful about the encoding; "" for UTF-8, or an intact file with a byte-order mark."""
    if source.codec == "utf-8":
        strays = "some of its bytes are not UTF-8, and are read as cp1252. Check that text, and save it as UTF-8"
        return "" if is_utf8(data) else strays
    if not source.bom:
        return f"it is not UTF-8, and is read as {source.codec}, which is a guess. Save it as UTF-8"
    if source.raw is None or (data.endswith(b"\n") and not source.text.endswith("\n")):
        return f"it is damaged {source.codec.upper()}, as when a shell appends UTF-8. Fix its end, and save it as UTF-8"
    return ""


def _conflicts(store: Store, files: list[str]) -> Iterator[Problem]:
    """Yield the conflicts that other tools left. `conflicts` lists vaultmem's own too."""
    for path in filter(names.is_from_another_tool, files):
        message = f"a conflicted copy of {names.original_of(path)}; keep one version with `vaultmem resolve`"
        yield Problem(path=path, line=0, kind="conflict", message=message)
    for path in store.catalog.with_conflicts():
        page = lookup.load_page(store, path)
        for conflict in page.markers:
            yield Problem(path=path, line=page.line_of(conflict.span.start), kind="conflict", message=MARKERS)


def bad_names(files: list[str]) -> Iterator[Problem]:
    spellings: dict[str, str] = {}
    for path in files:
        if problem := names.portability_problem(path):
            yield Problem(path=path, line=0, kind="name", message=problem)
        for name in (*disk.parents(path), path):
            if (twin := spellings.setdefault(names.fold(name), name)) != name:
                yield Problem(
                    path=path, line=0, kind="name", message=f"differs from {twin} only in case or Unicode form"
                )
                break


# `lint --base`: only the faults that were brought in since the history left another commit.


def lint_changes(store: Store, base: str) -> CheckResult:
    repository = store.repository
    commit, head = repository.find_commit(base), repository.head()
    graph = ancestry.Ancestry(repository, [commit, head])
    if not head or not (forks := graph.merge_bases([commit], head)):
        raise NotFoundError(f"{base} shares no history with this checkout. Fetch all of it (`fetch-depth: 0` in CI).")

    def check() -> list[Problem]:
        changes = _Changes(store, base_tree(repository, graph, forks))
        return [*changes.secrets(graph.only_in(head, commit)), *changes.conflicts(), *changes.page_faults()]

    problems = store.writer.dry_run(check)
    return CheckResult(problems=sorted(problems, key=lambda problem: (problem.path, problem.line)))


class _Changes:
    def __init__(self, store: Store, tree: str | None) -> None:
        self._store = store
        self._objects = store.repository.objects
        self._old_files = store.repository.trees.files(tree)
        side = Side(store.repository, tree, [snapshots.tree_on_disk(store)])
        side.find_renames()
        self._changes = side.changes
        self._origins = {new: old for old, new in side.renames.items()}
        self._written = {
            path: self._objects.read(after.id) for path, (_, after) in side.changes.items() if after and after.is_file
        }

    def _old_page(self, path: str) -> Page:
        entry = self._old_files.get(path := self._origins.get(path, path))
        return Page(path, decode(self._objects.read(entry.id)).text if entry and entry.is_file else "")

    def secrets(self, commits: set[str]) -> Iterator[Problem]:
        """Yield new credentials, even one that a later commit removed, since a merge would keep it for ever."""
        guard, repository = self._store.guard, self._store.repository
        scanner = guard.scanner(change.before for change in self._changes.values())
        findings: list[tuple[FoundSecret, str]] = [
            (finding, "") for path, data in self._written.items() for finding in scanner.findings(path, data)
        ]
        known = {finding.secret.fingerprint for finding, _ in findings}
        for commit in ancestry.oldest_first(repository, commits):
            earlier = [finding for finding in guard.findings_in(commit) if finding.secret.fingerprint not in known]
            known.update(finding.secret.fingerprint for finding in earlier)
            findings += [(finding._replace(line=0), f" in commit {commit[:12]}") for finding in earlier]
        for finding, where in findings:
            message = f"{finding}{where}. Revoke it, and keep it out of the history."
            yield Problem(path=finding.path or ".git", line=finding.line, kind="secret", message=message)

    def conflicts(self) -> Iterator[Problem]:
        for path, data in self._written.items():
            shown = self._store.printable(path)
            if names.original_of(path) and path not in self._old_files:
                yield Problem(path=shown, line=0, kind="conflict", message="a conflicted copy; keep one version")
            if files.is_mergeable_page(path, data):
                page, old = Page(path, decode(data).text), self._old_page(path)
                known = Counter(old.text[slice(*callout.span)] for callout in old.conflicts)
                for callout in page.conflicts:
                    known[text := page.text[slice(*callout.span)]] -= 1
                    if known[text] < 0:
                        line = page.line_of(callout.span.start)
                        yield Problem(path=shown, line=line, kind="conflict", message="an open conflict; resolve it")
                old_markers = {old.text[slice(*conflict.span)] for conflict in old.markers}
                for conflict in page.markers:
                    if page.text[slice(*conflict.span)] not in old_markers:
                        line = page.line_of(conflict.span.start)
                        yield Problem(path=shown, line=line, kind="conflict", message=MARKERS)

    def _had(self, problem: Problem) -> bool:
        """Whether the page had this fault before. Broken YAML counts as one fault, whatever its cause."""
        old = self._old_page(problem.path)
        if old.frontmatter.problem and problem.kind in ("frontmatter", "skipped"):
            return True
        return any(fault.message == problem.message for fault in faults.faults_of(old))

    def page_faults(self) -> Iterator[Problem]:
        """Yield new faults in pages. A link is newly broken too if its page was removed."""
        by_key = defaultdict(list)
        for path in self._old_files:
            by_key[names.link_key(path)].append(path)
        old_targets: dict[str, set[str]] = {}

        def is_news(source: str, target: str) -> bool:
            if resolve(target, self._origins.get(source, source), by_key.get(names.link_key(target), ())):
                return True
            if source in self._written and source not in old_targets:
                old_targets[source] = {link.target for link in self._old_page(source).links}
            return source in self._written and target not in old_targets[source]

        paths = self._store.catalog.files()
        problems = [
            *broken_links(self._store, paths, is_news),
            *(
                problem
                for problem in page_faults(self._store)
                if problem.path in self._written and not self._had(problem)
            ),
            *(problem for problem in bad_names(paths) if problem.path in self._written.keys() - self._old_files),
        ]
        ignored = ignore_matcher(self._store.settings.ignore)
        return (problem for problem in problems if not ignored(problem.path))
