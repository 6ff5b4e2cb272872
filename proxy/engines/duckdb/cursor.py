"""Sends a job's rows to the client, as many at a time as it asks for."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from proxy.engines import Sink
from proxy.engines.duckdb.job import Job
from proxy.engines.encoding.rows import Rows
from proxy.errors import UNDEFINED_CURSOR, SqlError


class Caller(Protocol):
    def call(self) -> AbstractAsyncContextManager[None]:
        """Makes what runs inside it subject to cancel requests and the timeout."""


class DuckDBCursor:
    def __init__(self, connection: Caller, job: Job, rows: Rows) -> None:
        self._connection = connection
        self._job = job
        self._rows = rows

    async def fetch(self, count: int, sink: Sink) -> int:
        async with self._connection.call():
            try:
                return await self.send(count, sink)
            except BaseException:
                self._job.end()
                raise

    async def close(self) -> None:
        self._job.end()

    async def send(self, count: int, sink: Sink) -> int:
        sent = 0
        while True:
            if self._job.ended:
                raise SqlError(UNDEFINED_CURSOR, "the cursor is closed")
            rows, self._rows = self._rows.split(count - sent if count else self._rows.count)
            sent += rows.count
            done = rows.last or (count > 0 and sent == count)
            # The thread encodes the next batch while this one goes out.
            following = None if done else self._job.submit(self._job.next_rows)
            if rows.count:
                sink.write(rows.data, rows.count)
            if not following:
                return sent
            await sink.drain()
            self._rows = await following
