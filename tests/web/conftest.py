import pytest

from tests.helpers import own_home, save
from tests.web.serving import Served
from vaultmem import Vault


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for a module, since starting it takes seconds. Each test uses pages of its own."""
    with own_home(tmp_path_factory) as home:
        save(home, "vaultmem/config/config.toml", '[serve]\nhosts = ["memory.example.com"]\n')
        Vault.init(home / "vault").close()
        server = Served(home / "vault")
    with server:
        yield server
