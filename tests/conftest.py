import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import git, isolate, own_home, save
from vaultmem import Vault
from vaultmem.settings import config

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a quarter of the time goes on waiting for the disk and for servers."""
    return (yield) + 1


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the modules and tests
    gc.set_threshold(50_000)  # as the command line does


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees this machine's own settings, credentials or proxies."""
    isolate(monkeypatch, home := tmp_path_factory.mktemp("home"))
    return home


@pytest.fixture
def keep_open():
    vaults = []
    yield lambda vault: vaults.append(vault) or vault
    for vault in vaults:
        vault.close()


@pytest.fixture(scope="session")
def vault_template(tmp_path_factory):
    """Made once, since a copy is several times quicker."""
    with own_home(tmp_path_factory) as home:
        save(home, "vault/Home.md", "# Home\n\nThis vault is shared memory.\n")
        Vault.init(home / "vault").close()
    return home / "vault"


@pytest.fixture
def vault(vault_template, tmp_path, keep_open):
    """With one page and no built-ins, which keeps the tests quick and their counts plain."""
    root = shutil.copytree(vault_template, tmp_path / "vault")
    config.offer_default_vault(root)
    return keep_open(Vault(root, agent="test-agent"))


@pytest.fixture
def fresh(tmp_path, keep_open):
    """As a new user gets it."""
    return keep_open(Vault.init(tmp_path / "fresh", agent="test-agent"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A project's repository, as the working folder."""
    git(tmp_path, "init", "-q", "-b", "main", "shop")
    git(tmp_path / "shop", "remote", "add", "origin", "git@example.com:acme/shop.git")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def bare(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def laptops(tmp_path, vault, bare, keep_open):
    """Call it with the files that both machines should start from."""

    def start(files=(), count=2):
        for path, data in dict(files).items():
            (vault.path / path).parent.mkdir(parents=True, exist_ok=True)
            (vault.path / path).write_bytes(data.encode() if isinstance(data, str) else data)
        vault.remote(bare)
        vault.sync()
        return [vault, *(keep_open(Vault.clone(bare, tmp_path / f"laptop{n}")) for n in range(1, count))]

    return start
