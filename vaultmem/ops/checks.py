"""`lint` looks at the pages; `doctor` at everything else, and at pages that cannot be read properly."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from vaultmem import config, disk
from vaultmem.git.worktree import ignore_matcher
from vaultmem.ops import lookup
from vaultmem.ops.repository_checks import repository_problems
from vaultmem.ops.workspace import Workspace
from vaultmem.page import names, secrets
from vaultmem.page.encoding import decode
from vaultmem.page.model import Page
from vaultmem.page.resolution import resolve
from vaultmem.results import CheckResult, Problem


def lint(workspace: Workspace) -> CheckResult:
    workspace.index.check_disk(scan=True)
    ignored = ignore_matcher(workspace.settings().ignore)
    files = workspace.catalog.files()
    problems = [*broken_links(workspace, files), *unreadable(workspace), *bad_names(files)]
    problems = [problem for problem in problems if not ignored(problem.path)]
    return CheckResult(problems=sorted(problems, key=lambda problem: (problem.path, problem.line)))


def broken_links(
    workspace: Workspace, files: list[str], counts: Callable[[str, str], bool] | None = None
) -> Iterator[Problem]:
    by_key = defaultdict(list)
    for path in files:
        by_key[names.link_key(path)].append(path)
    broken = defaultdict(set)
    for source, target in workspace.catalog.all_links():
        if not resolve(target, source, by_key.get(names.link_key(target), ())) and (
            not counts or counts(source, target)
        ):
            broken[source].add(target)
    for path, targets in broken.items():
        page = Page(path, decode(lookup.load(workspace, path)).text)
        for link in page.links:
            if link.target in targets:
                message = secrets.masked(f"the link to {link.target!r} finds no file")
                yield Problem(path=path, line=page.line_of(link.span.start), kind="broken-link", message=message)


def unreadable(workspace: Workspace) -> Iterator[Problem]:
    for path, problem, skipped in workspace.catalog.problems():
        line = int(found[1]) if (found := re.match(r"frontmatter, line (\d+): ", problem)) else 0
        message = f"bad frontmatter: {problem[found.end() :]}" if found else problem
        yield Problem(
            path=path,
            line=line,
            kind="skipped" if skipped else "frontmatter",
            message=message + "; it is not indexed" * skipped,
        )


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


def doctor(workspace: Workspace) -> CheckResult:
    workspace.index.check_disk(scan=True)
    workspace.index.update()
    workspace.index.fulltext.searchers()
    warnings = [Problem(path=config.VAULT_CONFIG, line=0, kind="config", message=text) for text in workspace.warnings()]
    warnings += [Problem(path="semantic", line=0, kind="config", message=text) for text in workspace.aids.faults()]
    return CheckResult(
        problems=[*warnings, *repository_problems(workspace), *unreadable(workspace), *_unseen(workspace)]
    )


def _unseen(workspace: Workspace) -> Iterator[Problem]:
    for path, _ in workspace.worktree.folder.walk(lambda folder: not names.is_hidden(folder)):
        if names.is_page(path) and disk.printable(path) != path:
            yield Problem(
                path=disk.printable(path), line=0, kind="skipped", message="its name is not UTF-8; it is not indexed"
            )
