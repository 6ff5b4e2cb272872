"""The catalog of a file."""

import pytest

from proxy.catalog import Kind, TableName
from tests.engines.duckdb.client import create, on_file, texts

SCHEMA = """
CREATE SCHEMA crm;
CREATE TYPE crm.Mood AS ENUM ('ok', 'it''s bad');
CREATE TYPE pair AS STRUCT(mood crm.mood, "b c" INTEGER[]);
CREATE TABLE t (
    b BIGINT, a VARCHAR(5) COLLATE nocase, mood crm.mood, pair pair, u UBIGINT, d DECIMAL(9, 2), ds DECIMAL(9, 2)[],
    j JSON, z TIMESTAMPTZ, twice BIGINT AS (2 * b), PRIMARY KEY (a, b)
);
CREATE VIEW crm."é AS (x" ("a) AS ", "as") AS SELECT b AS x, ';' FROM main.t;
CREATE TABLE growing (a INT);
CREATE VIEW star AS SELECT * FROM growing;
ALTER TABLE growing ADD COLUMN b DATE;
CREATE TABLE gone (a INT);
CREATE VIEW broken AS SELECT a FROM gone;
DROP TABLE gone;
CREATE SCHEMA crm.main;
CREATE TABLE crm.main.t (nested INT);
CREATE MACRO Peek(n) AS n;
CREATE MACRO crm.peek() AS TABLE SELECT 1;
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return create(tmp_path_factory.mktemp("catalog") / "db.duckdb", SCHEMA)


@pytest.fixture(scope="module")
def catalog(path):
    return on_file(path, lambda engine, _: engine.catalog())


def test_a_table(catalog):
    table = catalog.tables[TableName("main", "t")]
    assert (table.primary_key, table.definition) == (("a", "b"), None)
    assert {column.name: column.collation for column in table.columns if column.collation} == {"a": '"nocase"'}
    assert {column.name: column.kind for column in table.columns if column.kind != Kind.OTHER} == {
        "b": Kind.INTEGER,
        "a": Kind.TEXT,
        "u": Kind.DECIMAL,
        "d": Kind.DECIMAL,
        "z": Kind.TIMESTAMPTZ,
        "twice": Kind.INTEGER,
    }


def test_types_can_be_cast_to_without_the_file(path, catalog):
    types = [column.type for column in catalog.tables[TableName("main", "t")].columns]
    sql = "SELECT " + ", ".join(f"typeof(CAST(NULL AS {each}))" for each in types)
    assert on_file(path, lambda _, connection: texts(connection, sql)) == [tuple(types)]


@pytest.mark.parametrize(
    ("name", "definition", "columns"),
    [
        (TableName("crm", "é AS (x"), "SELECT b AS x, ';' FROM main.t", ["a) AS ", "as"]),
        (TableName("main", "star"), "SELECT * FROM growing", ["a", "b"]),
        (TableName("main", "broken"), "SELECT a FROM gone", ["a"]),
    ],
)
def test_a_view(catalog, name, definition, columns):
    view = catalog.tables[name]
    assert (view.definition, [column.name for column in view.columns]) == (definition, columns)


def test_other_names(catalog):
    assert catalog.functions == {"peek": ("crm", "main")}
    assert catalog.types == {"mood": ("crm",), "pair": ("main",)}
    assert catalog.aggregates & {"sum", "geomean", "upper", "list_sum", "peek"} == {"sum", "geomean"}
    assert {name.schema for name in catalog.system_tables} == {"information_schema", "pg_catalog"}
    assert "relname" in [column.name for column in catalog.system_tables[TableName("pg_catalog", "pg_class")].columns]
