"""Plans how the rows that a statement writes come before the screen that keeps erased subjects out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlglot import exp

from proxy.access import Screen
from proxy.catalog import TEMPORARY, Column, Kind, Table, TableName
from proxy.reads import Read
from proxy.sql.context import Context
from proxy.sql.grammar.calls import bare_list
from proxy.sql.grammar.nodes import (
    Constant,
    Insert,
    Merge,
    Query,
    Source,
    Update,
    Verbatim,
    is_words,
    name,
    phrase,
    unwrapped,
)
from proxy.sql.grammar.writer import write
from proxy.sql.inspection import Given, Hole, Inspection
from proxy.sql.reads import stand_in
from proxy.sql.snippets import ROW, raw_column
from proxy.sql.tables import raw_name, raw_table
from proxy.sql.writes.confining import IS_OWN_ROW, MERGE_RETURNS_SINCE
from proxy.sql.writes.permits import Target
from proxy.sql.writes.trino import staged_source
from proxy.writes import STAGED

_MADE = "govern_made"


def inspect_rows(
    screen: Screen, node: exp.Expr, target: Target, written: Iterable[str], *, updates: bool
) -> Inspection:
    """By RETURNING, wherever the engine can."""
    table, context = target.table, target.context
    cells = write(bare_list(texts(screen, table, ROW, context)))
    rows = f"FROM {_aliased(raw_table(table, context, only=False))}"
    given = tuple(_given(screen, node, target))
    if context.dialect.is_trino:
        return Inspection(screen, given, afterwards=f"SELECT DISTINCT {cells} FROM {staged_source(context)}")
    if context.dialect.is_duckdb and updates and _is_parent(table, context):
        # With RETURNING, DuckDB updates a row by deleting and inserting it, which a foreign key forbids.
        digest = f"hash({write(bare_list([*map(raw_column, ['rowid', *screen.columns, *written])]))})"
        staged = write(raw_name(TableName(TEMPORARY, STAGED), context))
        changed = f"SELECT {cells} {rows} WHERE {digest} NOT IN (SELECT * FROM {staged})"
        return Inspection(screen, given, baseline=f"INSERT INTO {staged} SELECT {digest} {rows}", afterwards=changed)
    if not context.dialect.is_duckdb and isinstance(node, Merge) and context.catalog.version < MERGE_RETURNS_SINCE:
        return Inspection(screen, given, afterwards=f"SELECT {cells} {rows} WHERE {IS_OWN_ROW}")
    return Inspection(screen, given)


def inspect_new_table(screen: Screen, table: Table, context: Context) -> Inspection:
    is_lake = context.catalog.is_lake
    source = _aliased(stand_in(_MADE) if is_lake else raw_name(table.name, context))
    query = f"SELECT DISTINCT {write(bare_list(texts(screen, table, ROW, context)))} FROM {source}"
    return Inspection(screen, afterwards=query, reads=(Read(_MADE, table),) if is_lake else ())


def staged_rows(screen: Screen, table: Table, copied: Sequence[Column], context: Context) -> str:
    """The query of a COPY's rows, before they are inserted."""
    pairs = zip(screen.columns, texts(screen, table, ROW, context), strict=True)
    cells = [text if any(column == each.name for each in copied) else exp.Null() for column, text in pairs]
    return f"SELECT {write(bare_list(cells))} FROM {_aliased(raw_name(TableName(TEMPORARY, STAGED), context))}"


def texts(screen: Screen, table: Table, alias: str | None, context: Context) -> list[exp.Expr]:
    """The screen's columns as text, whatever the session's settings."""
    kinds, found = {column.name: column.kind for column in table.columns}, list[exp.Expr]()
    for column in screen.columns:
        sql = write(exp.Column(this=name(column), table=name(alias) if alias else None))
        if not context.dialect.is_postgres:
            found.append(Verbatim(this=f"CAST({sql} AS VARCHAR)"))
        elif kinds[column] is Kind.DATE:
            found.append(Verbatim(this=f"pg_catalog.to_char({sql}, 'YYYY-MM-DD')"))
        else:
            found.append(Verbatim(this=f"CAST({sql} AS pg_catalog.text)"))
    return found


def _aliased(table: exp.Table) -> str:
    return write(phrase(Source(this=table, alias=exp.TableAlias(this=name(ROW)))))


def _is_parent(table: Table, context: Context) -> bool:
    return any(key.parent == table.name for each in context.catalog.tables.values() for key in each.foreign_keys)


def _given(screen: Screen, node: exp.Expr, target: Target) -> Iterator[tuple[Given, ...]]:
    """The rows that the statement spells out."""
    kinds = {column.name: column.kind for column in target.table.columns}

    def row(values: Mapping[str, exp.Expr], missing: Given) -> tuple[Given, ...]:
        return tuple(_cell(values[each], kinds[each]) if each in values else missing for each in screen.columns)

    if isinstance(node, Update):
        whole = [each for each in node.expressions if each.args.get("column") and not each.args.get("part")]
        yield row({target.column(each.args["column"]).name: each.this for each in whole}, ...)
    elif isinstance(node, Insert) and isinstance(node.this, Query) and not node.args.get("by_name"):
        listed = [target.column(each) for each in node.args.get("columns") or ()]
        is_duckdb = target.context.dialect.is_duckdb
        names = [each.name for each in listed or target.columns if listed or not (each.generated and is_duckdb)]
        for values in node.this.this.expressions if isinstance(node.this.this, exp.Values) else ():
            yield row(dict(zip(names, values.expressions, strict=False)), None)


def _cell(value: exp.Expr, kind: Kind) -> Given:
    value = unwrapped(value)
    while isinstance(value, exp.Cast):
        value = unwrapped(value.this)
    if isinstance(value, Constant):
        return Hole(value.args["index"], False, kind)
    if isinstance(value, exp.Parameter):
        return Hole(int(value.this) - 1, True, kind)
    return None if isinstance(value, exp.Null) or is_words(value, "DEFAULT") else ...
