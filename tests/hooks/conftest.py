import pytest

from tests.helpers import ProcessApi, git
from tests.hooks.scene import Client


@pytest.fixture
def shop(tmp_path, monkeypatch):
    git(tmp_path, "init", "-q", "-b", "main", "shop")
    git(tmp_path / "shop", "remote", "add", "origin", "git@example.com:acme/shop.git")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def client(vault, shop):
    return Client(vault, shop)


@pytest.fixture
def memory(vault, shop):
    return ProcessApi(vault)
