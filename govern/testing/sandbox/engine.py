"""An engine that has the snapshot's catalog and a fixture's rows, and can only be read."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Self

from govern.testing.sandbox.errors import Unfaithful
from govern.testing.sandbox.fixture import Fixture
from govern.testing.sandbox.stage import Stage
from proxy.catalog import Catalog, Column, Table
from proxy.engines import CopyFormat, Description, Query, Sink, Write
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.encoding.rows import Rows
from proxy.errors import READ_ONLY, SqlError
from proxy.reads import Read
from proxy.sql.plan import Plan
from proxy.wire.backend import Field, row_description


@dataclass
class _Cursor:
    rows: Rows

    async def fetch(self, count: int, sink: Sink) -> int:
        sent, self.rows = self.rows.split(count or self.rows.count)
        if not self.rows.last and not self.rows.count:
            raise Unfaithful("so many rows")
        if sent.count:
            sink.write(sent.data, sent.count)
        return sent.count

    async def close(self) -> None:
        """It holds nothing open."""


class FixtureEngine:
    """A `proxy.engines.Engine`, and its own only connection."""

    closed = False

    def __init__(self, stage: Stage, fixture: Fixture, *, needs_rows: bool) -> None:
        self.dialect = stage.dialect
        self._stage, self._fixture, self._needs_rows = stage, fixture, needs_rows
        self.plan: Plan | None = None  # of the statement that it is about to get
        self._answers: dict[str, tuple[tuple[Field, ...], Rows]] = {}

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        return self._stage.catalog

    async def connect(self) -> Self:
        return self

    async def describe(self, sql: str, parameter_types: tuple[int, ...], reads: Sequence[Read] = ()) -> Description:
        return Description((), self._answer(sql, reads)[0])

    async def open(self, query: Query) -> _Cursor:
        return _Cursor(self._answer(query.sql, query.reads)[1])

    async def run(self, query: Query, sink: Sink, *, describe: bool) -> int:
        fields, rows = self._answer(query.sql, query.reads)
        if describe:
            sink.write(row_description(fields, ()))
        return await _Cursor(rows).fetch(0, sink)

    async def write(self, query: Query, what: Write, sink: Sink) -> int:
        raise SqlError(READ_ONLY, "a test never changes data")

    async def stage(
        self, table: Table, columns: Sequence[Column], options: CopyFormat, data: AsyncIterator[bytes]
    ) -> None:
        raise SqlError(READ_ONLY, "a test never changes data")

    async def configure(self, name: str, value: str | None) -> None:
        raise Unfaithful(f"the setting {name}")

    async def show(self, name: str) -> str:
        raise Unfaithful(f"the setting {name}")

    async def transact(self, sql: str) -> None:
        """Nothing changes, so a transaction has nothing to do."""

    async def cancel(self) -> None:
        """No call is ever under way."""

    async def close(self) -> None:
        """The stage outlasts it."""

    def _answer(self, sql: str, reads: Sequence[Read]) -> tuple[tuple[Field, ...], Rows]:
        for read in reads:  # of a lake, whose engine would make a view for each
            if read.moment:
                raise Unfaithful("time travel")
            sql = sql.replace(identifier("temp", "main", read.view), self._stage.raw_name(read.table.name))
        if sql not in self._answers:
            decisions = self.plan.decisions if self.plan else {}
            self._answers[sql] = self._stage.answer(sql, self._fixture, decisions, needs_rows=self._needs_rows)
        return self._answers[sql]
