"""The servers that all tests share: one of each PostgreSQL version, started when a test first asks for it."""

import pytest

from tests.servers import MAJORS, running_postgres


@pytest.fixture(scope="session")
def postgres18(tmp_path_factory):
    with running_postgres(18, tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres15(tmp_path_factory):
    with running_postgres(15, tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session", params=MAJORS, ids="postgres{}".format)
def postgres(request):
    return request.getfixturevalue(f"postgres{request.param}")
