"""Where the generated CI workflow installs vaultmem from."""

import json
from importlib import metadata
from types import SimpleNamespace

import pytest

from tests.helpers import TOKEN, git, save, text
from vaultmem import InvalidInputError, SyncError
from vaultmem.admin import ci_workflow

PATH = ".github/workflows/vaultmem.yml"
COMMIT, HASH = "3f2a9c1d" * 5, "ab12" * 16


@pytest.mark.parametrize(
    "source",
    [
        f"git+https://example.com/a/vaultmem.git@{COMMIT}",
        "git+https://example.com/a/vaultmem@v0.2.0rc1#subdirectory=memory",
        "git+ssh://git@example.com/a/vaultmem@refs/tags/stable",
        "vaultmem-git[semantic] @ git+https://example.com/a/vaultmem@0.2.0",
        "https://example.com/vaultmem_git-0.2.0-py3-none-any.whl",
        f"https://example.com/a/vaultmem/archive/{COMMIT}.zip",
        f"https://example.com/latest.tar.gz#sha256={HASH}",
        "acme-vaultmem==0.2.0",
    ],
)
def test_a_pinned_source_is_taken(source):
    assert ci_workflow.checked_source(source) == source


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("vaultmem", "another project"),
        ("vaultmem-git==0.1.0", "anyone could register"),
        (" VaultMem_.Git[semantic] >= 0.1", "anyone could register"),
        ("acme-vaultmem", "one exact version"),
        ("acme-vaultmem==0.*", "one exact version"),
        ("/home/ann/vaultmem", "one exact version"),
        (f"git+file:///home/ann/vaultmem@{COMMIT}", "one exact version"),
        ("git+https://example.com/${{ secrets.X }}@v1", "one exact version"),
        ("git+https://example.com/a/vaultmem", "can change"),
        ("git+ssh://git@example.com/a/vaultmem", "can change"),
        ("git+https://example.com/a/vaultmem@main", "can change"),
        ("git+https://example.com/a/vaultmem@fix-12", "can change"),
        ("https://example.com/a/vaultmem/archive/main.zip", "can change"),
        ("git+https://ann:hunter2@example.com/a/vaultmem@v1", "login"),
        (f"git+https://{TOKEN}@example.com/a/vaultmem@v1", "login"),
        ("https://example.com/a-1.0-py3-none-any.whl?sig=hunter2", "query"),
    ],
)
def test_any_other_source_is_refused(source, message):
    with pytest.raises(InvalidInputError, match=message) as refusal:
        ci_workflow.checked_source(source)
    assert "hunter2" not in str(refusal.value)


def installed_from(monkeypatch, origin):
    record = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: record)


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://${USER}:${TOKEN}@example.com/a.git", "vcs_info": {"vcs": "git", "commit_id": COMMIT}},
            f"git+https://example.com/a.git@{COMMIT}",
        ),
        (
            {"url": "https://example.com/a.zip", "archive_info": {"hashes": {"sha256": HASH}}, "subdirectory": "b"},
            f"https://example.com/a.zip#sha256={HASH}&subdirectory=b",
        ),
    ],
)
def test_the_default_is_where_this_install_came_from(monkeypatch, origin, source):
    installed_from(monkeypatch, origin)
    assert ci_workflow.source_of_this_install() == source


def test_nothing_is_written_without_a_source(vault, monkeypatch):
    for origin in (
        None,
        {"url": "file:///home/ann/vaultmem", "dir_info": {}},
        {"url": "file:///home/ann/vaultmem", "vcs_info": {"vcs": "git", "commit_id": COMMIT}},
    ):
        installed_from(monkeypatch, origin)
        with pytest.raises(InvalidInputError, match="review workflow git"):
            vault.review("workflow")
    assert not (vault.path / PATH).exists()


def test_a_workflow_that_installs_the_unpublished_name_is_found_and_replaced(vault):
    source = "git+https://example.com/vaultmem@v1"
    vault.review("workflow", source)
    save(vault, PATH, text(vault, PATH).replace(source, "vaultmem-git==0.1.0"))
    (problem,) = [problem for problem in vault.doctor().problems if problem.path == PATH]
    assert "vaultmem-git==0.1.0" in text(vault, PATH).splitlines()[problem.line - 1]
    vault.review("workflow", source)
    assert vault.doctor().problems == []


def test_a_push_that_lacks_the_workflow_scope_is_explained(vault, bare):
    refusal = f"refusing to allow an OAuth App to create or update workflow `{PATH}` without `workflow` scope"
    save(bare, "hooks/pre-receive", f"#!/bin/sh\necho '{refusal}' >&2\nexit 1\n").chmod(0o755)
    vault.remote(bare)
    with pytest.raises(SyncError, match="token lacks the `workflow` scope") as error:
        vault.sync()
    assert "protected" not in str(error.value)
    assert git(bare, "branch") == ""
