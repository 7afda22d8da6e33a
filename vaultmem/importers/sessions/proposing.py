"""Find a project's transcripts, read what is new in them, and put the best findings in the inbox."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from vaultmem.base import disk
from vaultmem.errors import InvalidInputError, NotFoundError, VaultError
from vaultmem.importers.loader import Options
from vaultmem.importers.sessions import reading
from vaultmem.importers.sessions.findings import INSTRUCTION, LESSON, Findings
from vaultmem.importers.sessions.reading import Position, Transcript
from vaultmem.replies.text import listed, plural
from vaultmem.results.memory import Imported, NewMemory, SessionsRead
from vaultmem.settings import project_keys
from vaultmem.settings.caller import Caller
from vaultmem.settings.project import Project
from vaultmem.state.tables import Proposal
from vaultmem.store import privacy
from vaultmem.store.store import Store

_MAX_PROPOSED = 500  # by one run

COMPRESSED = ".zst"


def import_sessions(store: Store, path: str | None, options: Options) -> Imported:
    privacy.check_personal(store, "Proposals from past sessions")
    if options.into is not None:
        raise InvalidInputError("Proposals from sessions go to the inbox, and not into a folder. Leave out --into.")
    project = Membership(store.call.project_of, store.project, options.project, store.settings.projects)
    source = Path(store.caller.path(path)) if path else None
    if not project.key:
        raise InvalidInputError("This folder is in no project. Run it in one, or name one with --project KEY.")
    if source and not source.exists():
        raise NotFoundError(f"There is nothing at {source}. Leave out the path to read the clients' own folders.")
    found, state = sorted(_transcripts(source)), store.state.past_sessions
    known, findings = state.positions(project.key), Findings(project.key)
    positions: dict[str, Position] = {}
    counts: Counter[str] = Counter()
    unread = [file for file in found if file.suffix == COMPRESSED]
    for number, file in enumerate(file for file in found if file.suffix != COMPRESSED):
        if store.call.progress:
            store.call.progress("Reading sessions", number, len(found))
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
    if store.call.progress:
        store.call.progress("Reading sessions", 1, 1)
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


# Find the transcripts, and tell which are of a project by the folders that they name.


def _transcripts(source: Path | None = None) -> Iterator[Path]:
    """Yield those at `source`, else those in the clients' own folders."""
    for folder in [source] if source else [folder for reader in reading.READERS for folder in reader.folders()]:
        found = [folder] if folder.is_file() else folder.rglob("*.jsonl*")
        yield from (
            file for file in found if file.is_file() and (file is source or file.suffix in (".jsonl", COMPRESSED))
        )


class Membership:
    def __init__(
        self, detect: Callable[[Caller], Project], here: Project, key: str | None, renames: Mapping[str, str]
    ) -> None:
        """`key` names another project than the one `here`."""
        self._detect, self._renames = detect, renames
        self.key = project_keys.current_key(here.key if key is None else key, renames)
        self._root = here.root if self.key == project_keys.current_key(here.key, renames) else None
        self.others: set[str] = set()  # the other projects that were met
        self.root_of = cache(self._root_of)

    def count(self) -> int:
        """Return how many of the clients' transcripts are the project's."""
        found = 0
        for file in _transcripts() if self.key else ():
            with suppress(OSError):
                found += bool((place := reading.place_of(file)) and self.root_of(*place[1:]))
        return found

    def _root_of(self, folder: str, url: str = "") -> str:
        """Return the root of the project's checkout that the folder is in, or "" if it is in none."""
        with suppress(VaultError, OSError, ValueError):
            found = self._detect(Caller("", folder=folder))
            key = project_keys.current_key(project_keys.from_url(url) or found.key, self._renames)
            is_inside = self._root and Path(folder).resolve().is_relative_to(self._root)
            if key == self.key or (is_inside and (found.root == self._root or not found.is_certain)):
                return found.code_root or (str(self._root) if is_inside else folder)
            self.others.add(key)
        return ""
