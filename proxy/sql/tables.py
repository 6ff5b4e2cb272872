"""Finds the table that a name means, asks what the caller may see of it, and makes a scan of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from sqlglot import exp

from proxy.access import ColumnAccess, Mask, MaskKind, Snippet, TableAccess
from proxy.catalog import TEMPORARY, Column, Kind, Table, TableName
from proxy.errors import INSUFFICIENT_PRIVILEGE, LOCKED, NOT_SUPPORTED, TOO_COMPLEX, UNDEFINED_TABLE, Refusal
from proxy.reads import Read
from proxy.sql.context import Context
from proxy.sql.fields.paths import stacked
from proxy.sql.grammar.nodes import Query, Source, name
from proxy.sql.reads import check_moment, read_name, read_of, refuse_metadata, stand_in
from proxy.sql.scope import Output, Relation, Scan, Scope
from proxy.sql.shape import split
from proxy.sql.snippets import parse_definition
from proxy.sql.system.listing import Readable, is_dump
from proxy.sql.system.serving import Lookups, system_access
from proxy.sql.trino.names import refuse_outside
from proxy.sql.typed import Typed

MAX_SCANS = 5000
MAX_VIEW_DEPTH = 32
_CLEAR = Mask(MaskKind.CLEAR)


@dataclass(frozen=True)
class Reading:
    """Whose SQL is being bound: the caller's, a view's, or a policy's."""

    search_path: tuple[str, ...]
    views: int = 0  # how many views deep
    is_policy: bool = False


