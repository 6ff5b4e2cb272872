"""Plans CREATE TABLE and CREATE VIEW."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from proxy.catalog import TEMPORARY, Column, Kind, Table, TableName
from proxy.changes import Change, Created, Dropped, Renamed
from proxy.errors import DUPLICATE_TABLE, NOT_SUPPORTED, Refusal
from proxy.sql.grammar.definitions import Create
from proxy.sql.grammar.nodes import Query, Source, name, phrase
from proxy.sql.grammar.writer import write
from proxy.sql.plan import Writing
from proxy.sql.rewriter import Rewriter
from proxy.sql.tables import Reading, raw_name, raw_table
from proxy.sql.writes.actions import refuse_on_lake
from proxy.sql.writes.elements import admit_element
from proxy.sql.writes.filling import defaulted, filled, refuse_clear_values
from proxy.sql.writes.names import new_name, require_name, require_ownership
from proxy.sql.writes.permits import Permits, place
from proxy.sql.writes.traces import GIVEN
from proxy.sql.writes.tracing import Tracer
from proxy.sql.writes.view_stars import spell_out_stars
from proxy.writes import Write

_NEW = "govern_new"


class Creation:
    def __init__(self, create: Create, rewriter: Rewriter) -> None:
        self._create, self._rewriter, self._context = create, rewriter, rewriter.context
        self._name = new_name(create.table, self._context, is_temporary=create.lifetime == "TEMPORARY")
        rewriter.tables.names.add(self._name.name)
        self._existing = self._context.table(self._name.schema, self._name.name)

    def plan(self, declared: Sequence[int]) -> tuple[str, Writing]:
        """IF NOT EXISTS never reaches the engine: a table that another made meanwhile would lose its lineage."""
        create, context, verb = self._create, self._context, f"CREATE {self._create.kind}"
        self._rewriter.tables.decisions.setdefault(self._table(()), context.clearance.access(self._table(())))
        require_name(self._table(()), create.table, context)
        is_plain_copy = create.kind == "TABLE" and create.query and self._name.schema != TEMPORARY
        if context.catalog.is_lake and (not is_plain_copy or create.replaces or create.lifetime):
            raise refuse_on_lake("This form of CREATE")
        if self._existing and create.if_new:
            return "", Writing(Write(verb, self._name), verb)
        if self._existing:
            self._require_replacement(self._existing)
        if not create.query:
            return self._empty_table()
        return self._view(create.query, declared) if create.kind == "VIEW" else self._copy(create.query, declared)

    def _require_replacement(self, existing: Table) -> None:
        node, permits = self._create.table, Permits(self._rewriter.tables)
        target = permits.of(existing)
        if not (self._create.replaces and target.access.allowed):
            raise Refusal(DUPLICATE_TABLE, f'relation "{node.name}" already exists', offset=place(node))
        require_ownership(target, node, permits)

    def _empty_table(self) -> tuple[str, Writing]:
        elements, key = self._create.elements, self._context.dialect.key
        names = self._stored([element.added.name for element in elements if element.added])
        for element in elements:
            admit_element(element, self._name, set(map(key, names)), None, self._rewriter)
        defaults = {element.given.name: frozenset({GIVEN}) for element in elements if element.given}
        changes = self._replacing(lambda table: (Created(table, tuple(names)), *defaulted(table, defaults)))
        refuse_clear_values(self._table(names), defaults, changes, self._context)
        sql = self._opening(exp.Tuple(expressions=[element.sql for element in elements]))
        return write(sql, marks=True), Writing(Write("CREATE TABLE", self._name), "CREATE TABLE", changes)

    def _copy(self, query: Query, declared: Sequence[int]) -> tuple[str, Writing]:
        create, context, rewriter = self._create, self._context, self._rewriter
        self._bind(query, declared)
        tracer = Tracer(rewriter.tables.scans, context.dialect)
        shape, read = tracer.query(query), {scan.table.name for scan in rewriter.tables.scans}
        rewriter.substitute(query, rewriter.fence(query, is_statement=True))
        listed = [each.name for each in create.names]

        def fill(names: Sequence[str]) -> tuple[Change, ...]:
            names = self._stored([*listed, *names[len(listed) :]])
            traces = shape.renamed([*map(context.dialect.key, listed)]).spread([*map(context.dialect.key, names)])
            values, table = dict(zip(names, traces, strict=True)), self._table(names)

            def made(own: TableName) -> tuple[Change, ...]:
                rows = () if create.has_no_data else read
                return Created(own, tuple(names)), *filled(
                    replace(table, name=own), values, rows, tracer.blended, context
                )

            changes = self._replacing(made)
            refuse_clear_values(table, {} if create.has_no_data else values, changes, context)
            return changes

        probe = write(query, marks=True)
        if context.catalog.is_lake:
            source = Source(this=exp.Subquery(this=query), alias=exp.TableAlias(this=name(_NEW), columns=create.names))
            sql = phrase("SELECT * FROM", source, "LIMIT 0" if create.has_no_data else None)
        else:
            sql = phrase(self._opening(self._names()), "AS", query, "WITH NO DATA" if create.has_no_data else None)
        tag = "CREATE TABLE AS" if create.has_no_data else "SELECT {}"
        return write(sql, marks=True), Writing(Write("CREATE TABLE AS", self._name), tag, probe=probe, fill=fill)

    def _view(self, query: Query, declared: Sequence[int]) -> tuple[str, Writing]:
        """The view keeps the caller's own query, so that each reader gets their own masks and none is stored."""
        rewriter, stored = self._rewriter, query.copy()
        sources = list(zip(query.find_all(Source), stored.find_all(Source), strict=True))
        selects = list(zip(query.find_all(exp.Select), stored.find_all(exp.Select), strict=True))
        self._bind(query, declared)
        for seen, select in selects:
            if "widths" in seen.meta:  # the arguments of a session function are never bound
                spell_out_stars(seen, select, self._context.dialect)
        if rewriter.lookups or rewriter.parameters:
            raise Refusal(NOT_SUPPORTED, "a view can have no parameter, and cannot call tokenize")
        scans = {scan.name: scan for scan in rewriter.tables.scans}
        for bound, source in sources:
            if isinstance(bound.this, exp.Table) and (scan := scans.get(bound.this.name)):
                source.set("this", raw_table(scan.table, self._context, only=scan.only))
        rewriter.substitute(query, rewriter.fence(query, is_statement=True))
        sql = phrase(self._opening(self._names()), "AS", stored)

        def fill(names: Sequence[str]) -> tuple[Change, ...]:
            return self._replacing(lambda view: (Created(view, tuple(names), is_view=True),))

        what = Write("CREATE VIEW", self._name)
        return write(sql, marks=True), Writing(what, "CREATE VIEW", probe=write(query, marks=True), fill=fill)

    def _bind(self, query: Query, declared: Sequence[int]) -> None:
        # Inside a holder the query's select list is not the outermost, so `detokenize` is refused.
        with self._rewriter.admitting(Query(this=phrase(query)), declared):
            self._rewriter.bind(query, Reading(self._context.search_path))

    def _replacing(self, made: Callable[[TableName], tuple[Change, ...]]) -> tuple[Change, ...]:
        """The new table may be filled from the one that it replaces."""
        if not self._existing:
            return made(self._name)
        new = TableName(self._name.schema, _NEW)
        return *made(new), Dropped(self._existing.name), Renamed(new, self._name)

    def _opening(self, columns: exp.Expr | None) -> exp.Expr:
        create, is_temporary = self._create, self._name.schema == TEMPORARY
        table = raw_name(self._name, self._context)
        if is_temporary and self._context.dialect.is_duckdb:
            table = exp.Table(this=table.this)
        manner = "OR REPLACE" if self._existing else None, "TEMPORARY" if is_temporary else create.lifetime
        return phrase("CREATE", *manner, create.kind, table, columns, create.on_commit)

    def _stored(self, names: list[str]) -> list[str]:
        return [each.lower() for each in names] if self._context.dialect.is_trino else names

    def _names(self) -> exp.Expr | None:
        return exp.Tuple(expressions=self._create.names) if self._create.names else None

    def _table(self, names: Sequence[str]) -> Table:
        return Table(self._name, tuple(Column(each, "text", Kind.TEXT) for each in names))
