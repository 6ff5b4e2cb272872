"""Plans INSERT, UPDATE, DELETE and MERGE."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from proxy.catalog import Column, TableName
from proxy.changes import Change
from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.reads import Read
from proxy.sql.grammar.calls import bare_list
from proxy.sql.grammar.nodes import (
    Assignment,
    Delete,
    Insert,
    Merge,
    Query,
    Source,
    Update,
    name,
    phrase,
    unwrapped,
)
from proxy.sql.grammar.writer import write
from proxy.sql.inspection import Inspection
from proxy.sql.naming import pinned_names
from proxy.sql.plan import Writing
from proxy.sql.reads import stand_in
from proxy.sql.rewriter import Rewriter
from proxy.sql.snippets import ROW, raw_column
from proxy.sql.tables import raw_table
from proxy.sql.writes import trino
from proxy.sql.writes.actions import Actions
from proxy.sql.writes.binding import WriteBinder
from proxy.sql.writes.confining import MERGE_RETURNS_SINCE, Confinement
from proxy.sql.writes.filling import filled, refuse_clear_values
from proxy.sql.writes.inspecting import inspect_rows, texts
from proxy.sql.writes.mapping_tables import columns_read
from proxy.sql.writes.permits import Permits, place
from proxy.sql.writes.sight import OWN_NAME
from proxy.sql.writes.traces import union
from proxy.sql.writes.values import WrittenValues
from proxy.writes import STAGED, Write

_LOCATED = "govern_located"


class RowWrite:
    def __init__(self, query: Query, rewriter: Rewriter) -> None:
        self._query, self._rewriter, self._context = query, rewriter, rewriter.context
        self._node: exp.Expr = query.this
        self._into: Source = self._node.args["into"]
        self._permits = Permits(rewriter.tables)
        self._actions = Actions(self._node, self._permits)
        self.target, self._updates = self._actions.target, self._actions.updates
        self._is_restricted = not self.target.is_open or self._context.catalog.is_lake

    def plan(self, declared: Sequence[int]) -> tuple[str, Writing]:
        rewriter, query, node, target = self._rewriter, self._query, self._node, self.target
        self._actions.require_grants()
        with rewriter.admitting(query, declared):
            binder = self._bind()
        is_merge_unsafe = isinstance(node, Merge) and not rewriter.prover.is_condition(node.args["on"])
        guards = rewriter.fence(query, is_statement=False, always=self._context.dialect.is_duckdb or is_merge_unsafe)
        kept = [each for update in self._updates for each in update.expressions if self._keeps_its_value(each)]
        self._actions.require_assignments(kept)
        values = WrittenValues(query, target, binder, rewriter, kept)
        changes = self._changes(values)
        binder.scan.used.update(values.columns)
        for assignment in kept:
            assignment.set("this", raw_column(target.column(assignment.args["column"]).name))
        is_checked = self._may_leave_filter(values)
        inspection = self._inspection(values, changes)
        screened = self._screened(inspection, binder)
        shows_rows, watch, ends_in_check = bool(self._returning), "", False
        self._into.set("this", raw_table(target.table, self._context, only=binder.scan.only))
        is_trino = self._context.dialect.is_trino
        if is_trino:
            watch = trino.watch(guards.filters(binder.scan), self._context) if is_checked else ""
        elif self._is_restricted:
            confinement = Confinement(rewriter, guards, binder.scan)
            watch, ends_in_check = self._confine(confinement, binder, is_checked, screened)
        else:
            self._set_returning([*(self._returning.expressions if self._returning else ()), *screened])
        rewriter.substitute(query, guards)
        rewriter.tables.secret_names |= {f'"{each}"' for each in target.denied | self._permits.neighbours(target.table)}
        verb, own_columns = node.key.upper(), ends_in_check + len(screened)
        return write(trino.insertion(query, target) if is_trino else query, marks=True), Writing(
            Write(verb, target.table.name, returns_rows=shows_rows or bool(own_columns)),
            tag="INSERT 0 {}" if verb == "INSERT" else f"{verb} {{}}",
            changes=changes,
            shows_rows=shows_rows,
            own_columns=own_columns,
            inspection=inspection,
            watch=watch,
            is_restricted=self._is_restricted or target.standing.unread is target.access,
            has_triggers=target.table.has_triggers or rewriter.tables.needs_all,
        )

    @property
    def _returning(self) -> exp.Expr | None:
        return self._node.args.get("returning")

    def _bind(self) -> WriteBinder:
        query, node = self._query, self._node
        binder = WriteBinder(self._rewriter, self.target, self._into, is_restricted=self._is_restricted)
        if self._is_restricted:
            for each in query.find_all(exp.Identifier):
                if OWN_NAME.fullmatch(each.name):
                    raise Refusal(NOT_SUPPORTED, f'the name "{each.name}" is Govern\'s own', offset=place(each))
            if isinstance(self._returning, exp.Select):
                sources = None if self._context.dialect.is_duckdb else node.args.get("from_")
                others = [_label(each) for each in sources.expressions] if sources else []
                binder.spell_out(self._returning, others, is_first=not isinstance(node, Merge))
        with pinned_names(query, self._context.dialect, self._rewriter.literals):
            binder.statement(query)
        return binder

    def _keeps_its_value(self, assignment: Assignment) -> bool:
        """`SET email = email` on a masked column."""
        value, column = unwrapped(assignment.this), assignment.args.get("column")
        if not column or assignment.args.get("part") or not value.meta.get("seen"):
            return False
        stored: Column = value.meta["output"].origin[1]
        return stored is self.target.column(column) and stored.name in self.target.hidden

    def _changes(self, values: WrittenValues) -> tuple[Change, ...]:
        if not values.columns:
            return ()
        # An UPDATE adds no rows, so what its conditions read is not copied.
        giving = {trace.scan for trace in union(values.columns.values())}
        scans = [scan for scan in self._rewriter.tables.scans if not scan.is_target]
        read: set[TableName] = {scan.table.name for scan in scans if self._actions.inserts or scan in giving}
        changes = filled(self.target.table, values.columns, read, values.blended, self._context)
        refuse_clear_values(self.target.table, values.columns, changes, self._context)
        return changes

    def _inspection(self, values: WrittenValues, changes: Sequence[Change]) -> Inspection | None:
        context, actions = self._context, self._actions
        if not (actions.inserts or self._updates):
            return None
        screen = context.clearance.screen(self.target.table, changes, context.catalog, adds_rows=actions.inserts)
        return (
            inspect_rows(screen, self._node, self.target, values.columns, updates=actions.overwrites)
            if screen
            else None
        )

    def _screened(self, inspection: Inspection | None, binder: WriteBinder) -> list[exp.Expr]:
        """What RETURNING ends in. DuckDB's sees no table but the target."""
        if not inspection or inspection.afterwards:
            return []
        alias = ROW if self._is_restricted else None if self._context.dialect.is_duckdb else binder.row.reference
        return texts(inspection.screen, self.target.table, alias, self._context)

    def _may_leave_filter(self, values: WrittenValues) -> bool:
        table, filters, key = self.target.table, self.target.access.filters, self._context.dialect.key
        if not filters or not (self._actions.inserts or self._updates):
            return False
        changed = {*values.columns, *(column.name for column in table.columns if column.generated)}
        is_moved = not columns_read(filters, self._context.dialect).isdisjoint([ROW, *map(key, changed)])
        return is_moved or table.has_triggers or self._actions.inserts

    def _confine(
        self, confinement: Confinement, binder: WriteBinder, is_checked: bool, screened: Sequence[exp.Expr]
    ) -> tuple[str, bool]:
        """Gives the statement that watches the hidden rows, if any, and whether RETURNING holds the check."""
        node, context = self._node, self._context
        self._into.set("alias", exp.TableAlias(this=name(ROW)))
        if context.catalog.is_lake:
            binder.scan.view = _LOCATED if isinstance(node, Delete) else None
        confinement.rows(node)
        confinement.columns(self._query)
        items = list(self._returning.expressions) if self._returning else []
        if not context.dialect.is_duckdb:
            is_watched = isinstance(node, Merge) and context.catalog.version < MERGE_RETURNS_SINCE
            ends_in_check = is_checked and not is_watched
            self._set_returning([*items, *([confinement.check()] if ends_in_check else []), *screened])
            return confinement.watch() if is_checked and is_watched else "", ends_in_check
        if context.catalog.is_lake and isinstance(node, Delete):
            self._query.set("this", confinement.located(node))
            return "", False
        if context.catalog.is_lake:
            self._into.set("this", stand_in(STAGED))
            self._rewriter.tables.other_reads.append(Read(STAGED, self.target.table))
        if isinstance(node, Update | Delete) and self.target.access.filters:
            confinement.mirror(node)
        is_inserted, items = isinstance(node, Insert), [*items, *screened]
        if isinstance(node, Merge):
            self._set_returning(items)
        elif items or (is_checked and is_inserted):
            confinement.returned(self._query, items, is_checked=is_checked and is_inserted)
        return confinement.watch() if is_checked and not is_inserted else "", False

    def _set_returning(self, items: Sequence[exp.Expr]) -> None:
        self._node.set("returning", phrase("RETURNING", bare_list([*items])) if items else None)


def _label(joined: exp.Expr) -> str | None:
    """By which `*` can name an item of FROM, unless it is a join."""
    source = joined.this
    if joined.args.get("joins"):
        return None
    return source.alias or (source.this.name if isinstance(source.this, exp.Table) else None)
