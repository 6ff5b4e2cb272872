"""An Iceberg source that names its engine, on a cluster with a separate worker."""

import asyncio
import hashlib
import hmac

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table.update import RemoveSchemasUpdate

from govern.config import load_config
from govern.errors import GovernError
from govern.runtime import open_runtime
from govern.shell import query
from govern.sources import read_catalog
from tests.engines.trino.conftest import POLICY
from tests.projects import Project
from tests.trino_server import unique

PEOPLE = pa.table({"id": [1, 2], "email": ["ada@example.de", "bo@example.fr"], "country": ["DE", "FR"], "born": "ab"})


@pytest.fixture(scope="module")
def lake(trino):
    name = trino.new_lake()
    with SqlCatalog(**trino.lake(name)) as catalog:
        catalog.create_namespace("main")
        catalog.create_table("main.customer", PEOPLE.schema).append(PEOPLE)
        yield catalog


def project_of(trino, lake, folder, catalog):
    sources = {"lake": {"type": "iceberg", "catalog": trino.lake(lake.name), "engine": "cluster"}}
    return Project(folder, sources | {"cluster": trino.source(catalog, schemas=["none"])}, POLICY)


def asked(project, *steps):
    """A step is a user and their SQL, or something to do in between."""

    async def main():
        async with open_runtime(load_config(project.folder), ["lake"]) as runtime:
            return [
                step() if callable(step) else (await query(runtime, "lake", step[0], None, step[1])).values
                for step in steps
            ]

    return asyncio.run(main())


def test_tags_follow_a_swap_of_names_that_the_table_then_forgets(trino, lake, tmp_path):
    def swap():
        for old, new in (("email", "spare"), ("note", "email"), ("spare", "note")):
            table.update_schema().rename_column(old, new).rename_column(f"more.{old}", new).commit()
        table.append(table.schema().as_arrow().empty_table())  # for a snapshot that needs no earlier schema
        earlier = list(table.schemas().keys() - {table.schema().schema_id})
        lake.commit_table(table, (), (RemoveSchemasUpdate(schema_ids=earlier),))

    cells = {"email": "ada@example.de", "note": "plain"}
    rows = pa.Table.from_pylist([cells | {"more": cells}])
    table = lake.create_table("main.card", rows.schema)
    table.append(rows)
    look = "ana", "SELECT note, c.more.note FROM card c"
    before, _, after = asked(project_of(trino, lake, tmp_path, lake.name), look, swap, look)
    assert (before, after) == ([["plain"] * 2], [["a***@example.de"] * 2])


def test_another_catalog_is_not_taken_for_the_lake(trino, lake, tmp_path):
    config = load_config(project_of(trino, lake, tmp_path, "memory").folder)
    with pytest.raises(GovernError, match="memory is not the source's Iceberg catalog"):
        asyncio.run(read_catalog(config, "lake"))


def test_a_worker_masks_and_writes(trino, lake, tmp_path):
    trino.add_worker()
    project, copy = project_of(trino, lake, tmp_path, lake.name), unique("copy")
    made = f"CREATE TABLE gold.{copy} AS SELECT email, count(*) AS n FROM customer GROUP BY 1"
    *_, rows = asked(project, *(("hal", sql) for sql in ("CREATE SCHEMA gold", made, f"SELECT email FROM gold.{copy}")))
    digests = [hmac.new(project.key("hash"), each.encode(), hashlib.sha256) for each in PEOPLE["email"].to_pylist()]
    assert sorted(rows) == sorted([digest.hexdigest()] for digest in digests)
    assert lake.load_table(f"gold.{copy}").scan().count() == 2
    nodes = f"""SELECT DISTINCT node_id FROM system.runtime.tasks JOIN system.runtime.queries USING (query_id)
        WHERE source = 'govern' AND query LIKE 'INSERT%{lake.name}%'"""
    assert ("worker",) in trino.sql(nodes)
