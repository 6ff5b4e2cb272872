"""Sends an execution's rows to the client, as many at a time as it asks for."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from proxy.engines import Sink
from proxy.engines.duckdb.cursor import Caller
from proxy.engines.encoding.rows import Rows
from proxy.engines.trino.execution import Execution
from proxy.errors import UNDEFINED_CURSOR, SqlError

_T = TypeVar("_T")
_CANCELERS = ThreadPoolExecutor(8, "trino-cancel")


class TrinoCursor:
    def __init__(self, connection: Caller, execution: Execution, thread: Executor) -> None:
        self.rows: Rows | None = None
        self.ending: asyncio.Future[None] | None = None
        self._connection, self._execution, self._thread = connection, execution, thread

    def submit(self, step: Callable[..., _T], *arguments: object) -> asyncio.Future[_T]:
        outcome = asyncio.wrap_future(self._thread.submit(step, self._execution, *arguments))
        # Unread, a failure would be logged by asyncio, along with the values that it quotes.
        outcome.add_done_callback(lambda done: done.cancelled() or done.exception())
        return outcome

    async def fetch(self, count: int, sink: Sink) -> int:
        async with self._connection.call():
            try:
                return await self.send(count, sink)
            except BaseException:
                self.end()
                raise

    async def close(self) -> None:
        self.end()

    def end(self) -> None:
        """From another thread than the session's, which may be waiting for Trino."""
        self.rows = None
        self.ending = self.ending or asyncio.wrap_future(_CANCELERS.submit(self._execution.cancel))

    async def send(self, count: int, sink: Sink) -> int:
        sent = 0
        while self.rows and not self.ending:
            rows, self.rows = self.rows.split(count - sent if count else self.rows.count)
            sent += rows.count
            is_done = rows.last or (count > 0 and sent == count)
            # The thread fetches the next page while this one goes out. Trino holds back the rest.
            following = None if is_done else self.submit(Execution.next_rows)
            if rows.count:
                sink.write(rows.data, rows.count)
            if not following:
                return sent
            await sink.drain()
            self.rows = await following
        raise SqlError(UNDEFINED_CURSOR, "the cursor is closed")
