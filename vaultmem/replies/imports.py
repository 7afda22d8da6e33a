"""What an import did, or would do."""

from collections import defaultdict

from vaultmem.replies.memory import inbox_item
from vaultmem.replies.text import lines, listed, plural
from vaultmem.results.memory import Imported, SessionsRead
from vaultmem.results.pages import Problem

_MAX_PLANNED, _MAX_PROPOSALS, _MAX_REASONS = 20, 5, 30


def imported(result: Imported) -> str:
    if result.sessions:
        return lines(sessions(result.sessions, result.dry_run), *_best(result), *result.notes)
    by_reason = defaultdict(list)
    for problem in result.skipped:
        by_reason[problem.message].append(problem.path)
    skipped = [f"- {listed(paths, 5)}: {reason}" for reason, paths in by_reason.items()]
    planned = [f"- {path}" for path in result.files] if result.dry_run else []
    return lines(
        f"{'Would import' if result.dry_run else 'Imported'} from {result.path}: {pages(result)}.",
        *_first(planned, _MAX_PLANNED),
        *(["Skipped:", *_first(skipped, _MAX_REASONS)] if skipped else []),
        *result.notes,
        result.commit and f"`vaultmem undo {result.commit[:12]}` takes it back.",
    )


def is_routine(skipped: Problem) -> bool:
    """Whether a file was skipped for a reason that needs nobody's attention."""
    return skipped.message.startswith(("imported before", "it only lists"))


def pages(result: Imported) -> str:
    kinds = [f"{name}: {count:,}" for name, count in result.kinds.items() if name != "pages"]
    return plural(result.pages, "page") + (f" ({', '.join(kinds)})" if kinds else "")


def sessions(read: SessionsRead, dry_run: bool) -> str:
    if not read.transcripts:
        return "No transcript of this project has anything new."
    counts = {"unknown": read.unknown, "cut": read.cut, "damaged": read.damaged}
    skipped = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    found = f"{plural(read.lessons, 'lesson')} and {plural(read.instructions, 'instruction')}"
    return (
        f"Read {plural(read.lines, 'line')} of {plural(read.transcripts, 'transcript')}"
        f"{skipped and f' (skipped: {skipped})'}. {'Would propose' if dry_run else 'Proposed'} {found}."
    )


def _best(result: Imported) -> list[str]:
    waits = "They wait on this machine: see `vaultmem inbox`, or ask your agent to use the skill learn-from-sessions."
    best = _first([*map(inbox_item, result.proposals)], _MAX_PROPOSALS)
    return [*best, waits] if best and not result.dry_run else best


def _first(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most else [*rows[:most], f"and {len(rows) - most:,} more; --json has all"]
