"""Git's settings and stored credentials for one URL."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from dulwich.config import env_config

from vaultmem.base.disk import to_text
from vaultmem.errors import SyncError
from vaultmem.git.program import has_git, run_git
from vaultmem.git.repository import Repository

_DEFAULT_PORTS = {"http": 80, "https": 443}
Closeness = tuple[int, int, bool]  # the length of the host and of the path that matched, and whether a user did

UrlQuery = dict[str, str]  # the fields of git's credential protocol


class Setting(NamedTuple):
    section: str
    subsection: str
    name: str  # in lower case
    value: str


def read_settings(repository: Repository) -> list[Setting]:
    """Return every setting in the order that git reads them. Asks git if it is installed."""
    if not has_git():
        return list(_read_without_git(repository))
    listing = run_git(repository.root, "config", "--list", "--null")
    if not listing.ok:
        raise SyncError("git cannot read its settings. `git config --list` in the vault names the cause.")
    settings = []
    for entry in listing.output.split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        settings.append(Setting(section, subsection, name, value if has_value else "true"))
    return settings


def _read_without_git(repository: Repository) -> Iterator[Setting]:
    try:
        from_environment = env_config(os.environ)
    except (KeyError, ValueError):
        raise SyncError("GIT_CONFIG_COUNT does not match the GIT_CONFIG_KEY and VALUE variables. Fix them.") from None
    for file in filter(None, [*reversed(repository.settings.backends), from_environment]):
        for section in file.sections():
            kind, subsection = to_text(section[0]).lower(), to_text(b"".join(section[1:]))
            for name, value in file.items(section):
                yield Setting(kind, subsection, to_text(name).lower(), to_text(value))


def http_settings(settings: list[Setting], *urls: str) -> dict[str, list[str]]:
    """The values of each `http` setting that apply to any of the URLs. The last one is the one that counts."""
    values: dict[str, list[str]] = {}
    best: dict[str, Closeness] = {}
    for section, pattern, name, value in settings:
        if section == "http" and (matches := [found for url in urls if (found := _closeness(pattern, url))]):
            best[name] = max(*matches, best.get(name, matches[0]))
            if best[name] in matches:
                values.setdefault(name, []).append(value)
    return values


def credential_settings(settings: list[Setting], url: str) -> dict[str, list[str]]:
    """Return the `credential` settings for a URL. Unlike for `http`, every match counts and a scheme is optional."""
    values: dict[str, list[str]] = {}
    for section, pattern, name, value in settings:
        full_pattern = pattern if "://" in pattern or not pattern else f"{urlsplit(url).scheme}://{pattern}"
        if section == "credential" and _closeness(full_pattern, url):
            values.setdefault(name, []).append(value)
    return values


def since_reset(values: list[str]) -> list[str]:
    """Return the values after the last empty one, which in git's config resets a list."""
    return values[len(values) - values[::-1].index("") :] if "" in values else values


def is_true(value: str) -> bool:
    return value.lower() not in ("false", "no", "off", "0", "")


def _closeness(pattern: str, url: str) -> Closeness | None:
    """Return how closely the pattern matches the URL, or None if it does not."""
    if not pattern:
        return 0, 0, False
    try:
        wanted, given = urlsplit(pattern), urlsplit(url)
        if (wanted.scheme, _port(wanted)) != (given.scheme, _port(given)):
            return None
    except ValueError:
        return None
    host, path = wanted.hostname or "", unquote(wanted.path).rstrip("/")
    if not re.fullmatch(re.escape(host).replace(r"\*", "[^.]+"), given.hostname or ""):
        return None
    if not f"{unquote(given.path)}/".startswith(f"{path}/") or wanted.username not in (None, given.username):
        return None
    return len(host), len(path), wanted.username is not None


def _port(url: SplitResult) -> int | None:
    return url.port or _DEFAULT_PORTS.get(url.scheme)


# Get the user's stored git credentials for a URL, without ever prompting.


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


def _encode(query: UrlQuery) -> str:
    return "".join(f"{key}={value}\n" for key, value in query.items() if value) + "\n"


def _decode(answer: str, query: UrlQuery) -> Login | None:
    given = query | {key: value for key, _, value in (line.partition("=") for line in answer.splitlines())}
    return Login(given["username"], given["password"]) if given.get("password") else None


def _ask_helpers(repository: Repository, url: str, query: UrlQuery, timeout: float) -> Login | None:
    """What `git credential fill` does: ask each helper that is set for the URL, until one has a password."""
    settings = credential_settings(read_settings(repository), url)
    uses_path = is_true(settings.get("usehttppath", [""])[-1])
    username = query["username"] or settings.get("username", [""])[-1]
    query = query | {"path": query["path"] if uses_path else "", "username": username}
    for helper in since_reset(settings.get("helper", [])):
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            is_store = helper.split()[:1] == ["store"]
            if login := _stored_login(helper, query) if is_store else _run_helper(helper, query, timeout):
                return login
    return None


def _run_helper(helper: str, query: UrlQuery, timeout: float) -> Login | None:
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


def _stored_login(helper: str, query: UrlQuery) -> Login | None:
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
