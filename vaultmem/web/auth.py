"""Authentication: the token, the sessions that it opens, and the rate limit on signing in."""

import hashlib
import hmac
import os
import re
import secrets
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal

from vaultmem.base import appdata, disk
from vaultmem.errors import ConfigError
from vaultmem.text.encoding import text_of

COOKIE = "vaultmem_session"
SESSION_SECONDS = 30 * 86400
WINDOW_SECONDS = 60
_MIN_CHARACTERS = 16
_MAX_ATTEMPTS = 5  # that fail, from one address in one window

Right = Literal["read", "write"]


def load_token() -> tuple[str, str]:
    """Return the token, and where it is from. One is made if there is none."""
    if (token := os.environ.get(source := "VAULTMEM_TOKEN")) is None:
        file = Path(appdata.app_folder("config"), "token")
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists() or not file.stat().st_size:
            disk.write_file(file, f"{secrets.token_urlsafe(32)}\n".encode(), 0o600)
        if file.stat().st_mode & 0o077:
            with suppress(PermissionError):  # as on a read-only mount
                file.chmod(0o600)
        token, source = text_of(file.read_bytes()), str(file)
    if not re.fullmatch(rf"[!-~]{{{_MIN_CHARACTERS},512}}", token := token.strip()):
        raise ConfigError(
            f"The token in {source} must be at least {_MIN_CHARACTERS} characters of ASCII with no space. "
            "Change it, or remove it to have one generated."
        )
    return token, source


class Access:
    def __init__(self, token: str, *, read_only: bool = False) -> None:
        """With `read_only`, no browser may write."""
        self._token, self._read_only = token, read_only
        # Slow to derive, so that a stolen cookie is no quick way to test guesses at a weak token.
        self.sessions = Sessions(hashlib.pbkdf2_hmac("sha256", token.encode(), b"vaultmem cookie", 100_000))
        self._failures: dict[str, list[float]] = defaultdict(list)

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self._token)

    def new_cookie(self) -> str:
        return self.sessions.begin("read" if self._read_only else "write")

    def is_cookie(self, value: str) -> bool:
        return self.sessions.right_of(value) is not None

    def why_read_only(self, cookie: str) -> str:
        """Return "" if that session may write."""
        if self._read_only:
            return "This server was started with --read-only, so a browser can change nothing."
        return "" if self.sessions.right_of(cookie) == "write" else "This sign-in can only read. Sign in again."

    def may_try(self, address: str) -> bool:
        since = time.monotonic() - WINDOW_SECONDS
        recent = {known: [when for when in times if when > since] for known, times in self._failures.items()}
        self._failures = defaultdict(list, {known: times for known, times in recent.items() if times})
        return len(self._failures[address]) < _MAX_ATTEMPTS

    def note_failure(self, address: str) -> None:
        self._failures[address].append(time.monotonic())


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode())


# Browsers' sessions. Each is a file in the state folder, so that it outlasts a restart and can be revoked.


class Sessions:
    def __init__(self, key: bytes) -> None:
        """`key` comes from the token, so changing that ends every session."""
        self._key, self._folder = key, Path(appdata.app_folder("state"), "web-sessions")

    def begin(self, right: Right) -> str:
        """Return the new session's cookie."""
        for file in self._folder.glob("*"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - SESSION_SECONDS:
                    file.unlink()
        self._save(cookie := f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(32)}", right)
        return cookie

    def right_of(self, cookie: str) -> Right | None:
        expiry = cookie.partition(".")[0]
        if not (expiry.isascii() and expiry.isdigit() and len(expiry) < 12 and int(expiry) > time.time()):
            return None
        state = appdata.load(self._file(cookie))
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
