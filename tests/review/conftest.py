import pytest

from tests.helpers import TOPIC, git
from tests.review.team import Reviewer
from vaultmem import Vault
from vaultmem.settings import config

PAGE = f"{TOPIC}The timeout is 10 s.\n\n## Notes\n\n- an old note\n"


@pytest.fixture
def team(laptops, bare, tmp_path, keep_open):
    """Two authors in review mode, and a reviewer who has only git."""
    ann, bob = laptops({"P.md": PAGE})
    ann.review("on")
    ann.sync()
    bob.sync()
    authors = []
    for name, vault in (("ann", ann), ("bob", bob)):
        config.set_user_key("machine", name)
        authors.append(keep_open(Vault(vault.path, agent="test-agent")))
    git(tmp_path, "clone", "-q", bare, "reviewer")
    return *authors, Reviewer(tmp_path / "reviewer")
