"""The passes that differ on Trino."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from proxy.access import Snippet
from proxy.catalog import Kind
from proxy.sql.context import Context
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Query
from proxy.sql.guard import Guards
from proxy.sql.rewriter import Rewriter
from proxy.sql.scope import Scan
from proxy.sql.trino import fence
from proxy.sql.trino.guard import TrinoGuards
from proxy.sql.trino.safety import TrinoProver
from proxy.sql.trino.serving import TrinoLookups
from proxy.sql.typed import parameter_types


class TrinoRewriter(Rewriter):
    prover: TrinoProver

    def __init__(self, context: Context, literals: Literals) -> None:
        super().__init__(context, literals)
        self.prover = TrinoProver(context.dialect, {}, literals)
        self.tables.lookups = TrinoLookups(context)

    @contextmanager
    def admitting(self, query: Query, declared: Sequence[int]) -> Iterator[None]:
        prover = TrinoProver(self.context.dialect, parameter_types(query, declared), self.literals)
        with super().admitting(query, declared):
            self.prover = prover
            yield

    def fence(self, query: Query, *, is_statement: bool, always: bool = False, is_whole: bool = False) -> Guards:
        scans = self.tables.scans
        filtered = [scan for scan in scans if scan.access.filters and not self.context.is_system(scan.table)]
        trees = [query, *(scan.definition for scan in scans if scan.definition)] if filtered else []
        # A view's own filter is one more condition on the rows of the tables beneath.
        fences_all = always or any(scan.definition for scan in filtered)
        fences_all = fences_all or any(fence.has_fallible_condition(tree, self.prover) for tree in trees)
        conditions = (self.bind_snippet(each, scan) for scan in filtered for each in scan.access.filters)
        joins = any(condition.find(exp.Subquery) for condition in conditions)
        fences_joins = joins and any(fence.has_fallible_value(tree, self.prover) for tree in trees)
        self.fenced = bool(filtered) and (fences_all or fences_joins)
        for tree in trees if self.fenced else ():
            fence.copy_conditions(tree, self.prover)
        is_recursive = any(each.args.get("recursive") for each in query.find_all(exp.With))
        return TrinoGuards(self.context, self.bind_snippet, fences_all, False, fences_joins, is_recursive)

    def _is_infallible(self, tree: exp.Expr, snippet: Snippet, scan: Scan) -> bool:
        typed = self.prover.type_of(tree)
        if fence.has_fallible_condition(tree, self.prover) or fence.has_fallible_value(tree, self.prover):
            return False
        if snippet in scan.access.filters:
            return self.prover.is_condition(tree)
        masked = next(column for column in scan.table.columns if column.name == snippet.column)
        return typed is not None and (typed.name == masked.type or typed.kind is masked.kind is Kind.TEXT)


def rewriter_for(context: Context, literals: Literals) -> Rewriter:
    return (TrinoRewriter if context.dialect.is_trino else Rewriter)(context, literals)
