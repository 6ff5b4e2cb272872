"""One of the rewriter's statements on its way through Trino. All but `cancel` blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cachetools import LRUCache

from proxy.catalog import Catalog, Table
from proxy.engines import Description, Query, Write
from proxy.engines.duckdb.parameters import read_argument
from proxy.engines.encoding.codecs import TypeId
from proxy.engines.encoding.rows import Rows
from proxy.engines.trino.client import Client, Statement, TrinoFailure
from proxy.engines.trino.directory import Listing, described_columns
from proxy.engines.trino.failures import translate
from proxy.engines.trino.parameters import literal
from proxy.engines.trino.results import Layout, carrier_of
from proxy.engines.trino.template import NO_DATA, Filled, Template, key_path
from proxy.engines.trino.transaction import Transaction
from proxy.engines.trino.types import from_text
from proxy.errors import INVALID_PARAMETER_VALUE, IO_ERROR, NOT_SUPPORTED, SchemaChanged, SqlError
from proxy.wire.backend import Field, each_format

_UNKNOWN = 705
# Otherwise the planner would work a caller's condition out on the values of hidden partitions.
_PROPERTIES = {"predicate_pushdown_use_table_properties": "false"}
_NO_ROWS = "SELECT * FROM (", ") LIMIT 0"
_DEFERRED = ("DROP TABLE", "CREATE SCHEMA", "DROP SCHEMA")
_OF_CHANGED_TABLES = ("COLUMN_NOT_FOUND", "MISMATCHED_COLUMN_ALIASES", "TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND")
_OF_CHANGED_TYPES = ("TYPE_MISMATCH", "FUNCTION_NOT_FOUND", "INVALID_COLUMN_REFERENCE")


@dataclass
class Link:
    """What a session's statements share."""

    client: Client
    listing: Listing
    transaction: Transaction
    hash_key: bytes = field(repr=False)
    inferred: LRUCache[object, tuple[int, ...]] = field(default_factory=lambda: LRUCache(128), repr=False)


