"""The passes that every statement goes through: admit, bind, fence, substitute."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from sqlglot import exp

from proxy.access import Snippet
from proxy.catalog import Table
from proxy.errors import POLICY_FAILED, Refusal
from proxy.sql import fence, spine
from proxy.sql.admit import admit_parameter_types
from proxy.sql.bind import Binder
from proxy.sql.context import Context
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Query
from proxy.sql.guard import Guards
from proxy.sql.naming import pinned_names
from proxy.sql.plan import UNPLACED, Lookup, Reveal
from proxy.sql.reads import note_conditions
from proxy.sql.safety import Prover
from proxy.sql.scope import Output, Relation, Scan, Scope
from proxy.sql.snippets import ROW, parse_snippet
from proxy.sql.system.duckdb_forms import respell
from proxy.sql.system.listing import Readable
from proxy.sql.system.views import readable_view
from proxy.sql.tables import Reading, Tables
from proxy.sql.typed import Typed, parameter_types
from proxy.sql.vault_calls import VaultCalls
from proxy.sql.writes.anchoring import anchored


class Rewriter:
    def __init__(self, context: Context, literals: Literals) -> None:
        self.context, self.literals = context, literals
        self.tables = Tables(context, self.bind, self._is_safe_mask)
        self.prover = Prover(context.dialect, {})
        self.parameters = 0
        self.fenced = self.fallible_policy = False
        self.lookups: tuple[Lookup, ...] = ()
        self.reveals: tuple[Reveal, ...] = ()
        self.keys: dict[int, int] = {}

    @contextmanager
    def admitting(self, query: Query, declared: Sequence[int]) -> Iterator[None]:
        """Around the binding of the caller's statement."""
        admit_parameter_types(declared, self.context)
        self.parameters = max((int(each.this) for each in query.find_all(exp.Parameter)), default=0)
        self.prover = Prover(self.context.dialect, parameter_types(query, declared), self.literals)
        calls = VaultCalls(query, self.context, self.literals, declared)
        yield
        self.lookups, self.reveals = calls.lookups, calls.reveals()

    def fence(self, query: Query, *, is_statement: bool, always: bool = False, is_whole: bool = False) -> Guards:
        """With `is_whole`, the engine gets the query with nothing around it."""
        scans, dialect = self.tables.scans, self.context.dialect
        trees = [query, *(scan.definition for scan in scans if scan.definition)]
        if any(scan.access.filters for scan in scans):
            late = self._late_values(query) if is_whole and dialect.is_duckdb else []
            self.fenced = always or any(
                fence.can_fail_early(tree, self.prover, is_statement=is_statement and tree is query, late=late)
                for tree in trees
            )
            # A view's own filter is one more expression on the rows of the tables beneath.
            self.fenced |= any(scan.definition and scan.access.filters for scan in scans)
        for tree in trees if self.fenced else ():
            fence.copy_conditions(tree, self.prover)
        if self.context.catalog.is_lake:
            self._bind_moments(scans)
            note_conditions(query)
        hides_statistics = self.fenced and not dialect.is_duckdb and any(map(fence.can_fail_on_statistics, trees))
        return Guards(self.context, self.bind_snippet, self.fenced, hides_statistics)

    def _late_values(self, query: Query) -> list[exp.Expr]:
        try:
            filters = {each for scan in self.tables.scans for each in scan.access.filters}
            trees = [parse_snippet(each, self.context.dialect) for each in filters]
        except Refusal:  # which is reported where the filter is bound
            return []
        return list(spine.late_values(query, self.prover)) if all(map(spine.stays_beneath_aggregates, trees)) else []

    def substitute(self, query: Query, guards: Guards) -> None:
        scans = [guards.build(scan) for scan in list(self.tables.scans) if not scan.is_target]
        system = [scan.table for scan in self.tables.scans if self.context.is_system(scan.table)]
        _prepend(query, [*self.tables.lookups.definitions(system, self.list_readable), *scans], self.context)

    def bind(self, query: Query, reading: Reading) -> Relation:
        if self.context.dialect.is_duckdb:
            respell(query, self.context, self.literals)
        with pinned_names(query, self.context.dialect, self.literals):
            return Binder(self.tables, reading, self.literals, self.prover).query(query, None)

    def _bind_moments(self, scans: Sequence[Scan]) -> None:
        binder = Binder(self.tables, Reading(self.context.search_path), self.literals, self.prover)
        for scan in scans:
            binder.references.bind(scan.moment, Scope())

    def bind_snippet(self, snippet: Snippet, scan: Scan) -> exp.Expr:
        try:
            tree = parse_snippet(snippet, self.context.dialect)
            row = self._bind_to_row(tree, scan)
        except Refusal as cause:
            hint = "An administrator can see why with `govern explain`."
            raise Refusal(
                POLICY_FAILED, f"a mask or filter of {scan.table.name} is not valid here", hint=hint
            ) from cause
        if not self.context.is_system(scan.table):
            self.fallible_policy |= not self._is_infallible(tree, snippet, scan)
        return anchored(tree, row, self.context.dialect) if scan.is_target else tree

    def _bind_to_row(self, tree: exp.Expr, scan: Scan) -> Relation:
        """A policy's SQL sees the raw row and the source's default schemas, and nothing of the caller's."""
        key = self.context.dialect.key
        row = Relation([Output(key(column.name), Typed.of(column)) for column in scan.table.columns], alias=ROW)
        reading = Reading(self.context.catalog.search_path, is_policy=True)
        Binder(self.tables, reading, self.literals, self.prover).references.bind(tree, Scope(relations=[row], star=row))
        return row

    def _is_safe_mask(self, snippet: Snippet, scan: Scan) -> bool:
        """Of a text column. A view's raw row is itself computed, which could fail."""
        try:
            tree = parse_snippet(snippet, self.context.dialect)
            if scan.definition or tree.find(exp.Subquery):
                return False
            self._bind_to_row(tree, scan)
        except Refusal:  # which is reported where the mask is used
            return False
        return self.prover.is_safe_text(tree)

    def _is_infallible(self, tree: exp.Expr, snippet: Snippet, scan: Scan) -> bool:
        typed = self.prover.type_of(tree)
        if typed is None or fence.can_fail_early(tree, self.prover, is_statement=False):
            return False
        if snippet in scan.access.filters:
            return self.prover.is_condition(tree)
        masked = next(column for column in scan.table.columns if column.name == snippet.column)
        return typed.constant or (typed.kind is masked.kind and typed.name in ("", masked.type))

    def list_readable(self) -> list[Readable]:
        """What the caller can read, which for a view takes binding it."""
        found: list[Readable | None] = []
        for table in self.context.catalog.tables.values():
            time.sleep(0)  # hands the interpreter to the event loop, which would wait 5 ms for it at each turn
            if table.definition is None:
                found.append(self.tables.readable(table))
            else:
                found.append(readable_view(table, self.context, partial(self._bind_view, table)))
        return list(filter(None, found))

    def _bind_view(self, view: Table) -> tuple[Readable | None, list[Table]]:
        tables = Rewriter(self.context, self.literals).tables
        return tables.readable(view), list(tables.decisions)


def _prepend(query: Query, scans: list[exp.CTE], context: Context) -> None:
    """Scans go to the very top, where no name of the caller's is in scope, and no expression of theirs holds them."""
    while isinstance(query.this, exp.Subquery) and not (query.args.get("with_") or context.dialect.is_trino):
        query = query.this.this
    if scans:
        with_ = query.args.get("with_") or exp.With()
        for node in [*with_.expressions, query.this]:
            node.meta["start"] = UNPLACED
        with_.set("expressions", [*scans, *with_.expressions])
        query.set("with_", with_)
