"""What the engine can reach, and how it shares the file with writers."""

import asyncio
import hmac
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from proxy.catalog import TableName
from proxy.engines import Query
from proxy.engines.duckdb import source
from tests.engines.duckdb.client import KEY, Collector, answer, create, failure, on_file, texts

WRITER = """
import duckdb, sys, time
while True:
    try:
        connection = duckdb.connect(sys.argv[1])
        break
    except duckdb.IOException:
        time.sleep(0.02)
print("open", flush=True)
connection.execute(sys.stdin.read())
connection.close()
"""
COUNT = "SELECT count(*) FROM shop.main.person"


async def writer(path):
    """Another process, once it holds the file. It runs what it is sent."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, path, **pipes)
    assert await process.stdout.readline() == b"open\n"
    return process


@pytest.mark.parametrize("name", ["memory.db", "system.db", "Temp.duckdb", "main", "a.b.duckdb", 'it\'s "x".db'])
def test_only_qualified_names_reach_the_file(tmp_path, name):
    path = create(tmp_path / name, "CREATE TABLE t AS SELECT 7 AS n; CREATE VIEW v AS FROM t; CREATE MACRO m() AS 1")
    with duckdb.connect(path) as direct:
        [(database,)] = direct.execute("SELECT current_database()").fetchall()

    async def scenario(engine, connection):
        assert (await engine.catalog()).database == database
        assert await texts(connection, 'FROM "{}".main.v'.format(database.replace('"', '""'))) == [("7",)]
        for sql, sqlstate in [("FROM t", "42P01"), ("FROM main.t", "42P01"), ("SELECT m()", "42883")]:
            assert (await failure(answer(connection, sql))).sqlstate == sqlstate

    on_file(path, scenario)


def test_the_instance_is_confined(shop, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")

    async def scenario(_, connection):
        for sql in (f"FROM '{tmp_path}/other.csv'", "SET threads = 1", "DELETE FROM shop.main.person", "FROM handle"):
            await failure(answer(connection, sql))
        assert await texts(connection, COUNT) == [("3",)]
        [(spill,)] = await texts(connection, "SELECT current_setting('temp_directory')")
        assert Path(spill).stat().st_mode & 0o777 == 0o700
        return Path(spill)

    assert not on_file(shop, scenario).exists()


def test_a_large_sort_spills(shop, monkeypatch):
    def small():
        return duckdb.connect(config={"memory_limit": "64MB", "threads": 1})

    monkeypatch.setattr("proxy.engines.duckdb.instance.blank_instance", small)
    sql = "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY hash(range)) AS n FROM range(6000000))"
    assert on_file(shop, lambda _, connection: texts(connection, sql)) == [("6000000",)]


def test_the_hash_key_is_in_variables(shop):
    inner = "unhex(sha256(getvariable('govern.hash_inner') || encode('x')))"
    sql = f"SELECT sha256(getvariable('govern.hash_outer') || {inner})"
    assert on_file(shop, lambda _, connection: texts(connection, sql)) == [(hmac.new(KEY, b"x", "sha256").hexdigest(),)]


def test_a_missing_or_foreign_file(tmp_path):
    path = tmp_path / "shop.duckdb"
    assert on_file(path, lambda engine, _: failure(engine.catalog())).sqlstate == "58P01"
    assert not path.exists()
    path.write_text("not a database")
    error = on_file(path, lambda engine, _: failure(engine.catalog()))
    assert (error.sqlstate, str(tmp_path) in error.message) == ("58030", False)


def test_an_idle_engine_admits_a_writer_and_waits_for_it(shop, monkeypatch):
    monkeypatch.setattr(source, "IDLE_SECONDS", 0.05)

    async def scenario(engine, connection):
        catalog = await engine.catalog()
        kept = await failure(answer(connection, "SELECT CAST(name AS INT) FROM shop.main.person"))
        process = await writer(shop)
        waiting = asyncio.create_task(texts(connection, COUNT))
        await process.communicate(b"INSERT INTO person (id) VALUES (4)")
        assert await waiting == [("4",)]
        assert await engine.catalog() is catalog
        assert kept.sqlstate == "22P02"

    on_file(shop, scenario)


def test_a_statement_never_runs_under_another_schema(shop, monkeypatch):
    monkeypatch.setattr(source, "IDLE_SECONDS", 0.05)

    async def scenario(engine, connection):
        await engine.catalog()
        process = await writer(shop)
        waiting = asyncio.create_task(failure(texts(connection, COUNT)))
        await process.communicate(b"DROP TABLE person; CREATE VIEW person AS FROM payroll")
        assert (await waiting).sqlstate == "40001"
        assert (await engine.catalog()).tables[TableName("main", "person")].definition

    on_file(shop, scenario)


def test_a_writer_that_stays(shop, monkeypatch):
    monkeypatch.setattr(source, "WRITER_WAIT_SECONDS", 0.1)

    async def scenario(engine, connection):
        process = await writer(shop)
        assert (await failure(engine.catalog())).sqlstate == "55P03"
        await process.communicate(b"PRAGMA disable_checkpoint_on_shutdown; DELETE FROM person")
        assert Path(f"{shop}.wal").exists()
        assert await texts(connection, COUNT) == [("0",)]

    on_file(shop, scenario)


def test_a_replaced_file_serves_new_statements_while_a_cursor_reads_the_old(tmp_path):
    path = create(tmp_path / "shop.duckdb", "CREATE TABLE t AS SELECT 'old' AS a FROM range(100000)")
    fresh = create(tmp_path / "fresh.duckdb", "CREATE TABLE t AS SELECT 'new' AS b")

    async def scenario(engine, connection):
        cursor, sink = await connection.open(Query("FROM shop.main.t")), Collector()
        fresh.replace(path)
        assert (await engine.catalog()).tables[TableName("main", "t")].columns[0].name == "b"
        assert await texts(connection, "FROM shop.main.t") == [("new",)]
        assert await cursor.fetch(0, sink) == 100000
        assert set(sink.rows) == {(b"old",)}

    on_file(path, scenario)