class Execution:
    def __init__(self, link: Link, sql: str, catalog: Catalog, zone: str) -> None:
        """`catalog` is the one that the statement was rewritten for."""
        self._link, self._catalog, self._zone = link, catalog, zone
        self._template = Template(sql, catalog.database)
        self._filled = Filled(sql, ())
        self._statement: Statement | None = None
        self._layout: Layout | None = None
        self._is_canceled, self._is_insert = False, sql.startswith("INSERT")
        change = link.transaction.change
        own = change.name if change and not change.before else None
        self._tables = [
            catalog.tables[each] for each in self._template.tables if each in catalog.tables and each != own
        ]

    def cancel(self) -> None:
        self._is_canceled = True
        if self._statement:
            self._statement.cancel()

    def describe(self, declared: tuple[int, ...]) -> Description:
        with self._translating():
            types = self._parameter_types(declared)
            if self._is_insert:
                return Description(types, ())

            def blank(number: int, counts_rows: bool) -> str:
                return "1" if counts_rows else literal(None, types[number - 1], 0, self._zone)

            statement = self._send(self._reading(blank, _NO_ROWS))
            statement.finish()
            return Description(types, Layout(statement.columns, (), self._zone).fields)

    def start(self, query: Query) -> tuple[tuple[Field, ...], Rows]:
        with self._translating():
            statement = self._send(self._reading(self._values(query)))
            page = statement.next_page()
            if self._link.listing.has_ids:  # two columns may have swapped their names just before Trino read them
                self._look()
            self._layout = Layout(statement.columns, query.result_formats, self._zone)
            return self._layout.fields, self._layout.encode(page, last=statement.is_over)

    def next_rows(self) -> Rows:
        assert self._statement and self._layout
        with self._translating():
            return self._layout.encode(self._statement.next_page(), last=self._statement.is_over)

    def prepare_write(self, what: Write) -> None:
        """Makes the stage of an INSERT, for a query of it to go by."""
        assert what.table
        with self._translating():
            self._link.transaction.stage_for(what.table, self._catalog, is_new=False)

    def write(self, query: Query, what: Write) -> int:
        transaction = self._link.transaction
        with self._translating():
            self._look()
            if what.verb in _DEFERRED:
                transaction.defer(query.sql, what.table, self._catalog)
                return 0
            if not what.table or what.verb not in ("INSERT", "CREATE TABLE", "CREATE TABLE AS"):
                raise SqlError(NOT_SUPPORTED, f"{what.verb} is not supported on Trino")
            values = self._values(query)
            change = transaction.stage_for(what.table, self._catalog, is_new=what.verb != "INSERT")
            fill = partial(self._template.fill, values, transaction.stand_ins, target=change.stage)
            # The table comes before its rows: files of a statement that fails would otherwise belong to none, and
            # neither a rollback nor a purge would find them.
            is_copy = what.verb == "CREATE TABLE AS" and not query.sql.endswith(NO_DATA)
            if is_copy:
                self._send(fill(around=("", NO_DATA))).finish()
            statement = self._send(fill(inserts=is_copy))
            statement.finish()
            if self._link.listing.has_ids:
                self._look(is_harmless=False)
            change.after = change.after or Table(what.table, described_columns(self._link.client, change.stage))
            return statement.written or 0

    def _reading(self, value: Callable[[int, bool], str], around: tuple[str, str] = ("", "")) -> Filled:
        if not self._template.takes_checks:
            self._look()
        for table in self._tables:
            if fault := self._link.listing.fault(table):
                raise SqlError(IO_ERROR, f"a table of this statement cannot be read: {fault}")
        return self._template.fill(value, self._link.transaction.stand_ins, checked=self._tables, around=around)

    def _send(self, filled: Filled, prepared: str | None = None) -> Statement:
        link, self._filled = self._link, filled
        path = key_path(link.hash_key) if self._template.needs_key else None
        statement = self._statement = link.client.statement(filled.sql, self._zone, _PROPERTIES, path, prepared)
        if self._is_canceled:
            statement.cancel()
        return statement

    def _look(self, *, is_harmless: bool = True) -> None:
        if not self._tables:
            return
        now = self._link.listing.catalog(frozenset(table.name.name for table in self._tables))
        if any(now.tables.get(table.name) != table for table in self._tables):
            error = SchemaChanged()
            raise error if is_harmless else SqlError(error.sqlstate, error.message, hint=error.hint)

    def _values(self, query: Query) -> Callable[[int, bool], str]:
        types = self._parameter_types(query.parameter_types)
        given = list(zip(query.parameters, types, each_format(query.parameter_formats, len(types)), strict=False))
        literals = {number: literal(*given[number - 1], self._zone) for number in set(self._template.numbers)}
        counts = {number: _row_count(*given[number - 1]) for number in self._template.row_counts}
        return lambda number, counts_rows: (counts if counts_rows else literals)[number]

    def _parameter_types(self, declared: Sequence[int]) -> tuple[int, ...]:
        """Trino turns no text into a number or a date by itself, so it is asked what an untyped parameter must be."""
        template, known = self._template, [0 if each == _UNKNOWN else each for each in declared]
        known += [0] * (max(template.numbers, default=0) - len(known))
        if all(known[number - 1] for number in template.numbers):
            return tuple(each or TypeId.TEXT for each in known)
        key = template.sql, tuple(known), self._catalog
        if key not in self._link.inferred:
            found = dict.fromkeys(template.row_counts, TypeId.INT8) | self._inferred(known)
            self._link.inferred[key] = tuple(each or found.get(at, TypeId.TEXT) for at, each in enumerate(known, 1))
        return self._link.inferred[key]

    def _inferred(self, known: Sequence[int]) -> dict[int, int]:
        asked: list[int] = []

        def mark(number: int, counts_rows: bool) -> str:
            if counts_rows or known[number - 1]:
                return "1" if counts_rows else literal(None, known[number - 1], 0, self._zone)
            asked.append(number)
            return "?"

        change = self._link.transaction.change
        is_staged = change and self._is_insert and change.name == self._template.tables[0]
        target = change.stage if change and is_staged else None
        prepared = self._template.fill(mark, self._link.transaction.stand_ins, target=target).sql
        try:
            rows: list[list[Any]] = self._send(Filled("DESCRIBE INPUT govern", ()), prepared).finish()
        except TrinoFailure as failure:
            if failure.kind != "USER_ERROR" or self._is_canceled:
                raise
            return {}  # the statement itself will tell what is wrong with it
        kinds = ((asked[position], from_text(text)) for position, text in sorted(rows, reverse=True))
        return {number: carrier_of(kind).codec.type_id for number, kind in kinds if kind and kind.name != "unknown"}

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except TrinoFailure as failure:
            may_be_stale = failure.name in (*_OF_CHANGED_TABLES, *_OF_CHANGED_TYPES) or self._link.listing.has_ids
            if may_be_stale and not (self._layout or self._is_canceled):
                try:
                    self._look(is_harmless=not self._link.transaction.change)
                except TrinoFailure as second:
                    raise translate(second) from None
            raise translate(failure, self._filled.origin(failure.place)) from None


def _row_count(data: bytes | None, type_id: int, format_code: int) -> str:
    """LIMIT and OFFSET take nothing but digits."""
    value = read_argument(data, type_id, format_code).value
    if not (isinstance(value, str) and value.isascii() and value.isdigit()):
        raise SqlError(INVALID_PARAMETER_VALUE, "a number of rows must be a whole number, and not negative or NULL")
    return value
