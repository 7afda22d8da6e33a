"""A server's end of the channel: answer each hook in a thread of its own."""

import hmac
import os
import secrets
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from vaultmem.api.full import Api
from vaultmem.base import appdata
from vaultmem.hooks import channel

_SOCKET = "hooks.socket"
_SECONDS = 10.0  # for a hook to send its event, or to confirm the reply
_WARM_UP_SECONDS = 1.0  # after the start, so as not to slow the client's handshake


class Listener:
    def __init__(self, api: Api) -> None:
        """Listen on a socket in a folder that only this user can enter, or on Windows on loopback."""
        self._api, self._theirs, self._ours = api, secrets.token_hex(16), secrets.token_hex(16)
        self._file = os.path.join(channel.folder(), f"{time.time_ns()}-{os.getpid()}")
        self._socket: socket.socket | None = None
        self._warming = threading.Timer(_WARM_UP_SECONDS, self._warm_up)
        self._warming.daemon = True
        with suppress(OSError):  # the hooks then answer by themselves
            self._socket, address = _listen()
            appdata.save(self._file, "\n".join([address, self._theirs, self._ours, channel.edition()]))
            threading.Thread(target=self._accept, args=[self._socket], name="vaultmem-hooks", daemon=True).start()
            self._warming.start()

    def _accept(self, listening: socket.socket) -> None:
        while self._socket:
            try:
                threading.Thread(target=self._serve, args=listening.accept()[:1], daemon=True).start()
            except (OSError, RuntimeError):  # it was closed, or is out of files or threads
                time.sleep(0.1)

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            connection.settimeout(_SECONDS)
            if hmac.compare_digest(connection.recv(len(self._theirs)), self._theirs.encode()):
                connection.sendall(self._ours.encode())
                self._answer(connection, channel.receive(connection))

    def _answer(self, connection: socket.socket, request: channel.HookRequest) -> None:
        from vaultmem.api.hooks import OtherVaultError
        from vaultmem.hooks.answering import Answering

        self._api.start_background()
        answering, is_delivered = Answering(request, self._api), False
        try:
            reply = answering.answer()
        except OtherVaultError:
            channel.send(connection, None)
            return
        try:
            channel.send(connection, reply)
            is_delivered = bool(connection.recv(1))
        finally:
            answering.finish(is_delivered)

    def _warm_up(self) -> None:
        """Clean up after killed servers, and load the code that the first hook would have to wait for."""
        from vaultmem.hooks.answering import warm_up

        for file in channel.announcements():
            with suppress(TimeoutError):  # it is only busy
                if (server := channel.read_announcement(file)) and (connection := channel.connect(*server[:3])):
                    connection.close()
                elif server:
                    _remove(file)
        warm_up(self._api)

    def close(self) -> None:
        self._warming.cancel()
        _remove(self._file)
        listening, self._socket = self._socket, None
        if listening:
            with suppress(OSError):
                listening.shutdown(socket.SHUT_RDWR)  # which wakes the thread that accepts
            listening.close()


def _listen() -> tuple[socket.socket, str]:
    if not hasattr(socket, "AF_UNIX"):
        listening = socket.create_server(("127.0.0.1", 0))
        return listening, str(listening.getsockname()[1])
    folder = tempfile.mkdtemp(prefix="vaultmem-")  # the state folder's path may be longer than a socket's can be
    try:
        return socket.create_server(path := os.path.join(folder, _SOCKET), family=socket.AF_UNIX), path
    except OSError:
        os.rmdir(folder)
        raise


def _remove(announcement: str) -> None:
    with suppress(OSError):
        address, *_ = channel.read_announcement(announcement) or [""]
        os.unlink(announcement)
        if (file := Path(address)).name == _SOCKET:
            file.unlink()
            file.parent.rmdir()
