"""Write a pull request's title and body: what steers agents first, then who changed what and why."""

import re
from collections import Counter, defaultdict

from vaultmem.base import disk
from vaultmem.base.regex import lazy
from vaultmem.git import ancestry
from vaultmem.git.commits import CommitInfo
from vaultmem.git.renames import find_renames
from vaultmem.git.repository import Repository
from vaultmem.git.trees import Entry
from vaultmem.page import names, secrets
from vaultmem.page.encoding import decode
from vaultmem.page.model import Page
from vaultmem.page.types import STEERING
from vaultmem.replies.text import plural
from vaultmem.results.pages import ProposedChange
from vaultmem.sync.review.verdict import changes_proposed
from vaultmem.validation import one_line

TITLE_START = "Memory: "

_BEGIN, _END = "<!-- vaultmem: rewritten by each `review open` -->", "<!-- /vaultmem -->"
_OURS = lazy(rf"^{re.escape(_BEGIN)}.*?^{re.escape(_END)}", re.S | re.M)
_MAX_CHARACTERS = 50_000  # GitHub takes 65,536
_MAX_SUMMARIES = 5


def proposed_changes(repository: Repository, head: str, shared: str | None) -> list[ProposedChange]:
    """List the proposed changes, one for each file and each episode or agent that changed it."""
    changes = changes_proposed(repository, head, shared)
    origins = {new: old for old, new in find_renames(repository.objects, changes).items()}
    summaries: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for commit in map(repository.commit, ancestry.oldest_first(repository, ancestry.only_in(repository, head, shared))):
        if len(commit.parents) < 2:
            for path in repository.trees.diff(repository.tree_of(next(iter(commit.parents), None)), commit.tree):
                summaries[path][_source(commit)].append(secrets.masked(commit.summary))
    found = []
    for path in sorted(changes.keys() - set(origins.values())):
        before, after = changes[origins.get(path, path)].before, changes[path].after
        types = [_type_of(repository, path, entry) for entry in (after, before) if entry]
        kind = "moved" if path in origins else "changed" if before and after else "added" if after else "removed"
        found += [
            ProposedChange(
                path=secrets.masked(disk.printable(path)),
                change=kind,
                old_path=disk.printable(origins[path]) if path in origins else None,
                type=next((name for name in types if name in STEERING), types[0]),
                by=source,
                summaries=list(dict.fromkeys(said)),
            )
            for source, said in (summaries.get(path) or {"a merge": []}).items()
        ]
    return sorted(found, key=lambda change: change.type not in STEERING)


def _source(commit: CommitInfo) -> str:
    agent, episode = commit.trailer("Agent"), commit.trailer("Episode")
    if not episode:
        return agent or f"{commit.author}, by hand"
    return f"episode {episode} ({agent})" if agent else f"episode {episode}"


def _type_of(repository: Repository, path: str, entry: Entry) -> str:
    is_page = entry.is_file and names.is_page(path)
    return Page(path, decode(repository.objects.read(entry.id)).text).type if is_page else ""


def title(changes: list[ProposedChange]) -> str:
    """Return a title of counts only, since page text in a title could act as a mention or a command."""
    kinds = Counter({change.path: change.change for change in changes if names.is_page(change.path)}.values())
    others = len({change.path for change in changes if not names.is_page(change.path)})
    parts = [
        f"{plural(kinds[kind], 'page')} {kind}" for kind in ("added", "changed", "moved", "removed") if kinds[kind]
    ]
    parts += [plural(others, "other file")] if others else []
    return TITLE_START + (", ".join(parts) or "no changes left")


def body(changes: list[ProposedChange]) -> str:
    groups: dict[str, list[str]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: (change.type not in STEERING, not names.is_hidden(change.path))):
        if change.type in STEERING:
            groups["## Maxims and routines\n\nThese steer every agent, so read them first."].append(_item(change, True))
        elif names.is_hidden(change.path):
            groups["## Settings"].append(_item(change, True))
        else:
            groups[f"## By {_literal(change.by)}"].append(_item(change, False))
    lines = [line for heading, items in groups.items() for line in (f"\n{heading}\n", *items)]
    text = "\n".join(lines)
    if len(text) > _MAX_CHARACTERS:
        text = text[: text.rindex("\n", 0, _MAX_CHARACTERS)] + "\n\nThe list is cut short here. The diff has the rest."
    return f"{_BEGIN}\n{text}\n\n{_END}"


def updated_body(present: str, ours: str) -> str:
    """Replace our part of a pull request's body, keeping what a person wrote around it."""
    return _OURS.sub(lambda _: ours, present, count=1) if _OURS.search(present) else f"{present}\n\n{ours}".lstrip()


def _item(change: ProposedChange, with_source: bool) -> str:
    line = f"- **{change.change.capitalize()}** {_literal(change.path)}"
    line += f" from {_literal(change.old_path)}" if change.old_path else ""
    line += f" ({change.type})" if change.type in STEERING else ""
    line += f", by {_literal(change.by)}" if with_source else ""
    said = [_literal(summary) for summary in change.summaries[:_MAX_SUMMARIES]]
    if (more := len(change.summaries) - len(said)) > 0:
        said.append(f"and {more:,} more")
    return line + "".join(f"\n  - {summary}" for summary in said)


def _literal(text: str) -> str:
    """Wrap text in a code span, in which no host renders markup, mentions anyone or closes an issue."""
    text = one_line(text)[:300]
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"
