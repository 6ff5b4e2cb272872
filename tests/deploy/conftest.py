import pytest

from tests.deploy.estate import running_estate


@pytest.fixture(scope="session")
def estate(tmp_path_factory):
    with running_estate(tmp_path_factory.mktemp("estate")) as estate:
        yield estate
