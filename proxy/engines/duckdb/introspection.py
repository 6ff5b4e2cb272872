"""Reads the catalog of the attached store."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import duckdb
from duckdb import DuckDBPyConnection

from proxy.catalog import TEMPORARY, Catalog, Column, ForeignKey, Kind, Table, TableName
from proxy.engines import STAGED
from proxy.engines.duckdb.nesting import nesting_of
from proxy.engines.duckdb.quoting import identifier, string
from proxy.engines.duckdb.store import Store
from proxy.kept import PREFIX

_KINDS = {
    "VARCHAR": Kind.TEXT,
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "BIGINT"), Kind.INTEGER),
    **dict.fromkeys(("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"), Kind.DECIMAL),
    **dict.fromkeys(("DECIMAL", "HUGEINT", "UHUGEINT", "BIGNUM"), Kind.DECIMAL),
    **dict.fromkeys(("FLOAT", "DOUBLE"), Kind.FLOAT),
    "BOOLEAN": Kind.BOOLEAN,
    "DATE": Kind.DATE,
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), Kind.TIMESTAMP),
    **dict.fromkeys(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"), Kind.TIMESTAMPTZ),
    "UUID": Kind.UUID,
}
# A two-part name cannot reach a schema inside another, and would confuse it with a top-level one.
_IN_FILE = """database_name = $1
    AND schema_oid IN (SELECT oid FROM duckdb_schemas() WHERE database_name = $1 AND parent_schema IS NULL)"""
_ENUM = re.compile(r"ENUM\((?:'[^']*'|[^')])*\)")
_IN_SYSTEM = "database_name = $1 AND schema_name IN ('information_schema', 'pg_catalog')"


def read_catalog(handle: DuckDBPyConnection, store: Store, previous: Catalog | None) -> Catalog:
    """Gives `previous` itself if nothing differs, and takes from it what belongs to DuckDB rather than the file."""
    database = store.database
    tables = _tables(handle, store.database) if store.is_one_file else _scans(handle, store.database)
    macros, aggregates = _functions(handle, database)
    types = _types(handle, database)
    catalog = Catalog(
        database=database,
        tables={table.name: table for table in tables},
        search_path=("main",),
        system_tables=previous.system_tables if previous else _system_tables(handle, database),
        functions=macros,
        aggregates=aggregates,
        types=types,
        enums=_enums(handle, database, types),
        schemas=_schemas(handle, database),
        version=int(duckdb.__version__.partition(".")[0]),
        is_read_only=not store.is_one_file,
    )
    return previous if previous and vars(previous) == vars(catalog) else catalog


def read_again(handle: DuckDBPyConnection, before: Catalog) -> Catalog:
    """A new catalog, after a change of Govern's own. Those make no macro, which spares the slow look for them."""
    database = before.database
    return replace(
        before,
        tables={table.name: table for table in _tables(handle, database)},
        functions=before.functions and _functions(handle, database)[0],
        types=before.types and _types(handle, database),
        schemas=_schemas(handle, database),
    )


def read_temporary(handle: DuckDBPyConnection) -> dict[TableName, Table]:
    def moved(table: Table) -> Table:
        keys = tuple(replace(key, parent=TableName(TEMPORARY, key.parent.name)) for key in table.foreign_keys)
        return replace(table, name=TableName(TEMPORARY, table.name.name), foreign_keys=keys)

    tables = map(moved, _tables(handle, "temp"))
    return {each.name: each for each in tables if each.name.name != STAGED and not each.name.name.startswith(PREFIX)}


def table_ids(handle: DuckDBPyConnection, database: str) -> dict[TableName, int]:
    """They tell a table from its replacement, but only while the file stays attached."""
    query = """
        SELECT schema_name, table_name, table_oid FROM duckdb_tables() WHERE database_name = $1
        UNION ALL SELECT schema_name, view_name, view_oid FROM duckdb_views() WHERE database_name = $1"""
    return {TableName(schema, name): oid for schema, name, oid in handle.execute(query, [database]).fetchall()}


def _schemas(handle: DuckDBPyConnection, database: str) -> frozenset[str]:
    query = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = $1 AND parent_schema IS NULL"
    return frozenset(name for (name,) in handle.execute(query, [database]).fetchall())