class Tables:
    def __init__(
        self,
        context: Context,
        bind_definition: Callable[[Query, Reading], Relation],
        is_safe_mask: Callable[[Snippet, Scan], bool] | None = None,
    ) -> None:
        self.context, self.lookups = context, Lookups(context)
        self.scans: list[Scan] = []  # each after those that it reads
        self.decisions: dict[Table, TableAccess] = {}
        self.names: set[str] = set()  # every bare name that was looked up, found or not
        self.needs_all = False  # whether any table of the catalog could matter
        self.secret_names: set[str] = set()  # that no error may hold, such as those of mapping tables
        self.own_names: dict[str, str] = {}  # what the caller calls each thing that is renamed
        self.other_reads: list[Read] = []  # in a lake, besides those of scans
        self._bind_definition, self._is_safe_mask = bind_definition, is_safe_mask
        self._numbers = count(1)

    @property
    def reads(self) -> tuple[Read, ...]:
        return (*(read_of(scan) for scan in self.scans if scan.view), *self.other_reads)

    def new_name(self, written: str) -> str:
        made = f"govern_{next(self._numbers)}"
        self.own_names[made] = written
        return made

    def bind(self, source: Source, scope: Scope, reading: Reading) -> Relation:
        """Repoints the source, which keeps its old name as its alias."""
        node, key = source.this, self.context.dialect.key
        written, schema = node.this, node.args.get("db")
        recurring = schema and self.context.dialect.is_duckdb and key(schema.name) == "recurring"
        if (not schema or recurring) and (cte := scope.cte(key(written.name))):
            result = replace(cte.relation, alias=None)
            source.set("this", exp.Table(this=name(cte.name), db=schema))
        elif reading.is_policy:
            result = self._unguarded(source, reading)
        else:
            result = self._guarded(source, reading)
        if moment := node.args.get("when"):
            check_moment(moment, is_stored_in_lake=bool(result.scan and result.scan.moment))
        source.this.meta.update(written.meta)
        alias = source.args.get("alias")
        if alias and alias.this:
            result.schema = None
            return result
        result.alias, result.reference = key(written.name), written.name
        namesakes = [each for each in scope.relations if each.alias == result.alias]
        if namesakes and all(each.schema not in (None, result.schema) for each in namesakes) and result.schema:
            result.reference = self.new_name(written.name)  # tables of one name from two schemas may stand side by side
        source.set("alias", exp.TableAlias(this=name(result.reference), columns=alias and alias.args["columns"]))
        return result

    def readable(self, table: Table) -> Readable | None:
        """What `SELECT *` would give the caller, or None if it would be refused."""
        if table.definition is None:
            glance = self.context.clearance.glance(table)
            return Readable(table, glance.masks, glance.is_filtered) if glance else None
        access = self.context.clearance.access(table)
        if not access.allowed:
            return None
        source = Source(this=exp.Table(this=name(table.name.name), db=name(table.name.schema)))
        try:
            outputs = self.scan(source, table, access, Reading(())).outputs
        except Refusal:
            return None
        masks = dict.fromkeys((column.name for column in table.columns), MaskKind.DENY)
        masks |= {each.origin[1].name: each.mask.kind for each in outputs if each.origin and each.mask}
        masks = {column: kind for column, kind in masks.items() if kind is not MaskKind.CLEAR}
        denies = any(each.mask.kind is MaskKind.DENY for scan in self.scans for each in scan.access.columns)
        return Readable(table, masks, bool(access.filters), is_open=not (denies or split(table.definition)[1]))

    def candidates(self, node: exp.Table, reading: Reading) -> Iterator[Table]:
        """The tables that the name could mean, in the order in which the engine tries them."""
        context, bare = self.context, node.name
        self.names.add(bare)
        if not reading.is_policy and (names_temporary(node, context) or not (node.db or reading.views)):
            yield from filter(None, [context.table(TEMPORARY, bare)])
        schemas = [node.db] if node.db else list(reading.search_path)
        if not node.db and "pg_catalog" not in schemas:
            schemas.insert(len(schemas) if context.dialect.is_duckdb else 0, "pg_catalog")
        elif context.dialect.is_duckdb and not node.catalog and context.is_database(node.db):
            schemas += reading.search_path
        if not node.catalog or context.is_database(node.catalog):
            yield from filter(None, (context.table(schema, bare) for schema in schemas))
        elif context.dialect.is_duckdb and context.dialect.key(node.catalog) == "system":  # as a view stores it
            yield from filter(context.is_system, filter(None, [context.table(node.db, bare)]))

    def _unguarded(self, source: Source, reading: Reading) -> Relation:
        table = next(self.candidates(source.this, reading), None)
        if not table:
            raise Refusal(UNDEFINED_TABLE, f"table {source.this.name} does not exist")
        self.secret_names.add(table.name.name)
        source.set("this", raw_table(table, self.context, only=bool(source.this.args.get("only"))))
        if view := self._lake_view(table):
            self.other_reads.append(Read(view, table, is_secret=True))
            source.set("this", stand_in(view))
        key, plain = self.context.dialect.key, table.definition is None
        outputs = [Output(key(column.name), Typed.of(column) if plain else None) for column in table.columns]
        source.meta["fallible"] = not plain
        return Relation(outputs, schema=key(table.name.schema))

    def _guarded(self, source: Source, reading: Reading) -> Relation:
        return self.scan(source, *self.permitted(source.this, reading), reading)

    def scan(self, source: Source, table: Table, access: TableAccess, reading: Reading) -> Relation:
        inner = self._view(table, source.this, reading) if table.definition is not None else None
        if len(self.scans) >= MAX_SCANS:
            raise Refusal(TOO_COMPLEX, f"the statement reads tables more than {MAX_SCANS} times")
        # pg_dump takes a partitioned table for a plain one, and with `--inserts` asks for ONLY its rows.
        only = bool(source.this.args.get("only")) and not (table.is_partitioned and is_dump(self.context))
        scan = Scan(table, access, self.new_name(table.name.name), {}, inner and inner[0], only)
        if view := self._lake_view(table):
            scan.view, scan.moment = view, source.this.args.get("when")
        if source.args.get("sample") and self.context.dialect.is_postgres:
            if inner:
                raise Refusal(NOT_SUPPORTED, "TABLESAMPLE can only be applied to tables")
            scan.sample = source.args["sample"].pop()  # PostgreSQL samples only real tables
            source.meta["fallible"] = True
        self.scans.append(scan)
        beneath: list[Output | None] = [*inner[1]] if inner else [None] * len(table.columns)
        outputs = [
            output
            for column, decided, below in zip(table.columns, access.columns, beneath, strict=True)
            if (output := self._output(scan, column, decided, below, reading))
        ]
        source.set("this", exp.Table(this=name(scan.name)))
        return Relation(outputs, schema=self.context.dialect.key(table.name.schema), scan=scan)

    def _lake_view(self, table: Table) -> str | None:
        is_stored = self.context.catalog.is_lake and not self.context.is_system(table)
        return read_name(next(self._numbers), table.name) if is_stored else None

    def _output(
        self, scan: Scan, column: Column, decided: ColumnAccess, below: Output | None, reading: Reading
    ) -> Output | None:
        mask = decided.mask
        overall = below.mask if below and below.mask and mask == _CLEAR else mask
        if below and below.mask and below.mask.kind is MaskKind.DENY:
            overall = below.mask
        # Inside a view a denied column is NULL, so that the view's other columns stay readable.
        if overall.kind is MaskKind.DENY and not reading.views:
            return None
        # A rule that covers a view and its table alike must not hash a hash.
        if below and below.mask and below.mask.kind is mask.kind is MaskKind.FIELDS:
            mask, overall = stacked(mask, below.mask)
        elif below and below.mask == mask:
            mask = _CLEAR
        scan.masks[column.name] = mask
        can_fail = mask.kind in (MaskKind.SQL, MaskKind.FIELDS)
        if mask.kind is MaskKind.SQL and mask.snippet and column.kind is Kind.TEXT and self._is_safe_mask:
            can_fail = not self._is_safe_mask(mask.snippet, scan)
        typed = None if can_fail or (below and not below.typed) else Typed.of(column)
        raw = None if mask != _CLEAR or column.computed else below.raw if below else (scan, column)
        protected = below.protected if below else (decided.protected,) if decided.protected else ()
        return Output(self.context.dialect.key(column.name), typed, (scan, column), raw, overall, protected)

    def permitted(self, node: exp.Table, reading: Reading) -> tuple[Table, TableAccess]:
        offset = node.this.meta.get("start")
        if self.context.dialect.is_trino:
            refuse_outside(node, self.context)
        for table in self.candidates(node, reading):
            ask = (
                partial(system_access, self.context) if self.context.is_system(table) else self.context.clearance.access
            )
            access = self.decisions[table] = self.decisions.get(table) or ask(table)
            if access.allowed:
                return table, access
            if access.complaint:
                raise Refusal(INSUFFICIENT_PRIVILEGE, f"{table.name} cannot be read: {access.complaint}", offset=offset)
            if reading.views:  # a view means the table that it was made with, and no other
                break
        if self.context.catalog.is_lake:
            self.names.add(f"{node.db}.{node.name}")  # a name that the engine does not know makes it list tables anew
            refuse_metadata(node, names_database=self.context.is_database(node.catalog))
        raise missing(node)

    def _view(self, view: Table, node: exp.Table, reading: Reading) -> tuple[Query, list[Output]]:
        if reading.views >= MAX_VIEW_DEPTH:
            raise Refusal(TOO_COMPLEX, f"views are nested more than {MAX_VIEW_DEPTH} deep")
        search_path = (view.name.schema, *self.context.catalog.search_path)
        try:
            if not view.definition:
                raise Refusal(LOCKED, "it is new or changed, and one of its tables is locked", hint="Try again later.")
            definition = parse_definition(view.definition, self.context.dialect)
            result = self._bind_definition(definition, Reading(search_path, reading.views + 1))
        except Refusal as refusal:
            if refusal.sqlstate == UNDEFINED_TABLE:  # it must not name the table beneath
                raise missing(node) from refusal
            if reading.views or refusal.sqlstate == TOO_COMPLEX:
                raise
            message = f"view {view.name} cannot be read: {refusal.message}"
            raise Refusal(refusal.sqlstate, message, hint=refusal.hint, offset=node.this.meta.get("start")) from None
        if result.complete and len(result.outputs) == len(view.columns):
            return definition, result.outputs
        return definition, [Output(None)] * len(view.columns)


