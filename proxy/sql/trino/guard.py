"""Builds the common table expression that stands in for a table on Trino."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from proxy.access import Mask, MaskKind, Snippet
from proxy.catalog import Column
from proxy.sql.fields.values import fields_sql
from proxy.sql.grammar.nodes import Joined, Query, Verbatim, name, phrase, words
from proxy.sql.grammar.writer import write
from proxy.sql.guard import Guards
from proxy.sql.masks import mask_sql
from proxy.sql.plan import HIDDEN
from proxy.sql.scope import Scan
from proxy.sql.snippets import raw_column
from proxy.sql.trino.masks import masked_type

# A limit is the one step that Trino moves no condition past, not even one without columns, and has no reason to drop.
_FENCE = "LIMIT 4000000000000000000"
# A connector that is given the limit takes later conditions too, and its database tests them in any order.
STAYS_IN_TRINO = "rand() < 2"
# Trino drops a limit on a relation that it knows to be small, which it never knows of this join.
OF_UNKNOWN_SIZE = "UNNEST(ARRAY[0])"


@dataclass(frozen=True)
class TrinoGuards(Guards):
    fences_joins: bool = False  # whether a filter with a subquery needs a fence even where the others do not
    lists_columns: bool = False  # as every query beside a recursive one must

    def build(self, scan: Scan) -> exp.CTE:
        columns = {column.name: column for column in scan.table.columns}
        items = [
            exp.Alias(this=self.masked(scan, columns[it], mask), alias=name(it)) for it, mask in scan.masks.items()
        ]
        sources: list[exp.Expr] = [Joined(this=self._source(scan))]
        conditions = self.filters(scan)
        is_join = any(condition.find(exp.Subquery) for condition in conditions)
        fenced = bool(conditions) and (self.fenced or (self.fences_joins and is_join))
        if fenced:
            conditions += [*scan.early, Verbatim(this=STAYS_IN_TRINO)]
            sources += [Verbatim(this=OF_UNKNOWN_SIZE)] if scan.definition else []
        select = exp.Select(expressions=items, from_=exp.From(expressions=sources))
        if conditions:
            parts = [part for condition in conditions for part in (words("AND"), condition)]
            select.set("where", exp.Where(this=phrase(*parts[1:])))
        body = exp.Subquery(this=Query(this=select, limit=words(_FENCE) if fenced else None))
        alias = exp.TableAlias(this=name(scan.name), columns=[*map(name, scan.masks)] if self.lists_columns else [])
        cte = exp.CTE(alias=alias, materialized=words("AS"), this=body)
        cte.meta["start"] = HIDDEN
        return cte

    def filters(self, scan: Scan) -> list[exp.Expr]:
        is_listing = self.context.is_system(scan.table)  # whose rows are the caller's own to begin with
        return [] if is_listing else [self.bind_snippet(each, scan) for each in scan.access.filters]

    def masked(self, scan: Scan, column: Column, mask: Mask) -> exp.Expr:
        value: exp.Expr = raw_column(column.name)
        if mask.kind is MaskKind.CLEAR:
            return value
        if mask.snippet:
            branch = exp.If(this=phrase(value, "IS NOT NULL"), true=self.bind_snippet(mask.snippet, scan))
            value = exp.Case(ifs=[branch])
        elif mask.kind is MaskKind.FIELDS:
            masked = fields_sql(mask, write(value), column, self.context.dialect, partial(self._on_field, scan))
            value = Verbatim(this=f"TRY({masked})")  # a document may be too long to put together again
        else:
            value = Verbatim(this=mask_sql(mask, write(value), column, self.context.dialect))
        return exp.Cast(this=value, to=Verbatim(this=masked_type(mask.kind, column)))

    def _on_field(self, scan: Scan, snippet: Snippet, field: str) -> str:
        """A lambda takes no subquery."""
        has_subquery = self.bind_snippet(snippet, scan).find(exp.Subquery)
        return "NULL" if has_subquery else super()._on_field(scan, snippet, field)
