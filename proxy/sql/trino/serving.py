"""Fills Trino's `information_schema` in for the caller."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from proxy.access import MaskKind
from proxy.catalog import Table
from proxy.sql.grammar.nodes import Verbatim, name, words
from proxy.sql.plan import HIDDEN
from proxy.sql.system.listing import Readable
from proxy.sql.system.relations import rows_name
from proxy.sql.system.serving import Lookups
from proxy.sql.trino.listing import rows_sql
from proxy.sql.trino.masks import masked_type


class TrinoLookups(Lookups):
    def definitions(self, tables: Sequence[Table], readable: Callable[[], Sequence[Readable]]) -> list[exp.CTE]:
        if not tables:
            return []
        context, seen, ctes = self.context, [*map(as_seen, readable())], []
        schemas = [*context.catalog.search_path, *filter(context.clearance.may_create_in, context.catalog.schemas)]
        for table in dict.fromkeys(tables):
            alias = exp.TableAlias(this=name(rows_name(table.name)), columns=[name(it.name) for it in table.columns])
            rows = Verbatim(this=rows_sql(table.name.name, context.source, seen, schemas))
            ctes.append(exp.CTE(alias=alias, materialized=words("AS"), this=exp.Subquery(this=rows)))
            ctes[-1].meta["start"] = HIDDEN
        return ctes


def as_seen(readable: Readable) -> Table:
    kinds = ((column, readable.masks.get(column.name, MaskKind.CLEAR)) for column in readable.table.columns)
    columns = (replace(column, type=masked_type(kind, column)) for column, kind in kinds if kind is not MaskKind.DENY)
    return replace(readable.table, columns=tuple(columns))
