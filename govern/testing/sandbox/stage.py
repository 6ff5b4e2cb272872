"""Sets up the tables that a rewritten statement reads, and runs it on them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Self

from sqlglot import exp

from govern.snapshot import is_blanked
from govern.testing.sandbox.database import Database
from govern.testing.sandbox.errors import Unfaithful, Unrunnable
from govern.testing.sandbox.fixture import Fixture
from govern.testing.sandbox.foreign import FOREIGN
from govern.testing.sandbox.translation import Translated, translate
from proxy.access import Mask, TableAccess
from proxy.catalog import Catalog, Column, Table, TableName
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.store import database_name
from proxy.engines.encoding.rows import Rows
from proxy.errors import UNDEFINED_COLUMN, SqlError
from proxy.sql.dialects import DIALECTS
from proxy.sql.snippets import parse_definition
from proxy.wire.backend import Field

_NAME = r'"((?:[^"]|"")+)"'
# Strings and lone names are matched too, so that nothing inside one is taken for a table.
_QUALIFIED = re.compile(rf"'(?:[^']|'')*'|(?:{_NAME}\.)*{_NAME}")
# A snapshot does not tell a database's collation. A result must be the same in bytes' order and in a dictionary's.
_DICTIONARY_ORDER = ("default_collation = 'en'",)


class Stage:
    """One for each source. Tests take turns on it."""

    def __init__(self, catalog: Catalog, dialect: str) -> None:
        self.dialect, self._foreign = dialect, FOREIGN.get(dialect)
        self._database = "fixture" if self._foreign else database_name(catalog.database)
        self.catalog = catalog if self._foreign else replace(catalog, database=self._database)
        self._open: dict[tuple[str, ...], Database] = {}
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def raw_name(self, table: TableName) -> str:
        return identifier(self._database, table.schema, table.name)

    def answer(
        self, sql: str, fixture: Fixture, decisions: Mapping[TableName, TableAccess], *, needs_rows: bool
    ) -> tuple[tuple[Field, ...], Rows]:
        """Raises the SqlError of an unknown column, or Unrunnable."""
        if system := [name for name in decisions if name not in self.catalog.tables]:
            raise Unfaithful(f"the system table {system[0]}")
        tables = list(dict.fromkeys(each for table in self._named_in(sql) for each in self._with_beneath(table, ())))
        if needs_rows:
            _require_rows([*tables, *map(self.catalog.tables.__getitem__, decisions)], fixture)
        masked = (
            (column, decided.mask)
            for name, access in decisions.items()
            for column, decided in zip(self.catalog.tables[name].columns, access.columns, strict=False)
        )
        query = self._translated(sql, tables, masked)
        views = {each.name: self._translated(each.definition, tables, ()) for each in tables if each.definition}
        making = {each.name: ";".join(self._making(each, views.get(each.name), fixture)) for each in tables}
        fields, rows = self._run(making, query.sql, ())
        orders_text = any(each.orders_text for each in (query, *views.values()))
        if orders_text and self._run(making, query.sql, _DICTIONARY_ORDER)[1].data != rows.data:
            raise Unfaithful("a result that depends on the order of text, and so on the database's collation")
        return fields, rows

    def _translated(self, sql: str, tables: list[Table], masked: Iterable[tuple[Column, Mask]]) -> Translated:
        return (
            translate(sql, self._foreign, tables, self._database, masked) if self._foreign else Translated(sql, False)
        )

    def _run(
        self, making: Mapping[TableName, str], sql: str, settings: tuple[str, ...]
    ) -> tuple[tuple[Field, ...], Rows]:
        if settings not in self._open:
            self._open[settings] = self._closing.enter_context(Database(self._database, settings))
        database = self._open[settings]
        database.clear()
        for name, statements in making.items():
            try:
                database.execute(statements)
            except SqlError as error:
                raise Unfaithful(f"{name} ({error.message})") from None
        try:
            return database.answer(sql)
        except SqlError as error:
            if self._foreign:
                raise Unrunnable(f"DuckDB, which stands in for {self._foreign.title}, says: {error.message}") from None
            if error.sqlstate == UNDEFINED_COLUMN:  # it may be one that the caller is denied
                raise
            raise Unrunnable(error.message) from None  # whole: the proxy would withhold it, for a live row's sake

    def _making(self, table: Table, view: Translated | None, fixture: Fixture) -> Iterator[str]:
        name = self.raw_name(table.name)
        yield f"CREATE SCHEMA IF NOT EXISTS {identifier(self._database, table.name.schema)}"
        if view:
            heading = ", ".join(identifier(column.name) for column in table.columns)
            yield f"CREATE VIEW {name} ({heading}) AS {view.sql}"
            return
        columns = list(map(self._foreign.stand_in, table.columns)) if self._foreign else table.columns
        declared = (f"{identifier(c.name)} {c.type}{f' COLLATE {c.collation}' if c.collation else ''}" for c in columns)
        yield f"CREATE TABLE {name} ({', '.join(declared)})"
        if rows := fixture.rows(table):
            values = (f"({', '.join(row.get(column.name, 'NULL') for column in columns)})" for row in rows)
            yield f"INSERT INTO {name} VALUES {', '.join(values)}"

    def _named_in(self, sql: str) -> Iterator[Table]:
        """The rewriter quotes each table's name, with its schema."""
        for found in _QUALIFIED.finditer(sql):
            if found[1]:
                name = TableName(found[1].replace('""', '"'), found[2].replace('""', '"'))
                if name in self.catalog.tables:
                    yield self.catalog.tables[name]

    def _with_beneath(self, table: Table, above: tuple[TableName, ...]) -> Iterator[Table]:
        """The rewriter expands every view but one that a policy's SQL reads."""
        for beneath in self._read_by(table) if table.definition is not None and table.name not in above else ():
            yield from self._with_beneath(beneath, (*above, table.name))
        yield table

    def _read_by(self, view: Table) -> Iterator[Table]:
        dialect, path = DIALECTS[self.dialect], (view.name.schema, *self.catalog.search_path)
        known = {(dialect.key(name.schema), dialect.key(name.name)): each for name, each in self.catalog.tables.items()}
        try:
            definition = parse_definition(view.definition or "", dialect)
        except SqlError:
            raise Unfaithful(f"the view {view.name}, whose definition Govern cannot read") from None
        for node in definition.find_all(exp.Table):
            schemas = (node.db, *path) if node.db else path  # in DuckDB, that part may name the database
            found = (known.get((dialect.key(schema), dialect.key(node.name))) for schema in schemas)
            yield from islice(filter(None, found), 1)


def _require_rows(tables: list[Table], fixture: Fixture) -> None:
    """A table that was forgotten would be empty, and a test that expects no rows would pass."""
    stored = dict.fromkeys(table for table in tables if table.definition is None)
    if lacking := [str(table.name) for table in stored if fixture.rows(table) is None]:
        raise Unrunnable(f"the query reads {', '.join(lacking)}, which 'given' lacks; write [] for no rows")
    if blanked := next(filter(is_blanked, tables), None):
        advice = "retake it with `govern snapshot --keep-literals`"
        raise Unrunnable(f"the snapshot lacks the strings in the view {blanked.name}; {advice}")
