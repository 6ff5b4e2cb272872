"""Describes a PostgreSQL table in Arrow's types."""

from __future__ import annotations

import re
from dataclasses import replace

import pyarrow as pa
from pg8000.native import Connection  # type: ignore[import-untyped]

from govern.errors import GovernError
from govern.load.columns import Column
from govern.load.values.types import MAX_DIGITS, named_type
from proxy.catalog import Kind, TableName

# Policies ignore case, so a name is matched as it is written, and failing that in any case.
_TABLE = """
    SELECT n.nspname, c.relname, c.oid, c.relkind
    FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND lower(c.relname) = lower(:name)
    WHERE lower(n.nspname) = lower(:schema)
    ORDER BY n.nspname <> :schema, c.relname <> :name, 1, 2 LIMIT 1"""
_COLUMNS = """
    WITH RECURSIVE resolved AS (
        SELECT attnum, attname, atttypid AS type_id, atttypmod AS modifier, attnotnull AS required,
            atthasdef OR attidentity <> '' AS has_default
        FROM pg_attribute WHERE attrelid = :table AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, attname, typbasetype, typtypmod, required OR typnotnull, has_default OR typdefault IS NOT NULL
        FROM resolved JOIN pg_type t ON t.oid = type_id AND typtype = 'd')
    SELECT attname, format_type(type_id, modifier), required, has_default
    FROM resolved JOIN pg_type t ON t.oid = type_id AND typtype <> 'd' ORDER BY attnum"""
_TEXTS = ("text", "character varying", "character", "bpchar", "citext")
_ALIASES = {
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "time without time zone": "time",
}


def describe(connection: Connection, table: TableName) -> tuple[TableName, bool, list[Column] | None]:
    """The name as the server spells it, whether its schema exists, and its columns if it does itself."""
    if not (found := connection.run(_TABLE, schema=table.schema, name=table.name)):
        return table, False, None
    [(schema, name, table_id, kind)] = found
    if name is None:
        return TableName(schema, table.name), True, None
    if kind not in "rp":
        raise GovernError(f"{schema}.{name} is a view or a foreign table; load the table beneath it")
    columns = [
        replace(_column(column, spelled), nullable=not required, has_default=has_default)
        for column, spelled, required, has_default in connection.run(_COLUMNS, table=table_id)
    ]
    return TableName(schema, name), True, columns


def _column(name: str, spelled: str) -> Column:
    base, sizes = re.sub(r"\(.*\)", "", spelled), [int(size) for size in re.findall(r"(?<=[(,])-?\d+", spelled)]
    limit = sizes[0] if sizes else None
    if base in _TEXTS:
        return Column(name, pa.string(), limit=limit)
    if base == "numeric" and not sizes:
        return Column(name, pa.string(), Kind.DECIMAL)
    if base == "numeric" and 0 <= sizes[1] <= sizes[0] <= 2 * MAX_DIGITS:
        return Column(name, (pa.decimal128 if sizes[0] <= MAX_DIGITS else pa.decimal256)(*sizes))
    if base == "money":
        return Column(name, pa.decimal128(19, 2))
    if kind := named_type(_ALIASES.get(base, base)):
        return Column(name, kind, limit=limit)
    return Column(name, pa.string(), Kind.OTHER)
