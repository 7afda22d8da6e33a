"""Commit objects: a subject, the user as author, and trailers that say who wrote, where, and by which operation."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from dulwich.objects import Commit, ObjectID

from vaultmem.base.regex import lazy
from vaultmem.validation import one_line

REVERTS = lazy(r"^This reverts commit ([0-9a-f]{40,64})", re.M)

_DATED = lazy(r"^(\d{4}-\d\d-\d\dT\d\d:\d\dZ) (.+)", re.M)
_TRAILER = lazy(r"^(Agent|Machine|Episode|Operation|Target): *(.*)$", re.M)
# Earlier releases write no Operation trailer, so the subjects of their commits stand in for it.
_OLD_SUBJECTS = (
    (r"Undo episode (.*)", "undo-episode"),
    (r"Undo: Import ", "undo-import"),
    (r"Undo", "undo"),
    (r"Forget |Archive |Delete ", "forget"),
    (r"(?:Remember|Correct) (.*?)(?:: |…$)", "remember"),
    (r"Observe: ", "observe"),
    (r"Import ", "import"),
)


@dataclass(frozen=True)
class Note:
    """Why a commit is made and by which agent. A person's own edit has no agent."""

    summary: str
    agent: str = ""
    body: str = ""
    episode: str = ""
    operation: str = ""  # such as remember or undo-episode; programs read this, and never the summary
    target: str = ""  # the entity or the episode that the operation concerns


@dataclass(frozen=True)
class CommitInfo:
    id: str
    tree: str
    parents: tuple[str, ...]
    time: int  # when the change was written
    committed: int
    author: str
    message: str

    @property
    def summary(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    @property
    def body(self) -> str:
        """What stands between the summary and our trailers."""
        rest = self.message.strip().partition("\n")[2]
        return (rest.rpartition("\n\n")[0] if self.trailer("Machine") else rest).strip()

    @property
    def mark(self) -> tuple[int, str, str]:
        """What a rebase or a cherry-pick keeps."""
        return self.time, self.author, self.message.strip()

    @property
    def operation(self) -> tuple[str, str]:
        """The operation that made the commit, and its target. Both are empty for a person's commit."""
        if name := self.trailer("Operation"):
            return name, self.trailer("Target")
        for pattern, name in _OLD_SUBJECTS if self.trailer("Agent") else ():
            if match := re.match(pattern, self.summary):
                return name, match[1] if match.lastindex else ""
        return "", ""

    @property
    def dates(self) -> dict[str, int]:
        """When each page that an import brought was written, as `dates_body` has it."""
        found = {}
        for stamp, path in _DATED.findall(self.message) if self.operation[0] in ("import", "accept") else ():
            with suppress(ValueError):
                found[path] = int(datetime.fromisoformat(stamp).timestamp())
        return found

    def trailer(self, name: str) -> str:
        _, gap, last = self.message.strip().rpartition("\n\n")
        return dict(_TRAILER.findall(last)).get(name, "").strip() if gap else ""


def dates_body(times: Mapping[str, float]) -> str:
    """Return the body of an import's commit. It takes the pages' own dates to every machine, and changes no page."""
    return "\n".join(
        f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%MZ} {one_line(path)}" for path, at in times.items()
    )


def message_of(note: Note, machine: str) -> str:
    """Build the commit message. Each value is one line, so that no text can add a trailer."""
    trailers = {"Agent": one_line(note.agent)[:100], "Machine": one_line(machine)[:100]}
    trailers |= {"Episode": one_line(note.episode), "Operation": note.operation, "Target": one_line(note.target)}
    lines = "".join(f"{name}: {value}\n" for name, value in trailers.items() if value)
    return "\n\n".join(filter(None, [one_line(note.summary), note.body, lines]))


def serialise(tree: str, parents: Sequence[str], identity: str, message: str) -> bytes:
    commit = Commit()
    commit.tree = ObjectID(tree.encode())
    commit.parents = [ObjectID(parent.encode()) for parent in parents]
    commit.author = commit.committer = identity.encode()
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = time.localtime().tm_gmtoff // 60 * 60
    commit.message = message.encode()
    return commit.as_raw_string()


def parse(commit_id: str, data: bytes) -> CommitInfo:
    commit = Commit()
    commit.set_raw_string(data)
    return CommitInfo(
        commit_id,
        commit.tree.decode(),
        tuple(parent.decode() for parent in commit.parents),
        commit.author_time,
        commit.commit_time,
        commit.author.decode(errors="replace").partition(" <")[0],
        (commit.message or b"").decode(errors="replace"),
    )
