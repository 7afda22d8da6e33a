"""Episodes: a stretch of work whose commits belong together. Nothing is written until there is something to say."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from heapq import merge
from typing import NamedTuple

from vaultmem.base.lines import one_line
from vaultmem.errors import NotFoundError
from vaultmem.facts import entities, journal
from vaultmem.facts.remembering import live_page
from vaultmem.index.history import Logged
from vaultmem.replies.text import listed, plural
from vaultmem.results.memory import EpisodeResult, NewMemory, Stored
from vaultmem.state.tables import Episode
from vaultmem.store.open_episodes import OpenEpisodes
from vaultmem.store.store import Store
from vaultmem.store.transaction import Transaction
from vaultmem.text import edits, entries, facts, properties
from vaultmem.text.escaping import as_given
from vaultmem.text.model import Page

_SUMMARY_CHARACTERS = 500
_DESCRIBED = re.compile(r"Facts about |\d+ observations?(?: about | \(|$)|Tidied memory(?: \(|$)")


class Ending(NamedTuple):
    outcome: str = ""
    summary: str = ""
    todo: Sequence[str] = ()  # items to add to the Scratchpad
    done: Sequence[str] = ()  # and to tick there


def start(store: Store, participants: Sequence[str]) -> EpisodeResult:
    """Begin an episode, after ending the caller's earlier one and any idle one in its project."""
    open_ones = OpenEpisodes(store)
    owner = open_ones.owner()
    unended = [episode for episode in open_ones.in_project() if episode.owner == owner or episode.is_idle]
    ended = [_end(store, episode, Ending("interrupted")) for episode in unended]
    hints = [f"The episode {result.id} was still open, and is now ended." for result in ended if result.commit]
    return EpisodeResult(id=open_ones.begin(owner, participants).id, hints=hints)


def current_or_new(store: Store) -> str:
    """Return the episode for an observation. A command joins any open one: an agent may run it beside its server."""
    open_ones = OpenEpisodes(store)
    joinable = (episode for episode in open_ones.in_project() if not store.caller.session and not episode.is_idle)
    return (open_ones.own() or next(joinable, None) or start(store, [])).id


def observe(transaction: Transaction, memory: NewMemory) -> Stored:
    store = transaction.store
    is_known = memory.entity and entities.find(store, memory.entity)
    about = entities.link_to(store, live_page(transaction, memory.entity)[0]) if is_known else memory.entity
    path = _page(transaction, memory.episode, memory.project)
    fields = {"about": about, "from": memory.source, "confidence": facts.spelled(memory.confidence)}
    if (line := entries.render(memory.text, fields)) not in transaction.page(path).text.split("\n"):
        transaction.add_line(path, facts.OBSERVATIONS, line)
    commit = transaction.commit("observe", f"Observe: {memory.text}", episode=memory.episode)
    store.state.episodes.touch(memory.episode)
    return Stored(outcome="stored" if commit else "known", path=path, id=memory.episode, commit=commit)


def end(store: Store, ending: Ending) -> EpisodeResult:
    """End the caller's episode, and never another session's. A summary with no episode gets one of its own."""
    open_ones = OpenEpisodes(store)

    def endable() -> list[Episode]:
        return [
            found
            for found in open_ones.in_project()
            if not store.caller.session or found.owner in ("", open_ones.owner())
        ]

    if not endable() and (ending.summary or ending.todo or ending.done):
        start(store, [])
    if not (found := endable()):
        raise NotFoundError("No episode is open in this project. `episode start` begins one.")
    return _end(store, found[0], ending)


def close(store: Store, is_over: Callable[[str], bool], outcome: str = "") -> None:
    """End the episodes of the sessions that are over, and the idle ones, in every project."""
    for episode in store.state.episodes.all():
        if episode.is_idle or is_over(episode.owner):
            _end(store, episode, Ending(outcome))


def summaries_of(page: Page) -> list[str]:
    own = (section for section in page.sections if section.trail[-1] == "Summary")
    return [one_line(as_given(page.text[one.start : one.own_end].partition("\n")[2])) for one in own]


