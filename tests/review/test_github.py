"""Review through a host's API, with GitHub's stand-in."""

import pytest

from tests.helpers import git, invoke, save, store_of
from tests.review.stand_ins import SECRET
from tests.review.team import notes, propose
from vaultmem import SyncError
from vaultmem.sync.review.hosts.connecting import github_variables
from vaultmem.sync.review.hosts.site import site_of


def test_open_creates_then_updates_and_keeps_what_a_person_wrote(team, github):
    ann, _, _ = team
    github.open_from_fork(propose(ann, "apples"))
    first = ann.review("open")
    pull = github.requests[1]
    assert (first.state, first.url, pull["title"]) == ("open", pull["html_url"], "Memory: 1 page changed")
    pull.update(title="My title", body=f"Please look.\r\n{pull['body']}\r\nThanks.")
    ann.write("New", "x", "Add a page")
    assert first.url in invoke("--vault", ann.path, "review", "open").stdout
    assert (len(github.requests), pull["title"]) == (2, "My title")
    assert pull["body"] == f"Please look.\r\n{ann.review().description}\r\nThanks."
    assert "Add a page" in pull["body"]
    assert {path.startswith(github.path) for _, path, authorization in github.calls if authorization} == {True}


@pytest.mark.parametrize("opened_by_hand", [False, True])
def test_a_closed_request_is_a_rejection_though_its_branch_is_left(team, github, opened_by_hand):
    ann, _, reviewer = team
    branch = propose(ann, "apples")
    github.add(branch) if opened_by_hand else ann.review("open")
    github.requests[0]["state"] = "closed"
    assert ann.review().state == "rejected"
    ann.edit("P", "Later", append="- later")
    result = ann.review("open")
    assert (result.url, result.state) == (github.requests[1]["html_url"], "open")
    assert notes(ann) == reviewer.sees(result.branch) == ["later"]


def test_work_pushed_while_the_host_could_not_be_asked_is_not_rejected_unseen(team, github):
    ann, _, _ = team
    propose(ann, "apples")
    ann.review("open")
    github.requests[0]["state"], github.failure = "closed", ("GET", 502, None)
    ann.edit("P", "Later", append="- later")
    assert "still open is not known" in ann.sync().notes[0]
    github.failure = None
    ann.sync()
    assert notes(ann) == ["later"]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((401, {"message": f"Bad credentials {SECRET}"}), "Make a new one"),
        ((403, {"message": "Resource not accessible by personal access token"}), "write pull requests"),
        ((422, {"message": "Validation Failed", "errors": [{"message": "No commits between"}]}), "No commits between"),
        ((307, {}, ("Location", "/elsewhere")), "has moved"),
        ((201, []), "not a pull request"),
    ],
)
def test_a_failure_keeps_the_branch_and_says_what_to_do(team, github, failure, message):
    ann, _, reviewer = team
    ann.edit("P", "Add", append="- apples")
    github.failure = ("POST", *failure)
    with pytest.raises(SyncError, match=message) as refusal:
        ann.review("open")
    branch = ann.review().branch
    assert f"{github.root}/team/memory/compare/main...{branch}" in str(refusal.value)
    assert SECRET not in str(refusal.value)
    assert reviewer.sees(branch) == ["apples"]
    assert "/elsewhere" not in [path for _, path, _ in github.calls]


def test_a_token_for_another_host_is_not_sent_and_the_helpers_is(team, github, monkeypatch, home):
    ann, _, _ = team
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITEA_TOKEN"):
        monkeypatch.setenv(name, "for-another-host")
    branch = propose(ann, "apples")
    result = ann.review("open")
    assert (result.state, result.url) == ("pushed", f"{github.root}/team/memory/compare/main...{branch}")
    assert not any(authorization for _, _, authorization in github.calls)
    git(home, "config", "--global", "credential.helper", "store")
    save(home, ".git-credentials", github.root.replace("//", f"//ann:{SECRET}@") + "\n")
    assert ann.review("open").state == "open"


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@github.com:team/memory.git", "https://github.com/team/memory/compare/main...b"),
        ("ssh://git@ssh.github.com:443/team/memory", "https://github.com/team/memory/compare/main...b"),
        (
            "https://ann:pw@example.com:3000/git/team/memory.git/",
            "https://example.com:3000/git/team/memory/compare/main...b",
        ),
        (
            "git@gitlab.com:a/b/c.git",
            "https://gitlab.com/a/b/c/-/merge_requests/new?merge_request%5Bsource_branch%5D=b",
        ),
        ("/srv/team/memory.git", None),
        ("file:///srv/team/memory.git", None),
    ],
)
def test_the_link_for_a_remote(vault, url, link):
    site = site_of(store_of(vault).repository, url)
    assert (site and site.link_to_propose("b", "main", is_gitlab="gitlab" in url).partition("&")[0]) == link


def test_turning_review_off_pushes_no_proposal_whose_fate_is_unknown(team, github):
    ann, _, reviewer = team
    propose(ann, "apples")
    ann.review("open")
    github.requests[0]["state"], github.failure = "closed", ("GET", 502, None)
    ann.review("off")
    said = " ".join(ann.sync().notes)
    assert "nothing was pushed" in said
    assert "answered 502" in said
    github.failure = None
    ann.sync()
    assert notes(ann) == reviewer.sees("main") == []


@pytest.mark.parametrize(
    ("url", "api", "variable"),
    [
        ("https://github.com/team/memory", "https://api.github.com", "GH_TOKEN"),
        ("https://acme.ghe.com/team/memory.git", "https://api.acme.ghe.com", "GH_TOKEN"),
        ("acme@acme.ghe.com:team/memory.git", "https://api.acme.ghe.com", "GH_TOKEN"),
        ("https://acme-ghe.com/team/memory.git", None, "GH_ENTERPRISE_TOKEN"),
    ],
)
def test_githubs_own_sites_have_their_api_on_another_host(vault, url, api, variable):
    site = site_of(store_of(vault).repository, url)
    assert site.github_cloud_api == api
    assert github_variables(site)[0] == variable


def test_a_host_that_cannot_be_asked_does_not_stop_a_sync(team, github, monkeypatch):
    ann, _, reviewer = team
    branch = propose(ann, "apples")
    ann.review("open")

    def sync_with(word):
        ann.edit("P", "Add", append=f"- {word}")
        assert "still open is not known" in ann.sync().notes[0]
        assert word in reviewer.sees(branch)

    github.failure = ("GET", 429, {"message": "Slow down", "errors": 1}, ("Retry-After", "3600"))
    sync_with("limited")
    github.failure = ("GET", 200, 5)
    sync_with("nonsense")
    github.failure = None
    monkeypatch.setenv("http_proxy", "127.0.0.1:port")
    sync_with("proxy")
    git(ann, "config", f"url.{git(reviewer, 'remote', 'get-url', 'origin')}.insteadOf", "git@localhost:team/memory")
    git(ann, "remote", "set-url", "origin", "git@localhost:team/memory")
    git(ann, "config", "vaultmem.web", "not an address")
    sync_with("misconfigured")
