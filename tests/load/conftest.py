from functools import partial

import pytest

from tests.load.destinations import POLICY, Destination
from tests.projects import Project


@pytest.fixture(scope="session")
def new_destination(tmp_path_factory, postgres18):
    postgres18.create("load_targets").close()
    url = postgres18.url("load_targets")
    sources = {
        "duckdb": {"type": "duckdb", "path": "db.duckdb"},
        "files": {"type": "files", "path": "files"},
        "postgres": {"type": "postgres", "url": url},
    }
    return partial(Destination, Project(tmp_path_factory.mktemp("load"), sources, POLICY), url=url)


@pytest.fixture(params=["duckdb", "files", "postgres"])
def target(request, new_destination):
    return new_destination(request.param)


@pytest.fixture(params=["duckdb", "postgres"])
def database(request, new_destination):
    return new_destination(request.param)


@pytest.fixture
def files(new_destination):
    return new_destination("files")
