import shutil

import pytest

from tests.helpers import TOPIC, git, own_home, save
from tests.review import stand_ins
from tests.review.gitea import running_gitea
from tests.review.team import Reviewer
from vaultmem import Vault
from vaultmem.settings import config

PAGE = f"{TOPIC}The timeout is 10 s.\n\n## Notes\n\n- an old note\n"


@pytest.fixture(scope="session")
def team_template(tmp_path_factory, vault_template):
    """Made once, since a copy is many times quicker."""
    folder = tmp_path_factory.mktemp("team")
    bare = folder / "remote.git"
    with own_home(tmp_path_factory):
        git(folder, "init", "-q", "--bare", "--template=", bare)
        with Vault(shutil.copytree(vault_template, folder / "ann"), agent="test-agent") as ann:
            save(ann, "P.md", PAGE)
            ann.remote(bare)
            ann.sync()
            with Vault.clone(bare, folder / "bob") as bob:
                ann.review("on")
                ann.sync()
                bob.sync()
        git(folder, "clone", "-q", "--template=", bare, "reviewer")
    return folder


@pytest.fixture
def team(team_template, bare, tmp_path, keep_open):
    """Two authors in review mode, and a reviewer who has only git."""
    shutil.copytree(team_template, tmp_path, dirs_exist_ok=True)
    for name in ("ann", "bob", "reviewer"):
        git(tmp_path / name, "remote", "set-url", "origin", bare)
    config.offer_default_vault(tmp_path / "ann")
    authors = []
    for name in ("ann", "bob"):
        config.set_user_key("machine", name)
        authors.append(keep_open(Vault(tmp_path / name, agent="test-agent")))
    return *authors, Reviewer(tmp_path / "reviewer")


@pytest.fixture
def gitea(tmp_path):
    with running_gitea(tmp_path) as host:
        yield host


def _standing_in(host, vault, patch):
    with host.running():
        host.serve(vault)
        patch.setenv(host.variable, stand_ins.SECRET)
        yield host


@pytest.fixture
def github(team, bare, monkeypatch):
    yield from _standing_in(stand_ins.GitHub(bare), team[0], monkeypatch)


@pytest.fixture
def gitlab(team, bare, monkeypatch):
    yield from _standing_in(stand_ins.GitLab(bare), team[0], monkeypatch)