def says_nothing(summary: str) -> bool:
    """Whether `_describe` made it, and it only counts what was stored."""
    return not summary or bool(_DESCRIBED.match(summary))


def is_handoff(store: Store, page: Page) -> bool:
    """Whether someone wrote the episode's summary. One that `_describe` made only lists what was stored."""
    commits = store.index.history.of_episode(page.frontmatter.text("id"))
    subjects = [one_line(commit.summary)[:_SUMMARY_CHARACTERS] for commit in commits]
    return any(
        not says_nothing(summary) and not any(f"{summary}; ".startswith(f"{one}; ") for one in subjects)
        for summary in summaries_of(page)
    )


def _end(store: Store, episode: Episode, ending: Ending) -> EpisodeResult:
    outcome, summary, todo = ending.outcome or "ended", ending.summary, ending.todo

    def work(transaction: Transaction) -> EpisodeResult:
        is_open = store.state.episodes.get(episode.id)  # another process may have just ended it
        commits = _commits_of(store, episode.id) if is_open else []
        closed = journal.close_items(transaction, ending.done, episode.project)
        if not (commits or summary or todo or closed):
            store.state.episodes.remove(episode.id)
            return EpisodeResult(id=episode.id)
        memories = [commit for commit in commits if not commit.operation.startswith(("undo", "forget", "confirm"))]
        path = _page(transaction, episode.id, episode.project)
        observed = [entry.about for entry in entries.in_section(transaction.page(path), facts.OBSERVATIONS)]
        text = (
            summary
            or "; ".join(dict.fromkeys(_describe(memories, observed) or todo or [f"Done: {item}" for item in closed]))[
                :_SUMMARY_CHARACTERS
            ]
            or "Tidied memory"
        )
        page = Page(path, properties.set_keys(transaction.page(path).text, {"outcome": outcome}))
        transaction.put(path, edits.append(page, f"## Summary\n\n{entries.render(text, {}, marker='')}", None))
        journal.add_entry(transaction, f"{text} ({outcome}, {entities.link_to(store, path)})", episode.project)
        journal.add_open_items(transaction, todo, episode.project)
        commit = transaction.commit("end-episode", f"End episode: {text}", episode=episode.id)
        store.state.episodes.remove(episode.id)
        return EpisodeResult(
            id=episode.id,
            path=path,
            memories=len(memories),
            commit=commit,
            hints=[f"Closed: {store.redact(item)}" for item in closed],
        )

    return store.write(work)


def _commits_of(store: Store, episode_id: str) -> list[Logged]:
    """Return the episode's commits in every vault that can be read, oldest first."""

    def own(vault: Store) -> list[Logged]:
        return vault.history().of_episode(episode_id, since_undo=True)[::-1]

    others = (other.try_read(partial(own, other)) or [] for other in store.others())
    return list(merge(own(store), *others, key=lambda commit: commit.time))


def _page(transaction: Transaction, episode_id: str, project: str) -> str:
    """Return the path of the episode's page, which is created if need be."""
    if path := entities.find(transaction.store, episode_id) or transaction.created(f"Episode {episode_id}"):
        return path
    keys: dict[str, object] = {"id": episode_id, "project": project}
    if episode := transaction.store.state.episodes.get(episode_id):
        keys |= {"branch": episode.branch, "participants": json.loads(episode.participants)}
    return transaction.create(f"Episode {episode_id}", "episode", {key: value for key, value in keys.items() if value})


def _describe(commits: Sequence[Logged], observed: Sequence[str]) -> list[str]:
    """Say what the commits did. The words of facts and observations are left out, so that `forget` leaves no copy."""
    parts = [commit.summary for commit in commits if commit.operation not in ("remember", "correct", "observe")]
    if about := dict.fromkeys(commit.target for commit in commits if commit.operation in ("remember", "correct")):
        parts.append(f"Facts about {listed(list(about), 8)}")
    if count := sum(commit.operation == "observe" for commit in commits):
        topics = listed([*dict.fromkeys(filter(None, observed))], 8)
        parts.append(plural(count, "observation") + (f" about {topics}" if topics else ""))
    return parts
