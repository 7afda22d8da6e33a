"""Commit objects: a subject, the user as author, and trailers that say who wrote and where."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from dulwich.objects import Commit, ObjectID

from vaultmem.base.regex import lazy

_TRAILER = lazy(r"^(Agent|Machine|Episode): *(.*)$", re.M)


@dataclass(frozen=True)
class Note:
    """Why a commit is made and by which agent. A person's own edit has no agent."""

    summary: str
    agent: str = ""
    body: str = ""
    episode: str | None = None  # None leaves it to the session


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
    def mark(self) -> tuple[int, str, str]:
        """What a rebase or a cherry-pick keeps."""
        return self.time, self.author, self.message.strip()

    def trailer(self, name: str) -> str:
        _, gap, last = self.message.strip().rpartition("\n\n")
        return dict(_TRAILER.findall(last)).get(name, "").strip() if gap else ""


def one_line(text: str) -> str:
    """Text that can add no line, and so no trailer, to a commit."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())


def message_of(note: Note, machine: str) -> str:
    trailers = {"Agent": one_line(note.agent)[:100], "Machine": one_line(machine)[:100]}
    trailers["Episode"] = one_line(note.episode or "")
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
