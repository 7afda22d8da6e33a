"""Find a project's transcripts, read what is new in them, and put the best findings in the inbox."""

from collections import Counter
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, NotFoundError
from vaultmem.importers.loader import Options
from vaultmem.importers.sessions import reading
from vaultmem.importers.sessions.findings import INSTRUCTION, LESSON, Findings
from vaultmem.importers.sessions.locating import COMPRESSED, Membership, transcripts
from vaultmem.importers.sessions.reading import Position, Transcript
from vaultmem.replies.text import listed, plural
from vaultmem.results.memory import Imported, NewMemory, SessionsRead
from vaultmem.settings.caller import Caller
from vaultmem.state.past_sessions import Proposal
from vaultmem.store import privacy
from vaultmem.store.store import Store

_MAX_PROPOSED = 500  # by one run


def import_sessions(store: Store, caller: Caller, path: str | None, options: Options) -> Imported:
    privacy.check_personal(store, "Proposals from past sessions")
    if options.into is not None:
        raise InvalidInputError("Proposals from sessions go to the inbox, and not into a folder. Leave out --into.")
    project = Membership(store.project_of, store.project_of(caller), options.project, store.settings().projects)
    source = Path(caller.path(path)) if path else None
    if not project.key:
        raise InvalidInputError("This folder is in no project. Run it in one, or name one with --project KEY.")
    if source and not source.exists():
        raise NotFoundError(f"There is nothing at {source}. Leave out the path to read the clients' own folders.")
    found, state = sorted(transcripts(source)), store.state.past_sessions
    known, findings = state.positions(project.key), Findings(project.key)
    positions: dict[str, Position] = {}
    counts: Counter[str] = Counter()
    unread = [file for file in found if file.suffix == COMPRESSED]
    for number, file in enumerate(file for file in found if file.suffix != COMPRESSED):
        if store.index.progress:
            store.index.progress("Reading sessions", number, len(found))
        try:
            position = known.get(name := disk.printable(str(file)), {})
            place = position.get("size") != file.stat().st_size and reading.place_of(file)
            if place and (root := project.root_of(*place[1:])):
                is_ours = cache(
                    lambda folder, own=root: Path(folder).is_relative_to(own) or bool(project.root_of(folder))
                )
                positions[name] = Transcript(place[0], root, findings, is_ours).read(file, position, counts)
        except OSError:
            unread.append(file)
    if store.index.progress:
        store.index.progress("Reading sessions", 1, 1)
    proposals, new, left_out = _merged(findings, state.proposals(findings.by_id))
    if not options.dry_run:
        state.save(project.key, positions, proposals)
    notes = [f"Compressed or unreadable, and not read: {listed([file.name for file in unread], 3)}"] if unread else []
    notes += [f"{plural(left_out, 'rarer finding')} made no proposal, and will if they recur."] if left_out else []
    if not (positions or known) and (others := sorted(project.others - {""})):
        notes.append(f"No transcript is of {project.key}. There are some of {listed(others, 5)}: see --project.")
    kinds = Counter(item.kind for item in new)
    read = SessionsRead(
        transcripts=len(positions),
        lines=counts.total(),
        unknown=counts["unknown"],
        cut=counts["cut"],
        damaged=counts["damaged"],
        lessons=kinds[LESSON],
        instructions=kinds[INSTRUCTION],
    )
    where = str(source or reading.READERS[0].folders()[0])
    return Imported(
        path=where, files=[], skipped=[], dry_run=options.dry_run, sessions=read, proposals=new, notes=notes
    )


def _merged(findings: Findings, known: dict[str, Proposal]) -> tuple[list[Proposal], list[NewMemory], int]:
    """Add the findings to earlier runs'. Returns all that changed, the new proposals, and how many missed out."""
    merged = []
    for name, found in findings.by_id.items():
        earlier = known.get(name) or Proposal(name, [], "", None, is_settled=False)
        merged.append(
            earlier._replace(
                occurrences=sorted({*earlier.occurrences, *found.occurrences}), date=max(earlier.date, found.date)
            )
        )
    merged.sort(key=lambda one: (len(one.occurrences), one.date), reverse=True)
    unworded = [one for one in merged if not (one.memory or one.is_settled)]
    new = {one.id: replace(findings.proposal(one.id), times=len(one.occurrences)) for one in unworded[:_MAX_PROPOSED]}
    worded = [one._replace(memory=asdict(new[one.id])) if one.id in new else one for one in merged]
    return worded, [*new.values()], len(unworded) - len(new)
