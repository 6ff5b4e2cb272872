"""One running server that all of these tests share, on a project with a source of each kind."""

import pytest

from tests.protection.estate import ORDERS, PEOPLE, POLICY, SOURCES, USERS, VIEWS, Estate, residue


@pytest.fixture(scope="session")
def estate(tmp_path_factory, postgres18):
    estate = Estate(tmp_path_factory.mktemp("protection"), postgres18)
    for source in SOURCES:
        estate.load(source, "cold.people", PEOPLE)
        estate.load(source, "cold.orders", ORDERS)
        if source != "files":
            estate.directly(source, VIEWS)
    with estate.serving(*USERS):
        yield estate
    assert not residue(estate.folder.rglob("*"), ["@example.com", "Quandt", "Surname", "030 555", "pin-one"])


@pytest.fixture(params=SOURCES)
def source(request):
    return request.param


@pytest.fixture
def fay(estate, source):
    """She has the mask `clear` on `pii`, and does not see Brazil."""
    with estate.connect("fay", source) as connection:
        yield connection


@pytest.fixture
def edit_policy(estate):
    yield estate.write_policy
    estate.write_policy(POLICY)
