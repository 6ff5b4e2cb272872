"""One client's session on Trino."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from proxy.catalog import Catalog, Column, Table
from proxy.engines import EMBEDDED, CopyFormat, Cursor, Description, Query, Sink, Write
from proxy.engines.duckdb.connection import DuckDBConnection
from proxy.engines.duckdb.source import Source
from proxy.engines.trino.cursor import TrinoCursor
from proxy.engines.trino.execution import Execution, Link
from proxy.engines.trino.transaction import Change
from proxy.errors import INVALID_PARAMETER_VALUE, NOT_SUPPORTED, SqlError
from proxy.reads import Read
from proxy.settings import DUCKDB_FACTS
from proxy.wire.backend import row_description


class TrinoConnection(DuckDBConnection):
    """It has the settings, the thread and the deadlines of a session on the embedded DuckDB, which has the outline."""

    def __init__(
        self, link: Link, outline: Source, shared: Callable[[frozenset[str] | None], Awaitable[Catalog]]
    ) -> None:
        super().__init__(outline)
        self._link, self._shared = link, shared
        self._cursors: set[TrinoCursor] = set()  # until Trino has been told of their end
        self._own_catalog: tuple[Catalog, Change, Catalog] | None = None

    async def describe(self, sql: str, parameter_types: tuple[int, ...], reads: Sequence[Read] = ()) -> Description:
        if sql.startswith(EMBEDDED):
            await self._source.catalog()
            return await super().describe(sql, parameter_types)
        async with self.call():
            with self._ending(await self._cursor(Query(sql))) as cursor:
                return await cursor.submit(Execution.describe, parameter_types)

    async def run(self, query: Query, sink: Sink, *, describe: bool) -> int:
        if query.sql.startswith(EMBEDDED):
            return await super().run(replace(query, catalog=await self._source.catalog()), sink, describe=describe)
        async with self.call():
            with self._ending(await self._cursor(query)) as cursor:
                fields, cursor.rows = await cursor.submit(Execution.start, query)
                if describe:
                    sink.write(row_description(fields, query.result_formats))
                return await cursor.send(0, sink)

    async def open(self, query: Query) -> Cursor:
        if query.sql.startswith(EMBEDDED):
            return await super().open(replace(query, catalog=await self._source.catalog()))
        async with self.call():
            cursor = await self._cursor(query)
            try:
                _, cursor.rows = await cursor.submit(Execution.start, query)
            except BaseException:
                cursor.end()
                raise
        return cursor

    async def write(self, query: Query, what: Write, sink: Sink) -> int:
        """Only Govern's own look at the staged rows returns any."""
        async with self.call():
            with self._ending(await self._cursor(query)) as cursor:
                if not what.returns_rows:
                    return await cursor.submit(Execution.write, query, what)
                await cursor.submit(Execution.prepare_write, what)
        return await self.run(query, sink, describe=True)

    async def stage(
        self, table: Table, columns: Sequence[Column], options: CopyFormat, data: AsyncIterator[bytes]
    ) -> None:
        raise SqlError(NOT_SUPPORTED, "COPY FROM is not supported on Trino")

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        shared, change = await self._shared(names), self._link.transaction.change
        if not change or not change.name or change.after is change.before:
            return shared
        if not self._own_catalog or self._own_catalog[0] is not shared or self._own_catalog[1] is not change:
            tables = {name: table for name, table in shared.tables.items() if name != change.name}
            tables |= {change.name: change.after} if change.after else {}
            self._own_catalog = shared, change, replace(shared, tables=tables)
        return self._own_catalog[2]

    async def transact(self, sql: str) -> None:
        if sql in ("COMMIT", "ROLLBACK"):
            self._end_cursors()
            await super().transact(sql)
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._link.transaction.run, sql)))

    async def configure(self, name: str, value: str | None) -> None:
        before = self._zone
        try:
            await super().configure(name, value)
            ZoneInfo(self._zone)
        except ZoneInfoNotFoundError:
            await super().configure(name, before)
            raise SqlError(INVALID_PARAMETER_VALUE, f'time zone "{value}" is not known') from None
        except SqlError as error:
            message, hint = (text and text.replace("a DuckDB", "a Trino") for text in (error.message, error.hint))
            raise SqlError(error.sqlstate, message or "", hint=hint) from None

    async def show(self, name: str) -> str:
        return f"{DUCKDB_FACTS[name]} (Trino)" if name == "server_version" else await super().show(name)

    async def close(self) -> None:
        if self.closed:
            return
        self._end_cursors()
        endings = [cursor.ending for cursor in self._cursors if cursor.ending]
        self._thread.submit(self._link.transaction.run, "ROLLBACK")
        self._thread.submit(self._link.client.close)
        await super().close()
        await asyncio.gather(*endings)

    async def _cursor(self, query: Query) -> TrinoCursor:
        execution = Execution(self._link, query.sql, query.catalog or await self.catalog(frozenset()), self._zone)
        cursor = TrinoCursor(self, execution, self._thread)
        self._cursors = {each for each in self._cursors if not (each.ending and each.ending.done())} | {cursor}
        return cursor

    @property
    def _zone(self) -> str:
        return self._settings.zone

    @contextmanager
    def _ending(self, cursor: TrinoCursor) -> Iterator[TrinoCursor]:
        try:
            yield cursor
        finally:
            cursor.end()

    def _end_cursors(self) -> None:
        for cursor in self._cursors:
            cursor.end()
