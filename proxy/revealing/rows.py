"""Stands between the engine and the client, and swaps stored values for clear ones, a batch at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from proxy.access import Revealer
from proxy.engines import Connection, Sink
from proxy.errors import SqlError
from proxy.sql.plan import Plan, Reveal
from proxy.wire import backend
from proxy.wire.backend import Field
from proxy.wire.framing import Reader, messages

if TYPE_CHECKING:
    from proxy.revealing.cells import ClearType

_BATCH_BYTES = 1 << 18
# For as long as a plan lasts, since a client decodes rows by the types that it was told once.
_COLUMNS: WeakKeyDictionary[Plan, list[tuple[Reveal, ClearType]]] = WeakKeyDictionary()


class Revealing:
    """One statement's rows."""

    def __init__(self, columns: list[tuple[Reveal, ClearType]], revealer: Revealer, formats: Sequence[int]) -> None:
        self._columns, self._revealer, self._formats = columns, revealer, formats

    @classmethod
    async def of(cls, plan: Plan, revealer: Revealer, formats: Sequence[int] = ()) -> Revealing:
        def columns() -> list[tuple[Reveal, ClearType]]:
            from proxy.revealing.cells import ClearType

            return [(reveal, ClearType({*map(revealer.clear_type, reveal.columns)})) for reveal in plan.reveals]

        return cls(_COLUMNS.get(plan) or _COLUMNS.setdefault(plan, await asyncio.to_thread(columns)), revealer, formats)

    def fields(self, stored: Sequence[Field]) -> tuple[Field, ...]:
        fields = list(stored)
        for reveal, clear in self._columns:
            fields[reveal.position] = clear.describe(fields[reveal.position])
        return tuple(fields)

    async def relay(self, produce: Callable[[Sink], Awaitable[int]], sink: Sink, connection: Connection) -> int:
        batcher = _Batcher(self._convert, sink, connection)
        try:
            rows = await produce(batcher)
        except SqlError as error:
            raise batcher.failure or error from None
        await batcher.flush()
        if batcher.failure:
            raise batcher.failure
        return rows

    def _convert(self, data: bytes) -> tuple[bytes, int]:
        heading, rows = b"", []
        for kind, body in messages(data):
            if kind == b"T":
                heading = backend.row_description(self.fields(list(backend.read_fields(body))), self._formats)
            else:
                rows.append(Reader(body).values())
        for (position, columns), clear in self._columns if rows else ():
            stored = [None if (cell := row[position]) is None else cell.decode() for row in rows]
            binary = bool(backend.each_format(self._formats, len(rows[0]))[position])
            cells = clear.encode(self._revealer.reveal(columns[0], stored, clear.kind), binary)
            for row, cell in zip(rows, cells, strict=True):
                row[position] = cell
        return heading + b"".join(map(backend.data_row, rows)), len(rows)


class _Batcher:
    """It keeps a failure to itself and cancels the query: raised inside the engine, one would leave the answer
    half read."""

    def __init__(self, convert: Callable[[bytes], tuple[bytes, int]], sink: Sink, connection: Connection) -> None:
        self._convert, self._sink, self._connection = convert, sink, connection
        self._waiting = bytearray()
        self.failure: Exception | None = None

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        if not self.failure:
            self._waiting += data

    async def drain(self) -> None:
        if len(self._waiting) >= _BATCH_BYTES:
            await self.flush()
            await (self._connection.cancel() if self.failure else self._sink.drain())

    async def flush(self) -> None:
        data, self._waiting = bytes(self._waiting), bytearray()
        try:
            if data:
                self._sink.write(*await asyncio.to_thread(self._convert, data))
        except Exception as error:
            self.failure = error
