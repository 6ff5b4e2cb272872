"""What the sessions rely on, whichever engine is behind `proxy.engines.Engine`."""

import asyncio
import struct
from pathlib import Path
from typing import NamedTuple

import pytest

from proxy.catalog import Kind, TableName
from proxy.engines import Query, Write
from proxy.engines.duckdb import DatabaseFile, DuckDBEngine
from proxy.engines.postgres.address import parse_url
from proxy.engines.postgres.engine import PostgresEngine
from proxy.engines.trino.engine import TrinoEngine
from tests.engines.duckdb.client import KEY, Collector, answer, create, failure, texts
from tests.engines.trino.cluster import ENDLESS, address, own_schema

PEOPLE = "CREATE TABLE {} AS SELECT id, CAST(name AS varchar) AS name FROM (VALUES (1, 'Ada'), (2, NULL)) t (id, name)"


class Rig(NamedTuple):
    open: object
    name: TableName
    table: str  # as the rewriter would write it
    endless: str


@pytest.fixture(scope="module")
def on_duckdb(tmp_path_factory):
    path = create(tmp_path_factory.mktemp("contract") / "shop.duckdb", PEOPLE.format("person"))
    endless = "SELECT sum(hash(range)) FROM range(1000000000000)"
    return Rig(lambda: DuckDBEngine(DatabaseFile(path), KEY), TableName("main", "person"), "shop.main.person", endless)


@pytest.fixture(scope="module")
def on_postgres(postgres18):
    with postgres18.create("engine_contract") as owner:
        owner.execute(PEOPLE.format("person"))
    where = parse_url(postgres18.url("engine_contract"), Path())
    return Rig(lambda: PostgresEngine(where, KEY), TableName("public", "person"), "person", "SELECT pg_sleep(600)")


@pytest.fixture(scope="module")
def on_trino(trino):
    schema = own_schema(trino, "memory")
    trino.sql(PEOPLE.format(table := f'"memory"."{schema}"."person"'))
    return Rig(lambda: TrinoEngine(address(trino, "memory", schema), KEY), TableName(schema, "person"), table, ENDLESS)


@pytest.fixture(params=["duckdb", "postgres", "trino"])
def rig(request):
    return request.getfixturevalue(f"on_{request.param}")


def play(rig, scenario):
    async def main():
        engine = rig.open()
        try:
            await engine.catalog()
            await scenario(engine, connection := await engine.connect())
            await connection.close()
        finally:
            await engine.close()

    asyncio.run(main())


def test_the_catalog_is_one_object_until_it_changes(rig):
    async def scenario(engine, _):
        catalog = await engine.catalog()
        columns = catalog.tables[rig.name].columns
        assert [(column.name, column.kind) for column in columns] == [("id", Kind.INTEGER), ("name", Kind.TEXT)]
        assert await engine.catalog(frozenset(["person", "nothing"])) is catalog

    play(rig, scenario)


def test_parameters_are_inferred_and_rows_are_as_described(rig):
    async def scenario(_, connection):
        sql = f"SELECT id, name AS id FROM {rig.table} WHERE id <= $1 ORDER BY 1 LIMIT $2"
        described = await connection.describe(sql, ())
        assert described.parameter_types == (23, 20)
        found = await answer(connection, sql, (), [struct.pack("!i", 2), b"5"], [1, 0], [1, 0])
        assert found.rows == [(struct.pack("!i", 1), b"Ada"), (struct.pack("!i", 2), None)]
        assert [field[:2] for field in found.fields] == [field[:2] for field in described.fields]

    play(rig, scenario)


def test_cursors_interleave_and_end_with_their_transaction(rig):
    async def scenario(_, connection):
        await connection.transact("BEGIN READ ONLY")
        cursors = [
            await connection.open(Query(f"SELECT id FROM {rig.table} ORDER BY {way}")) for way in ("1", "1 DESC")
        ]
        sink = Collector()
        assert [await cursor.fetch(count, sink) for count in (1, 0) for cursor in cursors] == [1, 1, 1, 1]
        assert sink.rows == [(b"1",), (b"2",), (b"2",), (b"1",)]
        unread = await connection.open(Query(f"SELECT id FROM {rig.table}"))
        await connection.transact("COMMIT")
        assert (await failure(unread.fetch(1, sink))).sqlstate == "34000"

    play(rig, scenario)


def test_a_cancel_and_a_timeout_end_only_their_statement(rig):
    async def scenario(_, connection):
        running = asyncio.create_task(answer(connection, rig.endless))
        while not (await asyncio.wait([running], timeout=0.1))[0]:
            await connection.cancel()
        assert (await failure(running)).sqlstate == "57014"
        await connection.configure("statement_timeout", "100")
        assert "statement timeout" in (await failure(answer(connection, rig.endless))).message
        await connection.configure("statement_timeout", None)
        assert await texts(connection, "SELECT 1") == [("1",)]

    play(rig, scenario)


def test_a_failure_has_a_sqlstate_and_a_place(rig):
    async def scenario(_, connection):
        error = await failure(answer(connection, sql := f"SELECT id,\n'é😀', nothing FROM {rig.table}"))
        assert (error.sqlstate, error.offset) == ("42703", sql.index("nothing"))

    play(rig, scenario)


def test_a_write_shows_to_others_only_once_it_is_committed(rig):
    async def scenario(engine, connection):
        other, count = await engine.connect(), f"SELECT count(*) FROM {rig.table}"
        for end, seen in (("ROLLBACK", "2"), ("COMMIT", "3")):
            await connection.transact("BEGIN READ WRITE")
            insert = Query(f"INSERT INTO {rig.table} VALUES (3, 'Cy')")
            assert await connection.write(insert, Write("INSERT", rig.name), Collector()) == 1
            assert (await texts(connection, count), await texts(other, count)) == ([("3",)], [("2",)])
            await connection.transact(end)
            assert await texts(other, count) == [(seen,)]
        await other.close()

    play(rig, scenario)
