"""The writes that Trino takes. Its engine keeps their rows in STAGED until the commit, where they are checked."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from proxy.catalog import TEMPORARY, TableName
from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.sql.context import Context
from proxy.sql.grammar.definitions import Create, Definition, Drop, Schema
from proxy.sql.grammar.nodes import Insert, Query, Verbatim, phrase, unwrapped
from proxy.sql.grammar.writer import write
from proxy.sql.snippets import ROW
from proxy.sql.tables import names_temporary, raw_name
from proxy.sql.writes.permits import Target
from proxy.writes import STAGED

_OTHER_FORMS = ("conflict", "returning", "overriding", "defaults")


def refuse_on_trino(what: str) -> Refusal:
    hint = "It takes CREATE TABLE with or without AS, plain INSERT, DROP of one table, and CREATE and DROP SCHEMA."
    return Refusal(NOT_SUPPORTED, f"{what} is not supported on a Trino source", hint=hint)


def admit_definition(verb: str, definition: Definition, context: Context) -> None:
    match definition:
        case Create(kind="TABLE", replaces=False, lifetime=None, on_commit=None):
            has_constraint = any(each.given or each.tests_rows for each in definition.elements)
            if has_constraint or names_temporary(definition.table, context):
                raise refuse_on_trino("A temporary table, a default or a constraint other than NOT NULL")
        case Drop(kind="TABLE", tables=[_], cascades=False) | Schema():
            pass
        case _:
            raise refuse_on_trino(f"This form of {verb}" if verb in ("CREATE", "DROP") else verb)


def admit_row_write(node: exp.Expr) -> None:
    if not isinstance(node, Insert):
        raise refuse_on_trino(node.key.upper())
    if any(map(node.args.get, _OTHER_FORMS)):
        raise refuse_on_trino("This form of INSERT")


def staged_source(context: Context) -> str:
    return f"{write(raw_name(TableName(TEMPORARY, STAGED), context))} AS {ROW}"


def watch(filters: Sequence[exp.Expr], context: Context) -> str:
    """Counts the written rows that the caller would not see."""
    passes = " AND ".join(f"({write(each)})" for each in filters)
    return f"SELECT count(*) FROM {staged_source(context)} WHERE NOT COALESCE({passes}, FALSE)"


def insertion(query: Query, target: Target) -> exp.Expr:
    """The statement as Trino takes it, with its WITH after the table's name."""
    insert = query.this
    listed, rows = insert.args.get("columns"), insert.this
    columns = [target.column(each) for each in listed] if listed else target.columns
    for row in rows.this.expressions if isinstance(rows.this, exp.Values) else ():
        for column, value in zip(columns, list(row.expressions), strict=False):
            if isinstance(unwrapped(value), exp.Parameter):  # by itself, Trino would not tell its type
                typed = exp.Tuple(expressions=[value.copy(), Verbatim(this=f"CAST(NULL AS {column.type})")])
                value.replace(phrase("COALESCE", typed))
    if with_ := query.args.get("with_"):
        rows = phrase(with_, "SELECT * FROM", exp.Subquery(this=rows))
    names = exp.Tuple(expressions=listed) if listed else None
    return phrase("INSERT INTO", raw_name(target.table.name, target.context), names, rows)
