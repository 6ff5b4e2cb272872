"""The DuckDB type that holds the values of a PostgreSQL type, where there is one."""

from __future__ import annotations

import re

from proxy.catalog import Column, Kind, Nesting

ANY_NUMERIC = "DECIMAL(38, 12)"
_TYPES = {
    **{name: name.upper() for name in ("smallint", "integer", "bigint", "boolean", "date", "uuid", "interval", "json")},
    **dict.fromkeys(("text", "character varying", "character", "bpchar"), "VARCHAR"),
    "real": "FLOAT",
    "double precision": "DOUBLE",
    "numeric": ANY_NUMERIC,
    "jsonb": "JSON",
    "time without time zone": "TIME",
    "timestamp without time zone": "TIMESTAMP",
    "timestamp with time zone": "TIMESTAMP WITH TIME ZONE",
}
_NUMERIC = re.compile(r"numeric\((\d+), ?(\d+)\)")
_OWN_COLLATION = re.compile(r'(\w+|"[^"]+")\.')  # unlike a built-in one, it may take different texts for equal
_PRECISION = re.compile(r"\(\d+\)")


def is_enum(column: Column) -> bool:
    """A snapshot has neither its labels nor their order, so its values are text that can only be equal or not."""
    return column.kind is Kind.OTHER and column.comparable and not column.nesting and "." in column.type


def duckdb_type(column: Column) -> str | None:
    if is_enum(column):
        return "VARCHAR"
    if _OWN_COLLATION.match(column.collation or ""):
        return None
    if column.nesting is Nesting.LIST:
        element = None if is_enum(column.parts[0]) else duckdb_type(column.parts[0])
        return element and f"{element}[]"
    if digits := _NUMERIC.fullmatch(column.type):
        precision, scale = map(int, digits.groups())
        return f"DECIMAL({min(precision, 38)}, {scale})" if scale <= min(precision, 38) else None
    return _TYPES.get(_PRECISION.sub("", column.type))
