import shutil

import pytest

from tests.helpers import git
from tests.hooks.scene import InProcessClient
from vaultmem import Vault


class AllVaultsClient(InProcessClient):
    """The hooks as `install` writes them: with no --vault."""

    def _hook(self, arguments, data):
        return super()._hook(arguments[2:], data)


@pytest.fixture
def add_vault(vault, vault_template, tmp_path, keep_open):
    """Adds a vault beside the default one, and returns it alone."""

    def add(name, *projects, read_only=False):
        root = shutil.copytree(vault_template, tmp_path / name)
        vault.vaults("add", name, root, projects, read_only)
        return keep_open(Vault(root))

    return add


@pytest.fixture
def team(add_vault, shop, bare):
    added = add_vault("team", "example.com/acme/*")
    added.remote(bare)
    added.sync()
    return added


@pytest.fixture
def memory(vault, shop, keep_open):
    """All the vaults, from the project."""
    return keep_open(Vault(agent="test-agent"))


@pytest.fixture
def client(vault, shop):
    return AllVaultsClient(vault, shop)


@pytest.fixture
def side_project(tmp_path):
    git(tmp_path, "init", "-q", "hobby")
    git(tmp_path / "hobby", "remote", "add", "origin", "git@example.com:me/hobby.git")
    return tmp_path / "hobby"
