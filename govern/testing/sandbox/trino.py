"""The types and the parts of Trino's SQL that mean the same on DuckDB, or can be made to."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from govern.testing.sandbox import postgres_nodes
from govern.testing.sandbox.postgres_families import family
from proxy.catalog import Column, Kind, Nesting
from proxy.engines.duckdb.quoting import identifier
from proxy.sql.trino.guard import OF_UNKNOWN_SIZE, STAYS_IN_TRINO

_TYPES = {
    Kind.TEXT: "VARCHAR",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.TIMESTAMPTZ: "TIMESTAMP WITH TIME ZONE",
}
_NAME = r'"(?:[^"]|"")+"'
_NOTATION = re.compile(
    rf"""(?P<fence>\ AND\ {re.escape(STAYS_IN_TRINO)} | ,\ {re.escape(OF_UNKNOWN_SIZE)})
    | AS\ {_NAME} | "(?P<function>[a-z_0-9]+)"(?=\() | '(?:[^']|'')*' | {_NAME}""",
    re.VERBOSE,
)
# PostgreSQL's rules let these through, but Trino rounds, counts or passes NULL on in another way.
_UNLIKE_POSTGRES = (
    *(exp.Greatest, exp.Least, exp.Concat, exp.Pad, exp.Repeat, exp.Replace, exp.MD5, exp.Left, exp.Right, exp.ILike),
    *(exp.RegexpLike, exp.SplitPart, exp.JSONExtract, exp.Collate, exp.Interval),
)
_COMPARING = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In)


def plainly(sql: str) -> str:
    return _NOTATION.sub(lambda found: "" if found["fence"] else found["function"] or found[0], sql)


def duckdb_type(column: Column) -> str | None:
    parts = [kind for part in column.parts if (kind := duckdb_type(part))]
    if len(parts) < len(column.parts):
        return None
    match column.nesting:
        case Nesting.JSON:
            return "JSON"
        case Nesting.LIST:
            return f"{parts[0]}[]"
        case Nesting.MAP:
            return f"MAP({', '.join(parts)})"
        case Nesting.STRUCT:
            fields = (f"{identifier(part.name)} {kind}" for part, kind in zip(column.parts, parts, strict=True))
            return f"STRUCT({', '.join(fields)})"
    return None if column.kind is Kind.OTHER else _TYPES.get(column.kind, column.type.upper())


def sql_type(column: Column) -> exp.DataType:
    return exp.DataType.build(duckdb_type(column) or "unknown", dialect="duckdb")


def in_duckdb(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, _UNLIKE_POSTGRES) or (isinstance(node, _COMPARING) and _mixes_text(node)):
        return None
    return _RULES.get(type(node), postgres_nodes.in_duckdb)(node)


def _mixes_text(node: exp.Expr) -> bool:
    """To Trino a string is text, and is never read as the date or the number beside it."""
    found = {family(part) for part in node.iter_expressions()} - {None}
    return "text" in found and len(found) > 1


def _cast(node: exp.Cast) -> exp.Expr | None:
    if _is_mask(node.this) and not node.to.is_type(exp.DataType.Type.CHAR):
        return node if family(node) not in (None, "json", "array") else node.this
    is_unlike = node.to.is_type(exp.DataType.Type.CHAR) or family(node) == "json"
    is_unsized = family(node) == "decimal" and not node.to.expressions
    return None if is_unlike or is_unsized else postgres_nodes.in_duckdb(node)


def _is_mask(node: exp.Expr) -> bool:
    """By now DuckDB's own SQL for it stands there."""
    return isinstance(node.this if isinstance(node, exp.Try) else node, exp.Var)


def _divided(node: exp.Div) -> exp.Expr | None:
    """Trino rounds a quotient of decimals to their own scale."""
    operands = {family(node.left), family(node.right)}
    if operands == {"integer"}:
        return exp.IntDiv(this=node.left, expression=node.right)
    node.set("typed", False)
    return node if "float" in operands else None


_RULES: dict[type[exp.Expr], Callable[[Any], exp.Expr | None]] = {
    **dict.fromkeys((exp.Like, exp.Dot, exp.Year, exp.Month, exp.Day), lambda node: node),
    exp.Cast: _cast,
    exp.Div: _divided,
    exp.Try: lambda node: node.this if _is_mask(node) else None,
    exp.Avg: lambda node: node if family(node.this) in ("integer", "float") else None,
    exp.Extract: lambda node: None if node.name.lower() == "dow" else postgres_nodes.in_duckdb(node),
}
