"""A test that takes `site` or `vault` runs on both stores, and with `on_both_roots` under both providers too."""

import secrets

import pytest

from tests.servers import running_postgres
from tests.vault.core.sites import FileRoot, InPostgres, InSqlite, Site, TransitRoot, opened


@pytest.fixture(scope="session")
def own_postgres(tmp_path_factory):
    """Not the shared one: these tests search all its files, and others' transactions would hold a purge up."""
    with running_postgres(18, tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def new_place(request, tmp_path_factory):
    def new_place(kind):
        if kind == "sqlite":
            return InSqlite(tmp_path_factory.mktemp("store"))
        server, name = request.getfixturevalue("own_postgres"), f"vault_{secrets.token_hex(4)}"
        with server.connect("postgres") as admin:
            admin.execute(f"CREATE SCHEMA {name}")  # far quicker than a database
        return InPostgres(f"{server.url('postgres')}?sslmode=disable&options=-csearch_path%3D{name}")

    yield new_place
    while opened:
        opened.pop().close()


@pytest.fixture(params=["sqlite", "postgres"])
def store_kind(request):
    return request.param


@pytest.fixture
def root_kind():
    return "file"


@pytest.fixture
def root(root_kind, request, tmp_path):
    if root_kind == "file":
        return FileRoot(tmp_path / "keys" / "root.key")
    server = request.getfixturevalue("transit_server")
    return TransitRoot(server.url, server.token, server.new_key())


@pytest.fixture
def new_site(new_place, store_kind, root):
    """Each call gives an empty store under the same root key."""
    return lambda kind=store_kind: Site(new_place(kind), root)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def vault(site):
    return site.open()
