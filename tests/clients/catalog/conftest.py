import pytest

from tests.clients.catalog.bank import SOURCES, Bank


@pytest.fixture(scope="session")
def bank(postgres15, postgres18, tmp_path_factory):
    with Bank(tmp_path_factory.mktemp("bank"), {"pg15": postgres15, "pg18": postgres18}).serving("ana", "out") as bank:
        yield bank


@pytest.fixture(params=SOURCES)
def source(request):
    return request.param


@pytest.fixture
def ana(bank, source):
    with bank.connect("ana", source) as connection:
        yield connection
