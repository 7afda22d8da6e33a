import pytest

from tests.anchors.project import FILES
from tests.helpers import ProcessApi, git_commit, save
from tests.hooks.scene import InProcessClient


@pytest.fixture
def code(shop):
    """The shop's repository, with a little code."""
    for path, text in FILES.items():
        save(shop, path, text)
    git_commit(shop, "Start")
    return shop


@pytest.fixture
def memory(vault, code):
    return ProcessApi(vault)


@pytest.fixture
def client(vault, code):
    return InProcessClient(vault, code)
