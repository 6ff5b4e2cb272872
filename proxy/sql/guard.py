"""Builds the common table expression that stands in for a table: the caller's columns, masks and rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from proxy.access import Mask, MaskKind, Snippet
from proxy.catalog import Column, Kind
from proxy.sql.context import Context
from proxy.sql.fields.values import fields_sql
from proxy.sql.grammar.nodes import Call, Joined, Query, Source, Verbatim, catalog_call, name, phrase, words
from proxy.sql.grammar.writer import write
from proxy.sql.masks import mask_sql
from proxy.sql.plan import HIDDEN
from proxy.sql.reads import note_filter, stand_in
from proxy.sql.scope import Scan
from proxy.sql.snippets import ROW, literal, raw_column
from proxy.sql.system.relations import rows_name
from proxy.sql.tables import raw_table

# Neither engine moves a condition past a limit. DuckDB runs an OFFSET on one thread, but not a LIMIT this large.
FENCES = {"postgres": "OFFSET 0", "duckdb": "LIMIT 4000000000000000000"}
# DuckDB's distances look for NULL in the lists of all rows of a batch, filtered or not, unless the lists are made anew.
_VECTORS = ("FLOAT[]", "DOUBLE[]")
# The planner takes it for a hundred. Expecting one row of a catalog's join, it would scan the next relation for each.
_ONE_ROW = "pg_catalog.json_array_elements('[0]')"
_HASH_LENGTH = 64


@dataclass(frozen=True)
class Guards:
    context: Context
    bind_snippet: Callable[[Snippet, Scan], exp.Expr]
    fenced: bool
    hides_statistics: bool

    def build(self, scan: Scan) -> exp.CTE:
        columns = {column.name: column for column in scan.table.columns}
        select = exp.Select(
            expressions=[self._projection(scan, columns[column], mask) for column, mask in scan.masks.items()],
            from_=exp.From(expressions=[Joined(this=self._source(scan))]),
        )
        fenced = self.fenced and bool(scan.access.filters)
        if fenced and self.context.is_system(scan.table) and not self.context.dialect.is_duckdb:
            select.args["from_"].append("expressions", Verbatim(this=_ONE_ROW))
        conditions = [*self._width_check(scan), *self.filters(scan)]
        if conditions := conditions + (scan.early if fenced else []):
            parts = [part for condition in conditions for part in (words("AND"), condition)]
            select.set("where", exp.Where(this=phrase(*parts[1:])))
        body = Query(this=select, limit=words(FENCES[self.context.dialect.name]) if fenced else None)
        alias = exp.TableAlias(this=name(scan.name))
        cte = exp.CTE(alias=alias, materialized=words("AS NOT MATERIALIZED"), this=exp.Subquery(this=body))
        cte.meta["start"] = HIDDEN
        return cte

    def filters(self, scan: Scan) -> list[exp.Expr]:
        return [self._filter(each, scan) for each in scan.access.filters]

    def _source(self, scan: Scan) -> Source:
        if self.context.is_system(scan.table):
            return Source(this=exp.Table(this=name(rows_name(scan.table.name))), alias=exp.TableAlias(this=name(ROW)))
        if scan.definition is None:
            table = stand_in(scan.view) if scan.view else raw_table(scan.table, self.context, only=scan.only)
            return Source(this=table, alias=exp.TableAlias(this=name(ROW)), sample=scan.sample and _closed(scan.sample))
        alias = exp.TableAlias(this=name(ROW), columns=[name(column.name) for column in scan.table.columns])
        return Source(this=exp.Subquery(this=scan.definition), alias=alias)

    def masked(self, scan: Scan, column: Column, mask: Mask) -> exp.Expr:
        """What the caller sees of the column, as an expression on the raw row."""
        dialect = self.context.dialect
        value: exp.Expr = raw_column(column.name)
        if mask.kind is not MaskKind.CLEAR:
            if mask.snippet:
                masked = exp.If(this=phrase(value, self._not_null), true=self.bind_snippet(mask.snippet, scan))
                value = exp.Case(ifs=[masked])
            elif mask.kind is MaskKind.FIELDS:
                value = Verbatim(this=fields_sql(mask, write(value), column, dialect, partial(self._on_field, scan)))
            else:
                value = Verbatim(this=mask_sql(mask, write(value), column, dialect))
            if column.width and not (mask.kind is MaskKind.HASH and column.width <= _HASH_LENGTH):
                value = _padded(value, column.width)
            value = exp.Cast(this=value, to=Verbatim(this=column.type))
            if column.collation or (column.kind is Kind.TEXT and not dialect.is_duckdb):
                value = phrase(value, "COLLATE", Verbatim(this=column.collation or 'pg_catalog."default"'))
        return value

    def _projection(self, scan: Scan, column: Column, mask: Mask) -> exp.Expr:
        value = self.masked(scan, column, mask)
        if mask.kind is MaskKind.CLEAR and scan.access.filters:
            if self.fenced and column.type in _VECTORS:
                value = Verbatim(this=f"list_transform({write(value)}, lambda item: item)")
            elif self.hides_statistics:
                value = Call(this=words("COALESCE"), expressions=[value, exp.Null(), value.copy()])
        return exp.Alias(this=value, alias=name(column.name))

    def _on_field(self, scan: Scan, snippet: Snippet, field: str) -> str:
        """An SQL mask whose `:column` is a field. DuckDB takes no subquery where it goes through lists and JSON."""
        tree = self.bind_snippet(snippet, scan)
        if self.context.dialect.is_duckdb and tree.find(exp.Subquery):
            return "NULL"
        for column in list(tree.find_all(exp.Column)):
            if (column.table, column.name) == (ROW, snippet.column):
                column.replace(Verbatim(this=f"({field})"))
        return write(tree)

    @property
    def _not_null(self) -> str:
        """In PostgreSQL, IS NOT NULL is false of a composite value with one NULL field."""
        return "IS NOT NULL" if self.context.dialect.is_duckdb else "IS DISTINCT FROM NULL"

    def _filter(self, snippet: Snippet, scan: Scan) -> exp.Expr:
        condition = self.bind_snippet(snippet, scan)
        if scan.view:
            note_filter(condition, scan)
        # Left bare, a subquery becomes a join, and so no longer runs at the scan, before everything of the caller's.
        must_stay_at_scan = not self.fenced and not self.context.dialect.is_duckdb and condition.find(exp.Subquery)
        return phrase(condition, "IS TRUE") if must_stay_at_scan else condition

    def _width_check(self, scan: Scan) -> list[exp.Expr]:
        """Costs nothing to run, but no longer compiles once the table has another number of columns. That lets a
        busy statement skip asking for the catalog each time."""
        if self.context.dialect.is_duckdb or scan.definition or self.context.is_system(scan.table):
            return []
        row_type = write(raw_table(scan.table, self.context, only=False))
        return [
            Verbatim(this=f"(TRUE OR CAST(ROW({', '.join(['NULL'] * len(scan.table.columns))}) AS {row_type}) IS NULL)")
        ]


class Blanks(Guards):
    """Stand-ins with the caller's columns, and neither data nor policy."""

    def build(self, scan: Scan) -> exp.CTE:
        types = {column.name: Verbatim(this=column.type) for column in scan.table.columns}
        nulls = [exp.Alias(this=exp.Cast(this=exp.Null(), to=types[each]), alias=name(each)) for each in scan.masks]
        body = exp.Subquery(this=Query(this=exp.Select(expressions=nulls)))
        cte = exp.CTE(alias=exp.TableAlias(this=name(scan.name)), materialized=words("AS"), this=body)
        cte.meta["start"] = HIDDEN
        return cte


def _padded(value: exp.Expr, width: int) -> exp.Expr:
    """As a char(n) column would hold it, but never cut, and computed only once."""
    text = exp.Cast(this=value, to=Verbatim(this="pg_catalog.text"))
    return catalog_call("overlay", catalog_call("repeat", literal(" "), literal(width)), text, literal(1))


def _closed(clause: exp.Expr) -> exp.Expr:
    """The caller's clause, with the mark after it that makes what follows hidden again."""
    end = Verbatim(this=" ")
    end.meta["start"] = HIDDEN
    return phrase(clause, end)
