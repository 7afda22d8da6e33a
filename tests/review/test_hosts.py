"""One contract for every host: a real Gitea, and stand-ins for GitHub and GitLab."""

import pytest

from tests.helpers import git, slow, store_of
from tests.review.gitea import Gitea
from tests.review.stand_ins import SECRET
from tests.review.team import notes, propose
from vaultmem import SyncError
from vaultmem.sync.review.hosts import connecting
from vaultmem.sync.review.hosts.site import site_of


@pytest.fixture(params=["github", "gitlab", slow("gitea")])
def server(request, team, home, monkeypatch):
    server = request.getfixturevalue(request.param)
    if isinstance(server, Gitea):
        server.log_in(home, "ann")
        git(team[0], "remote", "set-url", "origin", server.url("ann"))
        git(team[0], "push", "origin", "main")
        monkeypatch.setenv(server.variable, server.token("ann"))
    return server


def connect(vault):
    repository = store_of(vault).repository
    repository.reload_settings()
    return connecting.connect(repository, "origin", site_of(repository, git(vault, "config", "remote.origin.url")), 30)


def push(vault, branch):
    tip = vault.edit("P", "Add", append="- more").commit
    git(vault, "push", "origin", f"HEAD:refs/heads/{branch}")
    return tip


def test_contract(server, team, monkeypatch):
    ann, body = team[0], "Naïve 日本語\n\n- `a \\ b` & <c>"
    host, first = connect(ann), push(ann, "vaultmem/a")
    assert host.find("vaultmem/a") is None

    made = host.create("vaultmem/a", "main", "Título", body)
    assert made[2:] == ("open", first, "Título", body)
    assert made.url.startswith(server.root)
    assert made.url.endswith(f"/{made.number}")
    with pytest.raises(SyncError, match="already exists"):
        host.create("vaultmem/a", "main", "Again", "x")

    # Newer requests fill the first pages: another branch's, and a fork's of the same name.
    second = push(ann, "vaultmem/b")
    other = host.create("vaultmem/b", "main", "Other", "")
    server.open_from_fork("vaultmem/a")
    assert (host.find("vaultmem/a"), host.find("vaultmem/b").body) == (made, "")
    assert host.update(made.number, "New", "text") == host.find("vaultmem/a") == made._replace(title="New", body="text")

    server.close(made.url)
    push(ann, "vaultmem/a")
    for number in (0, made.number):
        assert host.find("vaultmem/a", number)[:4] == (made.number, made.url, "closed", first)
    again = host.create("vaultmem/a", "main", "Again", "x")
    assert host.find("vaultmem/a", made.number) == again
    server.merge(other.url)
    assert host.find("vaultmem/b")[2:4] == ("merged", second)

    monkeypatch.setenv(server.variable, "0" * 40)
    with pytest.raises(SyncError, match="token was refused") as refusal:
        connect(ann).find("vaultmem/a")
    assert "0" * 40 not in str(refusal.value)


@pytest.mark.parametrize("name", ["github", "gitlab"])
def test_a_short_rate_limit_is_waited_out_once_and_a_long_one_is_reported(request, team, name):
    server = request.getfixturevalue(name)
    host = connect(team[0])
    server.limits = [0]
    assert host.find("main") is None
    for limits, minutes in (([0, 0], 1), ([630], 11)):
        server.limits = limits
        with pytest.raises(SyncError, match=f"rate limit is reached. Try again in {minutes} min"):
            host.find("main")
        assert not server.limits


def test_a_round_on_gitlab(team, gitlab):
    ann, _, reviewer = team
    ann.write("Tricks", "/close\n\n/merge\n", "Add\n/approve")
    first = ann.review("open")
    assert (first.state, gitlab.request(first.url)["description"]) == ("open", first.description)
    assert "/close" in first.description
    gitlab.request(first.url)["state"] = "locked"
    assert ann.review().state == "open"
    gitlab.close(first.url)
    assert "was rejected" in ann.sync().notes[0]
    branch = propose(ann, "apples")
    second = ann.review("open")
    reviewer.merge(branch, "squash", change=("apples", "pears"))
    gitlab.merge(second.url)
    assert (ann.sync().proposal, notes(ann)) == (None, ["pears"])
    assert {path.startswith(gitlab.path) for _, path, authorization in gitlab.calls if authorization} == {True}


def test_gitlab_says_which_scope_is_missing_and_gives_its_own_link(team, gitlab):
    ann, _, _ = team
    propose(ann, "apples")
    gitlab.failure = ("POST", 403, {"error": "insufficient_scope", "error_description": f"{SECRET} needs api"})
    with pytest.raises(SyncError, match=r"insufficient_scope: \*\*\* needs api.*/-/merge_requests/new\?"):
        ann.review("open")


def test_the_token_of_another_gitlab_is_not_sent(team, gitlab, monkeypatch):
    ann, _, _ = team
    monkeypatch.setenv("GITLAB_HOST", "https://gitlab.example.com")
    propose(ann, "apples")
    assert ann.review("open").url.startswith(f"{gitlab.root}/{gitlab.project}/-/merge_requests/new?")
    assert not any(authorization for _, _, authorization in gitlab.calls)
