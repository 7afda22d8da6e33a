"""The whole round against a real Gitea on loopback."""

import base64
import getpass
import os
import shutil
import subprocess

import pytest
import urllib3

from tests.helpers import TOPIC, eventually, git, save
from tests.review.team import notes, propose
from tests.servers import is_listening, unused_port
from vaultmem import SyncError, Vault

pytestmark = pytest.mark.e2e
PASSWORD = "correct-h0rse"
SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[service]
REQUIRE_SIGNIN_VIEW = true
[api]
MAX_RESPONSE_ITEMS = 1
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    """Acts as the reviewer, who owns the repository."""

    def __init__(self, root):
        self.root = root

    def call(self, method, path, user="owner", **data):
        headers = urllib3.make_headers(basic_auth=f"{user}:{PASSWORD}")
        url = f"{self.root}/api/v1{path}"
        return urllib3.request(method, url, json=data or None, headers=headers, retries=False, timeout=60)

    def repo(self, method, path, **data):
        response = self.call(method, f"/repos/owner/memory{path}", **data)
        assert response.status < 300, response.data
        return response.json() if response.data else None

    def merge(self, url, style, *, delete):
        path = f"/repos/owner/memory/pulls/{number(url)}/merge"  # refused until Gitea has tried the merge
        eventually(lambda: self.call("POST", path, Do=style, delete_branch_after_merge=delete).status == 200)

    def edit(self, branch, old, new):
        file = self.repo("GET", f"/contents/P.md?ref={branch}")
        content = base64.b64encode(base64.b64decode(file["content"]).replace(old, new)).decode()
        self.repo("PUT", "/contents/P.md", branch=branch, sha=file["sha"], content=content, message="Apply a comment")


def number(url):
    return url.rpartition("/")[2]


@pytest.fixture
def gitea(tmp_path):
    program = shutil.which("gitea") or pytest.skip("gitea is not on PATH; docs/review.md says how to get it")
    folder, port = tmp_path / "gitea", unused_port()
    settings = save(folder, "app.ini", SETTINGS.format(user=getpass.getuser(), folder=folder, port=port))
    command = [program, "--config", settings, "--work-path", folder]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "env": os.environ | {"USER": getpass.getuser()}}
    subprocess.run([*command, "migrate"], check=True, **quiet)
    for user in ("owner", "ann", "bob"):
        account = ["--username", user, "--password", PASSWORD, "--email", f"{user}@example.com"]
        subprocess.run(
            [*command, "admin", "user", "create", *account, "--must-change-password=false"], check=True, **quiet
        )
    with subprocess.Popen([*command, "web"], **quiet) as server:
        try:
            eventually(lambda: is_listening(port), 60)
            host = Gitea(f"http://127.0.0.1:{port}")
            assert host.call("POST", "/user/repos", name="memory", private=True).status == 201
            for user in ("ann", "bob"):
                host.repo("PUT", f"/collaborators/{user}", permission="write")
            yield host
        finally:
            server.terminate()


def test_the_whole_round(gitea, vault, tmp_path, home, keep_open, monkeypatch):
    git(home, "config", "--global", "credential.helper", "store")
    save(
        home,
        ".git-credentials",
        "".join(gitea.root.replace("//", f"//{user}:{PASSWORD}@") + "\n" for user in ("ann", "bob")),
    )
    ann = vault
    save(ann, "P.md", f"{TOPIC}## Notes\n\n- an old note\n")
    ann.remote(gitea.root.replace("//", "//ann@") + "/owner/memory.git")
    ann.sync()
    gitea.repo("POST", "/branch_protections", rule_name="main")

    with pytest.raises(SyncError, match="vaultmem review on"):
        propose(ann, "keep\n- cut\n- clumsy")
    ann.review("on")
    first = ann.review("open")
    assert gitea.repo("GET", f"/pulls/{number(first.url)}")["body"] == first.description
    gitea.edit(first.branch, b"- cut\n- clumsy", b"- better")
    ann.edit("P", "Later", append="- later")
    gitea.merge(first.url, "squash", delete=True)
    second = ann.review("open")
    assert "merged with changes" in second.notes[0]
    assert notes(ann) == ["better", "keep", "later"]

    bob = keep_open(Vault.clone(gitea.root.replace("//", "//bob@") + "/owner/memory.git", tmp_path / "bob"))
    propose(bob, "bananas")
    third = bob.review("open")
    propose(ann, "more")
    assert ann.review("open").url == second.url
    gitea.merge(second.url, "merge", delete=False)
    bob.sync()
    gitea.merge(third.url, "rebase", delete=False)
    assert (bob.sync().proposal, ann.sync().proposal) == (None, None)
    accepted = ["bananas", "better", "keep", "later", "more"]
    assert notes(ann) == notes(bob) == accepted

    scopes = ["write:repository"]
    monkeypatch.setenv(
        "GITEA_TOKEN", gitea.call("POST", "/users/ann/tokens", "ann", name="t", scopes=scopes).json()["sha1"]
    )
    propose(ann, "unwanted")
    fourth = ann.review("open")
    gitea.repo("PATCH", f"/pulls/{number(fourth.url)}", state="closed")
    with monkeypatch.context() as patch:
        patch.setenv("GITEA_TOKEN", "0" * 40)
        ann.edit("P", "Unseen", append="- unseen")
        with pytest.raises(SyncError, match="token was refused"):
            ann.review("open")
    assert "was rejected" in ann.sync().notes[0]
    assert notes(ann) == [*accepted, "unseen"]
