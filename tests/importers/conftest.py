import pytest

from tests.hooks.scene import InProcessClient


@pytest.fixture
def client(vault, shop):
    return InProcessClient(vault, shop)
