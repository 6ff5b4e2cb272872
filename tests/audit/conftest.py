"""Each test that takes `config` or `state` runs on both kinds of store; `sqlite` is a state on that one alone."""

import pytest

from govern.state import open_state
from tests.state.projects import STORES, new_project, project_on


@pytest.fixture(params=STORES)
def config(request, tmp_path):
    return project_on(request, tmp_path)


@pytest.fixture
def state(config):
    with open_state(config) as state:
        yield state


@pytest.fixture
def sqlite(tmp_path):
    with open_state(new_project(tmp_path)) as state:
        yield state
