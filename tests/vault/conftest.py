"""The key providers that the vault's tests run against."""

import pytest

from tests.vault.transit_server import running_transit
from vault.providers.file import KeyFile


@pytest.fixture(scope="session")
def transit_server(tmp_path_factory):
    """Shared by all tests: one that seals it must unseal it."""
    with running_transit(tmp_path_factory.mktemp("transit")) as server:
        yield server


@pytest.fixture(params=["file", "transit"])
def new_root_key(request, tmp_path_factory):
    """Each call makes a root key, and gives a function that opens it as one more process would."""

    def file():
        path = tmp_path_factory.mktemp("root") / "keys" / "root.key"
        return lambda: KeyFile(path)

    def transit():
        server = request.getfixturevalue("transit_server")
        key = server.new_key()
        return lambda: server.provider(key)

    return {"file": file, "transit": transit}[request.param]


@pytest.fixture
def open_root_key(new_root_key):
    """Gives further providers for the root key of `provider`."""
    return new_root_key()


@pytest.fixture
def provider(open_root_key):
    provider = open_root_key()
    provider.prepare()
    return provider
