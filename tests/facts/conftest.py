import pytest

from tests.helpers import ProcessApi


@pytest.fixture
def memory(vault):
    return ProcessApi(vault)


@pytest.fixture
def pair(laptops):
    return [ProcessApi(vault) for vault in laptops()]


@pytest.fixture
def work_in(monkeypatch):
    return lambda project: monkeypatch.setenv("VAULTMEM_PROJECT", project)
