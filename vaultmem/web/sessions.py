"""Browsers' sessions. Each is a file in the state folder, so that it outlasts a restart and can be revoked."""

import hmac
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from vaultmem.base import appdata, disk

Right = Literal["read", "write"]

SECONDS = 30 * 86400


class Sessions:
    def __init__(self, key: bytes) -> None:
        """`key` comes from the token, so changing that ends every session."""
        self._key, self._folder = key, Path(appdata.app_folder("state"), "web-sessions")

    def begin(self, right: Right) -> str:
        """Return the new session's cookie."""
        for file in self._folder.glob("*"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - SECONDS:
                    file.unlink()
        self._save(cookie := f"{int(time.time()) + SECONDS}.{secrets.token_hex(32)}", right)
        return cookie

    def right_of(self, cookie: str) -> Right | None:
        expiry, _, signature = cookie.partition(".")
        if not (expiry.isascii() and expiry.isdigit() and len(expiry) < 12 and int(expiry) > time.time()):
            return None
        # Release 0.1 signed its cookies and kept no record. They can read until they expire or are signed out.
        is_signed = hmac.compare_digest(signature.encode(errors="replace"), self._digest(expiry).encode())
        state = appdata.load(self._file(cookie)) or ("read" if is_signed else "")
        return "write" if state == "write" else "read" if state == "read" else None

    def end(self, cookie: str) -> None:
        if self.right_of(cookie):
            self._save(cookie, "revoked")

    def _save(self, cookie: str, state: str) -> None:
        with disk.translate_os_errors():
            appdata.save(self._file(cookie), state)

    def _file(self, cookie: str) -> str:
        return str(self._folder / self._digest(f"session {cookie}"))

    def _digest(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()
