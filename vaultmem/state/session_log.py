"""What has happened in one session of a client. The file is only appended to, so no hook needs a lock."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from vaultmem.base import appdata
from vaultmem.base.lines import code_spans
from vaultmem.settings.caller import HOOKED

SHOWN, CLEARED = "shown", "forgot"  # CLEARED: the model's context was compacted or cleared


def folder_of(state: str) -> str:
    return os.path.join(state, "sessions")


def owner_of(session_id: str) -> str:
    """Return the session's name in its files, and as the owner of an episode."""
    return f"{HOOKED}{appdata.file_name(session_id, session_id)}"


def context_of(session_id: str, agent_id: str) -> str:
    """Return the name of the log of one model's context. A subagent does not see what its parent was shown."""
    return owner_of(f"{agent_id} {session_id}" if agent_id else session_id)


def call_file(state: str, call_id: str) -> str:
    """Return the file that names the session which is about to make this tool call."""
    return os.path.join(folder_of(state), f"call-{appdata.checksum(call_id)}")


class SessionLog:
    def __init__(self, state: str, owner: str) -> None:
        self.owner = owner
        self._file = os.path.join(folder_of(state), f"{self.owner}.log")
        self._news = os.path.join(folder_of(state), f"{self.owner}.news")

    def exists(self) -> bool:
        return os.path.exists(self._file)

    def add(self, kind: str, *values: str) -> str:
        """Append a row for each value, and return their stamp. Values hold no tab or line end."""
        stamp = f"{time.time():.6f}{os.getpid()}"
        os.makedirs(os.path.dirname(self._file), mode=0o700, exist_ok=True)
        with open(self._file, "ab", buffering=0) as file:
            file.write("".join(f"\n{kind}\t{value}\t{stamp}\t" for value in values or [""]).encode())
        return stamp

    def rows(self, *kinds: str) -> list[list[str]]:
        """Return each row's kind, value and stamp, oldest first. A row that a crash cut short is left out."""
        starts = tuple(f"{kind}\t" for kind in kinds) or ""
        rows = (line.split("\t") for line in appdata.load(self._file).split("\n") if line.startswith(starts))
        return [row[:3] for row in rows if len(row) == 4]

    def last(self, kind: str) -> float:
        return max((float(stamp) for _, _, stamp in self.rows(kind)), default=0.0)

    def claim(self, kind: str, keys: Iterable[str]) -> set[str]:
        """Claim the keys, and return those that were free, even if two hooks run at once."""
        if not (wanted := set(keys) - self._claims(kind).keys()):
            return set()
        stamp, claims = self.add(kind, *wanted), self._claims(kind)
        return {key for key in wanted if claims.get(key) == stamp}

    def mark_shown(self, keys: Iterable[str]) -> None:
        """Record that the context holds these, so that no hook shows them again."""
        with suppress(OSError):
            self.claim(SHOWN, keys)

    def _claims(self, kind: str) -> dict[str, str]:
        claims: dict[str, str] = {}
        for found, key, stamp in self.rows(kind, CLEARED):
            if found == kind:
                claims.setdefault(key, stamp)
            elif kind == SHOWN:
                claims.clear()
        return claims

    def since_cleared(self, kind: str) -> list[str]:
        """Return the values that were added since the context was last cleared."""
        rows = self.rows(kind, CLEARED)
        start = max((number + 1 for number, row in enumerate(rows) if row[0] == CLEARED), default=0)
        return [value for _, value, _ in rows[start:]]

    def leave_news(self, text: str) -> None:
        appdata.save(self._news, text)

    def take_news(self) -> str:
        """Return and clear what a sync brought after the session had started."""
        if news := appdata.load(self._news):
            with suppress(FileNotFoundError):
                os.unlink(self._news)
                return news
        return ""


def drop_news(state: str) -> None:
    """Delete the news that no session has taken yet."""
    for name in os.listdir(folder) if os.path.isdir(folder := folder_of(state)) else ():
        if name.endswith(".news"):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))


def note_write(state: str, session: str, commit: str) -> None:
    """Record an agent's commit, so that its `undo` finds it."""
    os.makedirs(folder_of(state), mode=0o700, exist_ok=True)
    with open(os.path.join(folder_of(state), f"{session}.wrote"), "a", encoding="ascii") as file:
        file.write(f"{commit}\n")


def writes_of(state: str, session: str) -> list[str]:
    """Return the session's commits, oldest first."""
    return appdata.load(os.path.join(folder_of(state), f"{session}.wrote")).split()


def page_key(path: str) -> str:
    return appdata.checksum(f"page {path}")


def whole_page_key(path: str, rev: str) -> str:
    return appdata.checksum(f"whole page {rev} {path}")


def text_key(text: str) -> str:
    """Return a key that is the same for a line however it was marked up. Code counts letter for letter."""
    return appdata.checksum("".join([*filter(str.isalnum, text.casefold()), *code_spans(text)]))
