"""One running server for all the tests that change neither its policy nor its data."""

import pytest

from tests.server.shop import SOURCES, USERS, Shop


@pytest.fixture(scope="package")
def shared_shop(postgres18, tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop"), postgres18).serving(*USERS) as shop:
        yield shop


@pytest.fixture
def shop(shared_shop):
    logged = len(shared_shop.log.read_text())
    yield shared_shop
    assert shared_shop.log.read_text()[logged:] == ""


@pytest.fixture(params=SOURCES)
def source(request):
    return request.param


@pytest.fixture
def ana(shop, source):
    with shop.connect("ana", source) as connection:
        yield connection


@pytest.fixture
def fay(shop, source):
    with shop.connect("fay", source) as connection:
        yield connection


@pytest.fixture
def client(shop, source):
    with shop.client("ana", source) as client:
        yield client