def raw_table(table: Table, context: Context, *, only: bool) -> exp.Table:
    node = raw_name(table.name, context)
    node.set("only", only)
    if context.is_system(table) and context.dialect.is_duckdb:
        node.set("catalog", name("system"))
    return node


def raw_name(table: TableName, context: Context) -> exp.Table:
    if context.dialect.is_postgres:
        return exp.Table(this=name(table.name), db=name(table.schema))
    is_apart = table.schema == TEMPORARY and context.dialect.is_duckdb
    database, schema = ("temp", "main") if is_apart else (context.catalog.database, table.schema)
    return exp.Table(this=name(table.name), db=name(schema), catalog=name(database))


def names_temporary(node: exp.Table, context: Context) -> bool:
    qualifier = [context.dialect.key(part.name) for part in node.parts[:-1]]
    return qualifier == [TEMPORARY] or (context.dialect.is_duckdb and qualifier in (["temp"], ["temp", "main"]))


def missing(node: exp.Table) -> Refusal:
    """One message for a table that is not there and one that is not granted: on the caller's twin, neither is."""
    written = ".".join(part.name for part in node.parts)
    hint = "Check the name and the search_path. A table that you have no grant for does not exist for you."
    return Refusal(
        UNDEFINED_TABLE, f'relation "{written}" does not exist', hint=hint, offset=node.parts[0].meta.get("start")
    )
