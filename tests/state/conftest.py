"""Each test that takes `config` or `state` runs on every kind of store."""

import pytest

from govern.state import open_state
from tests.state.projects import STORES, project_on


@pytest.fixture(params=(*STORES, "postgres15"))
def config(request, tmp_path):
    return project_on(request, tmp_path)


@pytest.fixture
def state(config):
    with open_state(config) as state:
        yield state
