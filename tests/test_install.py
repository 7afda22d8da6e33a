"""The product as a user gets it. These download packages, so they are run by `make e2e`."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TOKEN, TOPIC, Server, files, git, git_commit, run

pytestmark = pytest.mark.e2e
INSTALLING = dict(os.environ)  # before the scratch HOME hides pip's settings


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "a checkout"
    for path in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, copy / path)
    git(copy, "init", "-q")
    git_commit(copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_it_works_outside_the_checkout(checkout, tmp_path, source):
    wanted = f"git+{checkout.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, checkout], check=True, env=INSTALLING)
        [wanted] = tmp_path.glob("vaultmem_git-*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "-q", wanted], check=True, env=INSTALLING)
    shutil.rmtree(checkout)
    program = tmp_path / "venv/bin/vaultmem"
    assert run("init", "vault", program=program, cwd=tmp_path).returncode == 0
    made = files(tmp_path / "vault")
    assert made.pop(".vaultmem/built-ins.json")
    assert made == files(ROOT / "template-vault")
    assert list((tmp_path / "venv").rglob("vaultmem/web/static/views/graph.js"))
    assert list((tmp_path / "venv").rglob("vaultmem/py.typed"))
    with Server(tmp_path / "vault", program=program) as server:
        server.call("write", page="Queue", content=f"{TOPIC}Five tries.", summary="Add")
        assert "Five tries." in server.call("recall", query="tries")


@pytest.mark.parametrize("python", os.environ.get("PYTHONS", sys.executable).split(os.pathsep))
def test_make_run_and_the_main_job_on_each_python(checkout, tmp_path, home, bare, python):
    environment = INSTALLING | {"VAULTMEM_HOME": str(home / "vaultmem")}
    first, second, program = tmp_path / "my vault", tmp_path / "second", checkout / ".venv/bin/vaultmem"
    for _ in range(2):
        command = ["make", "run", f"VAULT={first}", f"PYTHON={python}"]
        output = subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True).stdout
        assert b"[topics/Connecting agents.md" in output
        assert b"install claude" in output
    assert git(first, "rev-list", "--count", "HEAD") == "2"

    def vaultmem(vault, *arguments):
        done = run("--vault", vault, *arguments, program=program)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    vaultmem(first, "remote", bare)
    vaultmem(first, "sync")
    vaultmem(second, "clone", bare)
    with Server(first, program=program) as server:
        server.call("remember", entity="Queue", fact="retries five times")
        assert "credential" in server.attempt("remember", entity="Queue", fact=f"the token is {TOKEN}")[0]
    vaultmem(second, "remember", "Queue", "drops a job after an hour")
    for vault in (first, second, first):
        vaultmem(vault, "sync")
    assert files(first) == files(second)
    assert "retries five times" in vaultmem(second, "recall", "how often does the queue retry?")
    assert "after an hour" in vaultmem(first, "hook", "--prompt", "does the queue drop a job after an hour?")
