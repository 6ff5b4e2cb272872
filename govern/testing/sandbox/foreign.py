"""The engines for which DuckDB stands in, each with what a translation needs to know of it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlglot import exp

from govern.testing.sandbox import postgres_families, postgres_nodes, postgres_types, trino
from proxy.catalog import Column
from proxy.engines.duckdb.introspection import column_of

_NAME = r'"(?:[^"]|"")+"'
_POSTGRES_NOTATION = re.compile(
    rf"""
    (?P<always>\(TRUE\ OR\ CAST\(ROW\([NUL,\ ]*\)\ AS\ {_NAME}\.{_NAME}\)\ IS\ NULL\))
    | (?P<default>\ COLLATE\ pg_catalog\."default")
    | "?\bpg_catalog"?\."?(?P<built_in>\w+)\b"?
    | '(?:[^']|'')*' | {_NAME}""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Foreign:
    dialect: str
    title: str
    plainly: Callable[[str], str]  # the SQL without the rewriter's precautions, which sqlglot would misread
    in_duckdb: Callable[[exp.Expr], exp.Expr | None]  # what is to take a node's place; its parts have had their turn
    orders_text: Callable[[exp.Expr], bool]  # in an order that a snapshot does not tell
    duckdb_type: Callable[[Column], str | None]
    sql_type: Callable[[Column], exp.DataType]

    def stand_in(self, column: Column) -> Column:
        """A column of a type that DuckDB lacks can only be NULL, which any type holds."""
        return replace(column_of(column.name, self.duckdb_type(column) or "VARCHAR"), width=column.width)


def _plain_postgres(sql: str) -> str:
    def plain(found: re.Match[str]) -> str:
        return "TRUE" if found["always"] else "" if found["default"] else found["built_in"] or found[0]

    return _POSTGRES_NOTATION.sub(plain, sql)


FOREIGN = {
    "postgres": Foreign(
        "postgres",
        "PostgreSQL",
        _plain_postgres,
        postgres_nodes.in_duckdb,
        postgres_nodes.orders_text,
        postgres_types.duckdb_type,
        postgres_families.sql_type,
    ),
    "trino": Foreign(
        "trino", "Trino", trino.plainly, trino.in_duckdb, lambda _: False, trino.duckdb_type, trino.sql_type
    ),
}