def _types(handle: DuckDBPyConnection, database: str) -> dict[str, tuple[str, ...]]:
    query = f"SELECT type_name, schema_name FROM duckdb_types() WHERE {_IN_FILE} AND NOT internal"
    return _schemas_by_name(handle.execute(query, [database]).fetchall())


def _enums(
    handle: DuckDBPyConnection, database: str, types: dict[str, tuple[str, ...]]
) -> dict[TableName | int, tuple[frozenset[str], ...]]:
    """A column does not keep its type's name: it has the labels themselves."""

    def inside(own: TableName) -> tuple[frozenset[str], ...]:
        [(spelled,)] = handle.execute(f"SELECT typeof(NULL::{identifier(database, own.schema, own.name)})").fetchall()
        return tuple(frozenset([each]) for each in _ENUM.findall(spelled))

    named = (TableName(schema, name) for name, schemas in types.items() for schema in schemas)
    return {own: inside(own) for own in named}


def _foreign_keys(
    handle: DuckDBPyConnection, database: str, stored: dict[TableName, tuple[Column, ...]]
) -> dict[TableName, tuple[ForeignKey, ...]]:
    """A parent is in its child's schema, and DuckDB gives its names as the constraint spelled them."""
    tables = {(table.schema, table.name.lower()): table for table in stored}

    def respelled(table: TableName, names: list[str]) -> tuple[str, ...]:
        spellings = {column.name.lower(): column.name for column in stored.get(table, ())}
        return tuple(spellings.get(name.lower(), name) for name in names)

    query = f"""
        SELECT schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names
        FROM duckdb_constraints() WHERE {_IN_FILE} AND constraint_type = 'FOREIGN KEY' ORDER BY ALL"""
    keys: dict[TableName, tuple[ForeignKey, ...]] = defaultdict(tuple)
    for schema, name, columns, parent, parent_columns in handle.execute(query, [database]).fetchall():
        child, target = TableName(schema, name), tables.get((schema, parent.lower()), TableName(schema, parent))
        keys[child] += (ForeignKey(respelled(child, columns), target, respelled(target, parent_columns)),)
    return keys


def _tables(handle: DuckDBPyConnection, database: str) -> Iterable[Table]:
    def rows(columns: str, source: str, condition: str = "true") -> list[tuple[str, str, str]]:
        query = f"SELECT schema_name, {columns} FROM {source}() WHERE {_IN_FILE} AND {condition} ORDER BY 1, 2"
        return handle.execute(query, [database]).fetchall()

    stored = _stored_columns(handle, _IN_FILE, database)
    constraints = rows("table_name, constraint_column_names", "duckdb_constraints", "constraint_type = 'PRIMARY KEY'")
    keys = {TableName(schema, name): tuple(key) for schema, name, key in constraints}
    foreign_keys = _foreign_keys(handle, database, stored)
    for schema, name, sql in rows("table_name, sql", "duckdb_tables"):
        table = TableName(schema, name)
        columns = stored[table]
        if " COLLATE " in sql:
            columns = _with_collations(handle, identifier(database, schema, name), columns)
        yield Table(table, columns, primary_key=keys.get(table, ()), foreign_keys=foreign_keys[table])
    for schema, name, sql in rows("view_name, sql", "duckdb_views"):
        view = TableName(schema, name)
        columns = _bound_columns(handle, identifier(database, schema, name)) or stored.get(view, ())
        yield Table(view, columns, definition=_view_query(sql))


def _scans(handle: DuckDBPyConnection, database: str) -> Iterable[Table]:
    """Views that a store made over its files are base tables to the rewriter, which never sees their definitions."""
    return (Table(name, columns) for name, columns in _stored_columns(handle, _IN_FILE, database).items())


def _system_tables(handle: DuckDBPyConnection, database: str) -> dict[TableName, Table]:
    tables = {name: Table(name, columns) for name, columns in _stored_columns(handle, _IN_SYSTEM, "system").items()}
    # DuckDB's own pg_namespace covers the current database alone, which here is the empty one.
    schemas = f"SELECT oid, schema_name, 0, NULL FROM duckdb_schemas() WHERE database_name = {string(database)}"
    name = TableName("pg_catalog", "pg_namespace")
    return tables | {name: replace(tables[name], definition=schemas)}


