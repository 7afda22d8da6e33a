"""Find out which kind of host a remote is on, and with which token to call it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from vaultmem.errors import VaultError
from vaultmem.git.repository import Repository
from vaultmem.git.url_config import login_for
from vaultmem.sync.review.hosts.api import HostApi, HostError
from vaultmem.sync.review.hosts.apis import Gitea, GitHub, GitLab, requests_path
from vaultmem.sync.review.hosts.host import Host
from vaultmem.sync.review.hosts.site import Site

if TYPE_CHECKING:
    from urllib3 import PoolManager

_LONGEST_WAIT = 15.0


class _Guess(NamedTuple):
    kind: type[GitHub | GitLab]
    root: str  # of its API
    project: str
    probe: str  # a path that only this kind answers; empty if the host's name is proof


def connect(repository: Repository, remote: str, site: Site, timeout: float) -> Host | None:
    """Return an API client, or None without a token or for an unknown kind of host."""
    login, tokens = login_for(repository, site.git_url, timeout), _tokens(site)
    if not (login or any(tokens.values())):
        return None
    from vaultmem.git.http import basic_authorization  # slow to import

    pool = _pool(repository, remote, site, timeout)
    if not (found := _identify(pool, site)):
        return None
    if found.kind is Gitea:
        authorization = f"token {tokens[Gitea]}" if tokens[Gitea] else login and basic_authorization(login)
    else:
        authorization = (token := tokens[found.kind] or (login and login.password)) and f"Bearer {token}"
    return found.kind(HostApi(pool, found.root, authorization), found.project) if authorization else None


def link_to_propose(repository: Repository, remote: str, site: Site, branches: tuple[str, str], timeout: float) -> str:
    """Return the page on which a person can open the request. A GitLab of any name is recognised."""
    is_gitlab = "gitlab" in site.host
    with suppress(VaultError):
        if not (is_gitlab or site.host == "bitbucket.org"):
            found = _identify(_pool(repository, remote, site, timeout), site)
            is_gitlab = found is not None and found.kind is GitLab
    return site.link_to_propose(*branches, is_gitlab=is_gitlab)


def github_variables(site: Site) -> tuple[str, ...]:
    """Return the variables that may hold the site's token. As in `gh`, github.com's go to no other server."""
    usual = ("GH_TOKEN", "GITHUB_TOKEN")
    enterprise = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    if site.github_cloud_api:
        return usual if site.host == "github.com" else usual + enterprise
    return enterprise + usual if _names(site, os.environ.get("GH_HOST", "")) else enterprise


def _tokens(site: Site) -> dict[type[Host], str]:
    is_for_another = (named := os.environ.get("GITLAB_HOST", "")) and not _names(site, named)
    variables: dict[type[Host], tuple[str, ...]] = {
        GitHub: github_variables(site),
        Gitea: ("GITEA_TOKEN", "FORGEJO_TOKEN"),
        GitLab: () if is_for_another else ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"),
    }
    return {
        kind: next(filter(None, (re.sub(r"\s", "", os.environ.get(name, "")) for name in names)), "")
        for kind, names in variables.items()
    }


def _names(site: Site, host: str) -> bool:
    return host.rpartition("://")[2].partition("/")[0] in (site.host, urlsplit(site.root).netloc)


def _pool(repository: Repository, remote: str, site: Site, timeout: float) -> "PoolManager":
    from vaultmem.git.http import pool_for

    api = site.github_cloud_api or f"{site.root}/api"
    return pool_for(repository, remote, site.git_url, api, min(timeout, _LONGEST_WAIT))


def _identify(pool: "PoolManager", site: Site) -> _Guess | None:
    return next((one for one in _guesses(site) if not one.probe or _answers(HostApi(pool, one.root), one.probe)), None)


def _guesses(site: Site) -> Iterator[_Guess]:
    """Yield what the host may be, the likeliest first."""
    if site.github_cloud_api:
        yield _Guess(GitHub, site.github_cloud_api, site.project, "")
    # What comes before the last two names may be GitLab's own folder, or its groups.
    gitlab = [
        _Guess(GitLab, f"{root}/api/v4", path, f"{requests_path(path)}?per_page=1") for root, path in site.splits()
    ]
    others = [_Guess(Gitea, f"{site.root}/api/v1", site.project, "/version")]
    others += [_Guess(GitHub, f"{site.root}/api/v3", site.project, "/meta")]
    yield from gitlab + others if "gitlab" in site.host or _tokens(site)[GitLab] else others + gitlab


def _answers(api: HostApi, path: str) -> bool:
    """Probe without the token whether this API exists. A server that needs a login says so in JSON."""
    try:
        api.call("GET", path)
    except HostError as error:
        if not error.status or error.status >= 500 or error.status == 429:
            raise
        is_private = path.startswith("/projects/") and "Project Not Found" in error.said  # as GitLab hides one
        return is_private or (error.status in (401, 403) and bool(error.said))
    return True
