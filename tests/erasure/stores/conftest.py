"""Puts each kind of store behind one fixture. A store joins with a `Rig` in a file of its own, and a line here."""

from contextlib import closing
from importlib import import_module

import pytest

from tests.erasure.stores.postgres_scene import Scene
from tests.erasure.stores.rig import Bench

# (id, module in this folder, class)
RIGS = [
    ("duckdb", "duckdb_rig", "DuckDBRig"),
    ("postgres18", "postgres_rig", "Postgres18Rig"),
    ("postgres15", "postgres_rig", "Postgres15Rig"),
    ("iceberg", "lake_rigs", "IcebergRig"),
    ("delta", "lake_rigs", "DeltaRig"),
    ("trino", "lake_rigs", "TrinoRig"),
]


@pytest.fixture(scope="module", params=RIGS, ids=lambda line: line[0])
def bench(request, tmp_path_factory):
    name, module, rig = request.param
    folder = tmp_path_factory.mktemp(name)
    (folder / "data").mkdir()
    rig = getattr(import_module(f"tests.erasure.stores.{module}"), rig)(folder / "data", request)
    with closing(Bench(rig, folder)) as bench:
        yield bench


@pytest.fixture(scope="session")
def lasting_scene(postgres):
    with closing(Scene(postgres)) as scene:
        yield scene


@pytest.fixture
def scene(lasting_scene):
    """An empty PostgreSQL database of each version."""
    lasting_scene.clear()
    return lasting_scene
