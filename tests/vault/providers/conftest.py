"""A Transit key, and a relay to its server."""

import pytest

from tests.vault.providers.relay import running_relay


@pytest.fixture
def key(transit_server):
    return transit_server.new_key()


@pytest.fixture
def relay(transit_server):
    with running_relay(transit_server.url) as relay:
        yield relay
