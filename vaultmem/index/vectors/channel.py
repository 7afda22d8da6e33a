"""Ask a running server's model for the passages near a text. Light enough for a hook.

Each server leaves a file in the user's state folder with its address and two secrets. The client sends one, and sends
its text only once the server has answered with the other. So neither talks to a stranger who has taken the address.
"""

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from vaultmem.base import appdata
from vaultmem.index.vectors import Neighbours

if TYPE_CHECKING:
    from socket import socket

SECONDS = 1.0
MAX_CHARACTERS = 4000


def folder_of(state: str) -> str:
    return os.path.join(state, "servers")


def announcements(state: str) -> list[str]:
    """Return the servers' files, newest first."""
    with suppress(OSError):
        return [os.path.join(folder_of(state), name) for name in sorted(os.listdir(folder_of(state)), reverse=True)]
    return []


def connect(announcement: str) -> "socket | None":
    """Return a connection once each side has proved itself, or None if that server is gone. Raises if it is busy."""
    import socket

    try:
        address, ours, theirs = json.loads(appdata.load(announcement))
    except ValueError:
        return None
    is_path = isinstance(address, str)
    connection = socket.socket(socket.AF_UNIX if is_path else socket.AF_INET)
    try:
        connection.settimeout(SECONDS / 2)
        connection.connect(address if is_path else tuple(address))
        connection.sendall(f"{ours}\n".encode())
        if connection.recv(len(theirs)) == theirs.encode():
            return connection
    except OSError as error:
        if isinstance(error, TimeoutError | BlockingIOError):
            connection.close()
            raise TimeoutError from None
    connection.close()
    return None


class Question:
    """Sent at once, so that the server works while the hook loads its index."""

    def __init__(self, state: str, text: str) -> None:
        self._connection = None
        with suppress(OSError):
            self._connection = next(filter(None, map(connect, announcements(state) if text else ())), None)
            if self._connection:
                self._connection.sendall(f"{json.dumps(text[:MAX_CHARACTERS])}\n".encode())

    def answer(self) -> Neighbours | None:
        """Return None if there is no server, or it has no answer in time."""
        if not self._connection:
            return None
        with self._connection as connection, suppress(OSError, ValueError, TypeError):
            connection.settimeout(SECONDS)
            with connection.makefile("rb") as stream:
                return _decode(stream.readline())
        return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def encode(found: Neighbours) -> bytes:
    rows = [[*place, round(cosine, 4), round(found.centred[place], 4)] for place, cosine in found.cosines.items()]
    return json.dumps([rows, found.median, list(found.missing)]).encode()


def _decode(line: bytes) -> Neighbours:
    rows, median, missing = json.loads(line)
    cosines, centred = ({(row[0], row[1]): row[column] for row in rows} for column in (2, 3))
    return Neighbours(cosines, centred, median, frozenset(missing))