def column_of(name: str, type_sql: str) -> Column:
    kind = _KINDS.get(re.sub(r"\(\d+, ?\d+\)$", "", type_sql), Kind.OTHER)
    nesting, parts = nesting_of(type_sql)
    return Column(name, type_sql, kind, nesting=nesting, parts=tuple(column_of(*part) for part in parts))


def _stored_columns(handle: DuckDBPyConnection, condition: str, database: str) -> dict[TableName, tuple[Column, ...]]:
    query = f"""
        SELECT schema_name, table_name,
            list((column_name, data_type, if(is_generated, generation_expression, NULL)) ORDER BY column_index)
        FROM duckdb_columns() WHERE {condition} AND column_name IS NOT NULL GROUP BY ALL ORDER BY 1, 2"""
    return {
        TableName(schema, name): tuple(
            _stored_column(column, type_sql, made, columns) for column, type_sql, made in columns
        )
        for schema, name, columns in handle.execute(query, [database]).fetchall()
    }


def _stored_column(name: str, type_sql: str, expression: str | None, row: list[tuple[str, ...]]) -> Column:
    """DuckDB does not list what a generated column reads, so any name that stands in its expression counts."""
    if expression is None:
        return column_of(name, type_sql)
    text = expression.replace('""', '"').casefold()
    read = (other for other, *_ in row if re.search(rf"(?<!\w){re.escape(other.casefold())}(?!\w)", text))
    return replace(column_of(name, type_sql), generated=True, made_from=tuple(each for each in read if each != name))


def _bound_columns(handle: DuckDBPyConnection, view: str) -> tuple[Column, ...]:
    """The stored columns date from the view's creation, while its `*` follows the tables. A broken view has none."""
    try:
        relation = handle.sql(f"FROM {view}")
    except duckdb.Error:
        return ()
    return tuple(map(column_of, relation.columns, map(str, relation.types)))


def _with_collations(handle: DuckDBPyConnection, table: str, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """No catalog function shows a collation, but the types in a plan do."""
    [(plan,)] = handle.execute("SELECT json_serialize_plan($1)", [f"FROM {table}"]).fetchall()
    details = [output["return_type"]["type_info"] or {} for output in json.loads(plan)["plans"][0]["expressions"]]
    return tuple(
        replace(column, collation=identifier(*detail["collation"].split("."))) if detail.get("collation") else column
        for column, detail in zip(columns, details, strict=True)
    )


def _view_query(create_view: str) -> str:
    """DuckDB quotes any name that holds a space or is a keyword, so the first bare AS ends the heading."""
    sql = create_view.encode()
    start = next(offset for offset, _ in duckdb.tokenize(create_view) if sql.startswith(b"AS ", offset))
    return sql[start + 3 :].decode().strip().removesuffix(";")


def _functions(handle: DuckDBPyConnection, database: str) -> tuple[dict[str, tuple[str, ...]], frozenset[str]]:
    """The file's macros and DuckDB's aggregates, from one pass: a filter does not make duckdb_functions() faster."""
    query = """
        SELECT DISTINCT lower(function_name), schema_name, database_name = $1, macro_definition
        FROM duckdb_functions() WHERE database_name = $1 OR function_type IN ('aggregate', 'macro')"""
    rows = handle.execute(query, [database]).fetchall()
    built_in = [(name, body) for name, _, in_file, body in rows if not in_file]
    aggregates = {name for name, body in built_in if body is None}
    # Some aggregates, such as geomean, are macros over others.
    calls = [(name, re.findall(r'(\w+)"?\(', body)) for name, body in built_in if body and "SELECT" not in body]
    while found := {name for name, called in calls if aggregates.intersection(called)} - aggregates:
        aggregates |= found
    return _schemas_by_name((name, schema) for name, schema, in_file, _ in rows if in_file), frozenset(aggregates)


def _schemas_by_name(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    schemas = defaultdict(set)
    for name, schema in pairs:
        schemas[name.lower()].add(schema)
    return {name: tuple(sorted(found)) for name, found in schemas.items()}
