"""A real Gitea on loopback."""

import base64
import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import urllib3

from tests.helpers import eventually, git, save
from tests.servers import is_listening, unused_port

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
[repository]
ROOT = {folder}/repositories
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

    variable = "GITEA_TOKEN"

    def __init__(self, root, storage):
        self.root, self.storage = root, storage

    def url(self, user):
        return self.root.replace("//", f"//{user}@") + "/owner/memory.git"

    def log_in(self, home, *users):
        git(home, "config", "--global", "credential.helper", "store")
        save(home, ".git-credentials", "".join(self.root.replace("//", f"//{u}:{PASSWORD}@") + "\n" for u in users))

    def token(self, user):
        return self.call("POST", f"/users/{user}/tokens", user, name="t", scopes=["write:repository"]).json()["sha1"]

    def wait_for_first_push(self):
        """Gitea answers 404 for pull requests until its queue has handled that."""
        eventually(lambda: not self.repo("GET", "")["empty"], 60)

    def close(self, url):
        self.repo("PATCH", f"/pulls/{number(url)}", state="closed")

    def open_from_fork(self, branch):
        assert self.call("POST", "/repos/owner/memory/forks", "bob", name="memory").status == 202
        made = self.call("POST", "/repos/owner/memory/pulls", "bob", head=f"bob:{branch}", base="main", title="Fork")
        assert made.status == 201, made.data

    def call(self, method, path, user="owner", **data):
        headers = urllib3.make_headers(basic_auth=f"{user}:{PASSWORD}")
        url = f"{self.root}/api/v1{path}"
        return urllib3.request(method, url, json=data or None, headers=headers, retries=False, timeout=60)

    def repo(self, method, path, **data):
        response = self.call(method, f"/repos/owner/memory{path}", **data)
        assert response.status < 300, response.data
        return response.json() if response.data else None

    def merge(self, url, style="merge", *, delete=False):
        path = f"/repos/owner/memory/pulls/{number(url)}/merge"  # refused until Gitea has tried the merge
        eventually(lambda: self.call("POST", path, Do=style, delete_branch_after_merge=delete).status == 200)

    def edit(self, branch, old, new):
        file = self.repo("GET", f"/contents/P.md?ref={branch}")
        content = base64.b64encode(base64.b64decode(file["content"]).replace(old, new)).decode()
        self.repo("PUT", "/contents/P.md", branch=branch, sha=file["sha"], content=content, message="Apply a comment")


def number(url):
    return url.rpartition("/")[2]


@contextmanager
def running_gitea(tmp_path):
    program = shutil.which("gitea") or pytest.skip("gitea is not on PATH; `make e2e` installs it")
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
            host = Gitea(f"http://127.0.0.1:{port}", folder / "repositories/owner/memory.git")
            assert host.call("POST", "/user/repos", name="memory", private=True).status == 201
            for user in ("ann", "bob"):
                host.repo("PUT", f"/collaborators/{user}", permission="write")
            yield host
        finally:
            server.terminate()
