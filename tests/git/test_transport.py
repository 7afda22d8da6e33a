"""One contract for both sides of the seam, against a folder, git http-backend and OpenSSH."""

import socket

import pytest

from tests.helpers import git, save, settle, store_of, text
from tests.servers import PASSWORD, http_remote, self_signed, ssh_remote, unused_port
from vaultmem import SyncError, Vault
from vaultmem.git import transport
from vaultmem.git.transport import LostRaceError
from vaultmem.settings import config


@pytest.fixture(params=["git", "dulwich"], autouse=True)
def client(request, monkeypatch):
    monkeypatch.setattr(transport, "has_git", lambda: request.param == "git")
    return request.param


@pytest.fixture(params=["folder", "http", "ssh"])
def url(request, bare, home):
    if request.param == "folder":
        yield str(bare)
    elif request.param == "http":
        with http_remote(bare) as url:
            git(home, "config", "--global", "credential.helper", "store")
            save(home, ".git-credentials", url.replace("//", f"//ada:{PASSWORD}@").rpartition("/")[0] + "\n")
            yield url
    else:
        with ssh_remote(bare, home) as (url, command):
            git(home, "config", "--global", "core.sshCommand", command)
            yield url


def test_contract(vault, url, bare, tmp_path, keep_open):
    vault.remote(url)
    vault.write("P", "- one\n", "Add")
    assert vault.sync().pushed == 2
    other = keep_open(Vault.clone(url, tmp_path / "other"))
    other.edit("P", "x", append="- b")
    mine = vault.edit("P", "x", append="- a").commit
    other.sync()
    theirs = git(bare, "rev-parse", "main")

    line = transport.connect(store_of(vault).repository, "origin", 30)
    for _ in ("before", "after a fetch"):
        with pytest.raises(LostRaceError):
            line.push(mine, "main")
        line.fetch()
    assert git(bare, "rev-parse", "main") == git(vault, "rev-parse", "origin/main") == theirs

    hook = save(bare, "hooks/pre-receive", "#!/bin/sh\necho 'not today' >&2\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(SyncError, match="rejected the push"):
        vault.sync()
    assert (git(bare, "rev-parse", "main"), vault.status().ahead) == (theirs, 2)

    hook.unlink()
    line.replace("vaultmem/x", None, mine)
    with pytest.raises(LostRaceError):
        line.replace("vaultmem/x", theirs, None)
    line.replace("vaultmem/x", mine, theirs)
    assert git(bare, "rev-parse", "vaultmem/x") == git(vault, "rev-parse", "origin/vaultmem/x") == theirs
    git(bare, "update-ref", "refs/pull/1/head", mine)
    assert line.list_refs(("refs/pull/", "refs/merge-requests/")) == {"refs/pull/1/head": mine}
    line.replace("vaultmem/x", theirs, None)
    assert git(bare, "branch", "--list", "vaultmem/*") == git(vault, "branch", "-r", "--list", "*/vaultmem/*") == ""
    settle(vault, other)
    assert text(other, "P.md") == "- one\n- a\n- b\n"


@pytest.mark.parametrize("login", ["", "ada:wr0ng-one@"])
def test_a_refused_password_is_explained_and_never_shown(vault, bare, login):
    with http_remote(bare) as url:
        vault.remote(url.replace("//", f"//{login}"))
        with pytest.raises(SyncError, match="refused the credentials") as refusal:
            vault.sync()
        assert "wr0ng" not in str(refusal.value) + repr(vault.status())
        vault.remote(url.replace("//", f"//ada:{PASSWORD}@"))
        assert PASSWORD not in repr(vault.sync()) + repr(vault.status()) + git(vault, "log")


def test_a_credential_helper_is_asked(vault, bare, home):
    git(home, "config", "--global", "credential.helper", f"!f() {{ echo username=ada; echo password={PASSWORD}; }}; f")
    with http_remote(bare) as url:
        vault.remote(url)
        assert vault.sync().pushed == 1


@pytest.mark.parametrize(("change", "message"), [(("/key", "/stranger"), "SSH key"), (("/known", "/none"), "host key")])
def test_a_refused_key_is_explained(vault, bare, home, change, message):
    with ssh_remote(bare, home) as (url, command):
        git(home, "config", "--global", "core.sshCommand", command.replace(*change))
        vault.remote(url)
        with pytest.raises(SyncError, match=message):
            vault.sync()


def test_https_needs_a_trusted_certificate(vault, bare, home):
    with http_remote(bare, self_signed(home)) as url:
        vault.remote(url.replace("//", f"//ada:{PASSWORD}@"))
        with pytest.raises(SyncError, match="certificate is not trusted") as refusal:
            vault.sync()
        assert PASSWORD not in str(refusal.value)
        git(home, "config", "--global", "http.sslCAInfo", home / "tls.crt")
        assert vault.sync().pushed == 1


def test_offline(vault):
    vault.remote(f"http://127.0.0.1:{unused_port()}/x.git")
    with pytest.raises(SyncError, match="cannot be reached"):
        vault.sync()


def test_a_remote_that_never_answers(vault, keep_open):
    config.set_user_key("sync.timeout", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        vault.remote(f"http://127.0.0.1:{silent.getsockname()[1]}/x.git")
        with pytest.raises(SyncError, match="did not answer"):
            keep_open(Vault(vault.path)).sync()


def test_a_checked_out_branch_is_not_pushed_to(vault, tmp_path, keep_open):
    other = keep_open(Vault.clone(vault.path, tmp_path / "other"))
    other.write("P", "x", "Add")
    with pytest.raises(SyncError, match="checked out"):
        other.sync()
    assert git(vault, "status", "--porcelain") == ""


def test_words_in_the_address_are_not_taken_for_the_cause(vault, tmp_path):
    vault.remote(tmp_path / "certificates.git")
    with pytest.raises(SyncError, match="no git repository at that address"):
        vault.sync()
