"""`lint`: find broken links, bad frontmatter, conflict markers and unportable names."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from vaultmem.base import disk
from vaultmem.git.ignoring import ignore_matcher
from vaultmem.index.schema import FAULTY
from vaultmem.replies.text import listed
from vaultmem.results.pages import CheckResult, Problem
from vaultmem.store import lookup
from vaultmem.store.store import Store
from vaultmem.text import copies, faults, names, secrets
from vaultmem.text.encoding import Source, decode, is_utf8
from vaultmem.text.model import Page
from vaultmem.text.resolution import resolve

MARKERS = (
    "conflict markers from git or another tool. Edit the page, or run `vaultmem resolve`: "
    "--keep text keeps the first side, and --keep callout the second"
)


def lint(store: Store) -> CheckResult:
    ignored = ignore_matcher(store.settings().ignore)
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


def _encoding_doubt(source: Source, data: bytes) -> str:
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
    for path in filter(copies.is_from_another_tool, files):
        message = f"a conflicted copy of {copies.original_of(path)}; keep one version with `vaultmem resolve`"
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
