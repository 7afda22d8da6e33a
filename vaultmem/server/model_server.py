"""Lend a server's model to the hooks, which have no time to load one. `index/vectors/channel.py` is the client."""

import hmac
import json
import os
import secrets
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vaultmem.base import appdata
from vaultmem.errors import VaultError
from vaultmem.index.vectors import Neighbours, channel

_MAX_BYTES = 13 * channel.MAX_CHARACTERS  # as JSON escapes them
_SOCKET = "model.socket"


class ModelServer:
    def __init__(self, state: str, nearest: Callable[[str], Neighbours | None]) -> None:
        """Listen on a socket in a folder that only this user can enter, or on Windows on loopback."""
        theirs, ours = secrets.token_hex(16), secrets.token_hex(16)

        class Handler(socketserver.StreamRequestHandler):
            timeout = 5.0

            def handle(self) -> None:
                with suppress(OSError, ValueError, VaultError):
                    if hmac.compare_digest(self.rfile.readline(100).strip(), theirs.encode()):
                        self.wfile.write(ours.encode())
                        text = json.loads(self.rfile.readline(_MAX_BYTES))
                        if isinstance(text, str) and (found := nearest(text)):
                            self.wfile.write(channel.encode(found) + b"\n")

        for announcement in channel.announcements(state):
            _remove_if_abandoned(announcement)
        self._server = _listen(Handler)
        self._file = os.path.join(channel.folder_of(state), f"{time.time_ns()}-{os.getpid()}")
        threading.Thread(target=self._server.serve_forever, args=[0.2], name="vaultmem-hooks", daemon=True).start()
        appdata.save(self._file, json.dumps([self._server.server_address, theirs, ours]))

    def close(self) -> None:
        _remove(self._file)
        self._server.shutdown()
        self._server.server_close()


def _listen(handler: type[socketserver.BaseRequestHandler]) -> socketserver.TCPServer:
    server: socketserver.ThreadingTCPServer | socketserver.ThreadingUnixStreamServer
    if hasattr(socket, "AF_UNIX"):
        # The state folder's path may be longer than a socket's can be.
        folder = tempfile.mkdtemp(prefix="vaultmem-")
        try:
            server = socketserver.ThreadingUnixStreamServer(os.path.join(folder, _SOCKET), handler)
        except OSError:
            os.rmdir(folder)
            raise
    else:
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    return server


def _remove_if_abandoned(announcement: str) -> None:
    """Clean up after a server that was killed."""
    try:
        if connection := channel.connect(announcement):
            connection.close()
        else:
            _remove(announcement)
    except TimeoutError:  # it is only busy
        pass


def _remove(announcement: str) -> None:
    with suppress(OSError, ValueError):
        address = json.loads(appdata.load(announcement))[0]
        os.unlink(announcement)
        if isinstance(address, str) and (file := Path(address)).name == _SOCKET:
            file.unlink()
            file.parent.rmdir()
