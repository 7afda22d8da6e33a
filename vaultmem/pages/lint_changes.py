"""`lint --base`: only the faults that were brought in since the history left another commit."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from vaultmem.errors import NotFoundError
from vaultmem.git import ancestry
from vaultmem.git.commit_guard import Finding
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.pages import lint
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.store import snapshots
from vaultmem.store.store import Store
from vaultmem.sync import files
from vaultmem.sync.merge_side import Side
from vaultmem.sync.treemerge import base_tree
from vaultmem.text import copies, faults, names
from vaultmem.text.encoding import decode
from vaultmem.text.model import Page
from vaultmem.text.resolution import resolve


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
        findings: list[tuple[Finding, str]] = [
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
            if copies.original_of(path) and path not in self._old_files:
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
                        yield Problem(path=shown, line=line, kind="conflict", message=lint.MARKERS)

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
            *lint.broken_links(self._store, paths, is_news),
            *(
                problem
                for problem in lint.page_faults(self._store)
                if problem.path in self._written and not self._had(problem)
            ),
            *(problem for problem in lint.bad_names(paths) if problem.path in self._written.keys() - self._old_files),
        ]
        ignored = ignore_matcher(self._store.settings().ignore)
        return (problem for problem in problems if not ignored(problem.path))
