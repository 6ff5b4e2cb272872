"""Trino's `information_schema`, with only what the caller may read. The rows travel in the statement, as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from proxy.catalog import Column, Kind, Table, TableName
from proxy.sql.shape import quote

SCHEMA = "information_schema"
_COLUMNS = {
    "schemata": "catalog_name schema_name",
    "tables": "table_catalog table_schema table_name table_type",
    "columns": "table_catalog table_schema table_name column_name ordinal_position "
    "column_default is_nullable data_type",
}
_ROWS = {
    "schemata": "SELECT {source}, s FROM UNNEST(CAST(json_parse({rows}) AS array(varchar))) AS listed(s)",
    "tables": "SELECT {source}, s, t, k "
    "FROM UNNEST(CAST(json_parse({rows}) AS array(row(varchar, varchar, varchar)))) AS listed(s, t, k)",
    "columns": "SELECT {source}, s, t, c, n, CAST(NULL AS varchar), VARCHAR 'YES', k "
    "FROM UNNEST(CAST(json_parse({rows}) AS array(row(varchar, varchar, array(row(varchar, varchar)))))) "
    "AS listed(s, t, parts), UNNEST(parts) WITH ORDINALITY AS part(c, k, n)",
}


def _column(name: str) -> Column:
    return Column(name, "bigint", Kind.INTEGER) if name == "ordinal_position" else Column(name, "varchar", Kind.TEXT)


TABLES = {
    TableName(SCHEMA, name): Table(TableName(SCHEMA, name), tuple(map(_column, columns.split())))
    for name, columns in _COLUMNS.items()
}


def rows_sql(relation: str, source: str, tables: Sequence[Table], schemas: Iterable[str]) -> str:
    """`tables` are as the caller sees them."""
    tables = [*tables, *TABLES.values()]
    rows: list[object]
    if relation == "schemata":
        rows = [*sorted({*schemas, *(each.name.schema for each in tables)})]
    elif relation == "tables":
        rows = [(t.name.schema, t.name.name, "BASE TABLE" if t.definition is None else "VIEW") for t in tables]
    else:
        rows = [(t.name.schema, t.name.name, [(each.name, each.type) for each in t.columns]) for t in tables]
    packed = json.dumps(rows, separators=(",", ":"), ensure_ascii=False)
    return _ROWS[relation].format(source=f"VARCHAR {quote(source)}", rows=quote(packed))
