"""The order of the tests, and the shared servers: Trino and each PostgreSQL version, started when first needed."""

import gc

import pytest

from tests.forking import ForkedCommand
from tests.projects import Project
from tests.servers import MAJORS, running_postgres
from tests.trino_server import lease, shared_trino

# These start first, so that no worker is left alone with one at the end.
LONGEST = ("tests/erasure/requests/test_kills.py", "tests/cli/test_demo.py", "tests/writes/test_twin.py")
LAST = "tests/engines/trino/test_cluster.py"  # its worker stays, and slows whatever runs on Trino after it


def pytest_configure(config):
    Project.launch = ForkedCommand
    config.add_cleanup(lease().close)  # so that Trino outlasts the worker that started it


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (item.nodeid.startswith(LAST), not item.nodeid.startswith(LONGEST)))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through all the modules and tests again


@pytest.fixture(scope="session")
def postgres18(tmp_path_factory):
    with running_postgres(18, tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres15(tmp_path_factory):
    with running_postgres(15, tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def trino():
    with shared_trino() as server:
        yield server


@pytest.fixture(scope="session", params=MAJORS, ids="postgres{}".format)
def postgres(request):
    return request.getfixturevalue(f"postgres{request.param}")
