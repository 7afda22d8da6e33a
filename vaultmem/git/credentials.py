"""Get the user's stored git credentials for a URL, without ever prompting."""

import os
import shlex
import shutil
import subprocess
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from vaultmem.git import url_config
from vaultmem.git.program import has_git, run_git
from vaultmem.git.repository import Repository

Query = dict[str, str]  # the fields of git's credential protocol


class Login(NamedTuple):
    username: str
    password: str


def login_for(repository: Repository, url: str, timeout: float) -> Login | None:
    parts = urlsplit(url)
    username = unquote(parts.username or "")
    if parts.password:
        return Login(username, unquote(parts.password))
    host = parts.netloc.rpartition("@")[2]
    query = {"protocol": parts.scheme, "host": host, "path": parts.path[1:], "username": username}
    if not username.isprintable():  # a line break would add a field
        return None
    if not has_git():
        return _ask_helpers(repository, url, query, timeout)
    with suppress(OSError):
        answer = run_git(repository.root, "credential", "fill", timeout=timeout, feed=_encode(query))
        return _decode(answer.output, query)
    return None


def _encode(query: Query) -> str:
    return "".join(f"{key}={value}\n" for key, value in query.items() if value) + "\n"


def _decode(answer: str, query: Query) -> Login | None:
    given = query | {key: value for key, _, value in (line.partition("=") for line in answer.splitlines())}
    return Login(given["username"], given["password"]) if given.get("password") else None


def _ask_helpers(repository: Repository, url: str, query: Query, timeout: float) -> Login | None:
    """What `git credential fill` does: ask each helper that is set for the URL, until one has a password."""
    settings = url_config.credential_settings(url_config.read_settings(repository), url)
    uses_path = url_config.is_true(settings.get("usehttppath", [""])[-1])
    username = query["username"] or settings.get("username", [""])[-1]
    query = query | {"path": query["path"] if uses_path else "", "username": username}
    for helper in url_config.since_reset(settings.get("helper", [])):
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            is_store = helper.split()[:1] == ["store"]
            if login := _stored_login(helper, query) if is_store else _run_helper(helper, query, timeout):
                return login
    return None


def _run_helper(helper: str, query: Query, timeout: float) -> Login | None:
    command = helper[1:] if helper.startswith("!") else helper if os.path.isabs(helper) else f"git-credential-{helper}"
    # Windows has no sh without git. A helper that is a program with arguments needs none.
    shell = shutil.which("sh") or shutil.which("/bin/sh")
    answer = subprocess.run(
        [shell, "-c", f"{command} get"] if shell else [*shlex.split(command), "get"],
        input=_encode(query).encode(),
        capture_output=True,
        timeout=timeout,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    return _decode(answer.stdout.decode(), query)


def _stored_login(helper: str, query: Query) -> Login | None:
    """Read the files of the `store` helper directly, since it is built into git and cannot run without it."""
    named = helper.partition("--file")[2].lstrip("= ").strip("'\"")
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    for file in [named] if named else ["~/.git-credentials", f"{config_home}/git/credentials"]:
        with suppress(OSError), open(os.path.expanduser(file), encoding="utf-8") as lines:
            for url in map(urlsplit, map(str.strip, lines)):
                host = url.netloc.rpartition("@")[2]
                stored = {"protocol": url.scheme, "host": host, "path": url.path[1:], "username": url.username or ""}
                if url.password and all(unquote(stored[key]) == value for key, value in query.items() if value):
                    return Login(unquote(url.username or ""), unquote(url.password))
    return None
