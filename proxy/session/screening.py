"""Shows a transaction's written rows to their screens: after each write, and at its commit if the list has changed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence

from proxy.access import UNKNOWN, Authority, Screen
from proxy.catalog import Catalog, Kind, TableName
from proxy.engines import Connection, CopyFormat, Query, Sink, Write
from proxy.errors import INSUFFICIENT_PRIVILEGE, SCHEMA_CHANGED, Refusal, SqlError
from proxy.session.portals import Portal
from proxy.sql.inspection import BASELINE, Given, Hole, Inspection
from proxy.sql.shape import unquote
from proxy.wire.backend import each_format
from proxy.wire.results import Discard, last_texts

_BATCH_BYTES = 1 << 20
_KEPT_BYTES = 64 << 20  # of one transaction's rows, for a second look at its commit
_INLINE_BYTES = 2048  # less work than a hop to a thread
_INTEGERS, _TEXTS = (20, 21, 23), (25, 1042, 1043)


class Screening:
    """One session's."""

    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._version: int | None = None  # of the list, as the open transaction's first write found it
        self._was_empty = False  # for any of its writes, which then had no screen
        self._kept: list[tuple[Screen, TableName, bytes]] = []
        self._room = _KEPT_BYTES

    async def begin_write(self) -> bool:
        """Comes before the write is planned. Tells whether anybody is barred."""
        version = await self.current_version()
        if self._version is None:
            self._version = version
        self._was_empty |= not version
        return bool(version)

    def end(self) -> None:
        self._version, self._was_empty, self._kept, self._room = None, False, [], _KEPT_BYTES

    async def before_commit(self, is_screened: Callable[[], bool]) -> None:
        """`is_screened` tells whether any written table has a screen by now."""
        if self._version is None or await self.current_version() in (0, self._version):
            return
        if self._room < 0 or (self._was_empty and is_screened()):
            message = "somebody was erased while this transaction was open, and nothing was written"
            raise SqlError(SCHEMA_CHANGED, message, hint="Run it again.")
        for screen, table, rows in self._kept:
            if await _bars(screen, rows):
                raise _refusal(table)

    async def ahead(
        self, inspection: Inspection, table: TableName, portal: Portal, connection: Connection, catalog: Catalog
    ) -> None:
        """Before the statement runs."""
        if inspection.given and await _bars_given(inspection, portal):
            raise _refusal(table)
        if inspection.ahead:
            rows = Screened(inspection.screen, table, Discard())
            await connection.run(Query(inspection.ahead, catalog=catalog), rows, describe=False)
            await rows.conclude()
        if inspection.baseline:
            await connection.stage(catalog.tables[table], [BASELINE], CopyFormat(), _no_data())
            await connection.write(Query(inspection.baseline, catalog=catalog), Write("INSERT", table), Discard())

    def sink(self, inspection: Inspection, table: TableName, sink: Sink) -> Screened:
        def keep(rows: bytes) -> None:
            self._room -= len(rows)
            if self._room < 0:
                self._kept.clear()
            else:
                self._kept.append((inspection.screen, table, rows))

        return Screened(inspection.screen, table, sink, keep)

    async def afterwards(
        self, inspection: Inspection, table: TableName, connection: Connection, catalog: Catalog
    ) -> None:
        rows = self.sink(inspection, table, Discard())
        await connection.run(
            Query(inspection.afterwards, reads=inspection.reads, catalog=catalog), rows, describe=False
        )
        await rows.conclude()

    async def current_version(self) -> int:
        if self._authority.bars_are_stale():
            await asyncio.to_thread(self._authority.refresh_bars)
        return self._authority.bars_version


class Screened:
    """A sink for rows that end in a screen's columns. It hands them on, and gives its verdict once all have come."""

    def __init__(
        self, screen: Screen, table: TableName, sink: Sink, keep: Callable[[bytes], None] | None = None
    ) -> None:
        self._screen, self._table, self._sink, self._keep = screen, table, sink, keep
        self._pending, self._is_barred = bytearray(), False

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        if not self._is_barred:
            self._pending += data
            self._sink.write(data, rows)

    async def drain(self) -> None:
        if len(self._pending) >= _BATCH_BYTES:
            await self._look()

    async def conclude(self) -> None:
        await self._look()
        if self._is_barred:
            raise _refusal(self._table)

    async def _look(self) -> None:
        rows, self._pending = bytes(self._pending), bytearray()
        self._is_barred |= await _bars(self._screen, rows)
        if self._keep and not self._is_barred:
            self._keep(rows)


async def _bars(screen: Screen, data: bytes) -> bool:
    def bars() -> bool:
        return screen.bars(last_texts(data, len(screen.columns)))

    return bars() if len(data) < _INLINE_BYTES else await asyncio.to_thread(bars)


async def _bars_given(inspection: Inspection, portal: Portal) -> bool:
    formats = each_format(portal.parameter_formats, len(portal.parameters))

    def cell(given: Given) -> str | None:
        if not isinstance(given, Hole):
            return given and UNKNOWN
        return (
            _parameter(given, portal, formats) if given.is_parameter else unquote(portal.prepared.literals[given.place])
        )

    def bars() -> bool:
        return inspection.screen.bars([list(map(cell, row)) for row in inspection.given])

    return bars() if len(inspection.given) < _INLINE_BYTES // 64 else await asyncio.to_thread(bars)


def _parameter(hole: Hole, portal: Portal, formats: Sequence[int]) -> str | None:
    if not 0 <= hole.place < len(portal.parameters) or (value := portal.parameters[hole.place]) is None:
        return None
    declared = next(iter(portal.prepared.types[hole.place :]), 0)
    if not formats[hole.place] or declared in _TEXTS or (not declared and hole.kind is Kind.TEXT):
        return _text(value)
    if declared in _INTEGERS or (not declared and hole.kind is Kind.INTEGER):
        return str(int.from_bytes(value[:8], signed=True))
    return UNKNOWN


def _text(cell: bytes) -> str:
    return str(cell, errors="replace")


async def _no_data() -> AsyncIterator[bytes]:
    yield b""


def _refusal(table: TableName) -> Refusal:
    message = f"a row for {table} names somebody who was erased, so nothing was written"
    hint = "Leave that row out. If they have signed up again, or their key is now another's, ask for `govern readmit`."
    return Refusal(INSUFFICIENT_PRIVILEGE, message, hint=hint)
