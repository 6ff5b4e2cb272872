"""The catalog's relations: their columns, and the query that gives the rows of each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache

from proxy.catalog import Catalog, Column, Kind, Table, TableName
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.writer import quote_name
from proxy.sql.system.library import Rule, library, relation_name, text_of
from proxy.sql.trino import listing

_TEXTS = Column("", "text[]", Kind.OTHER)
# A value of these types prints the name of whatever its number stands for, or holds a parsed expression.
_HARMLESS = {
    "regproc": Column("", "oid", Kind.OTHER, comparable=True),
    "regtype[]": _TEXTS,
    "pg_node_tree": Column("", "text", Kind.TEXT),
    "aclitem[]": _TEXTS,
    "anyarray": _TEXTS,
}
_DUCKDB_TYPES = {
    "t": ("VARCHAR", Kind.TEXT),
    "b": ("BOOLEAN", Kind.BOOLEAN),
    "s": ("SMALLINT", Kind.INTEGER),
    "i": ("INTEGER", Kind.INTEGER),
    "o": ("BIGINT", Kind.INTEGER),
    "f": ("FLOAT", Kind.FLOAT),
    "T": ("VARCHAR[]", Kind.OTHER),
    "S": ("SMALLINT[]", Kind.OTHER),
    "O": ("BIGINT[]", Kind.OTHER),
}


@lru_cache(8)
def served_tables(catalog: Catalog, dialect: Dialect) -> Mapping[TableName, Table]:
    if dialect.is_duckdb:
        return _duckdb_tables()
    if dialect.is_trino:
        return listing.TABLES
    tables = filter(None, map(catalog.system_tables.get, library(dialect.name).relations))
    return {table.name: Table(table.name, tuple(map(_harmless, table.columns)), id=table.id) for table in tables}


def rows_name(table: TableName) -> str:
    return f"govern_{table.name}"


def rows_sql(table: Table, rule: Rule, dialect: Dialect) -> str:
    items = ", ".join(
        f"CAST({_value(table, column, rule, dialect)} AS {column.type}) AS {quote_name(column.name)}"
        for column in table.columns
    )
    return f"SELECT {items} FROM {rule.source or f'{table.name} AS r'} WHERE {rule.where}"


def _value(table: Table, column: Column, rule: Rule, dialect: Dialect) -> str:
    if column.name in rule.columns:
        return rule.columns[column.name]
    if column.name in rule.blank or (column.type == _TEXTS.type and not dialect.is_duckdb):  # options and rights
        return "NULL"
    if not rule.source:
        return f"r.{quote_name(column.name)}"
    if table.name.schema != "pg_catalog":
        return "NULL"
    return (
        "false"
        if column.kind is Kind.BOOLEAN
        else "0"
        if column.kind is Kind.INTEGER or column.type == "oid"
        else "NULL"
    )


def _harmless(column: Column) -> Column:
    return replace(_HARMLESS.get(column.type, column), name=column.name)


@cache
def _duckdb_tables() -> dict[TableName, Table]:
    tables = {}
    for entry in text_of("columns.txt").split("\n\n")[1:]:
        name, number, *columns = entry.split()
        typed = (column.partition(":") for column in columns)
        listed = tuple(Column(column, *_DUCKDB_TYPES[kind or "t"]) for column, _, kind in typed)
        tables[relation_name(name)] = Table(relation_name(name), listed, id=int(number))
    return tables
