import pytest

from tests.helpers import ProcessApi
from tests.hooks.scene import InProcessClient


@pytest.fixture
def client(vault, shop):
    return InProcessClient(vault, shop)


@pytest.fixture
def memory(vault, shop):
    return ProcessApi(vault)
