"""One statement's hold on a session's thread and on the file, from its start until its last row or its abandonment."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, Self, TypeVar

from proxy.engines.duckdb.runner import Runner
from proxy.engines.duckdb.source import Source
from proxy.engines.duckdb.spool import Spool
from proxy.engines.encoding.rows import Rows

SPOOL_BYTES = 2**28  # the most that a cursor sets aside for the sake of another session
_INTERRUPT_SECONDS = 0.005
_SPOOLING_SECONDS = 0.1

_T = TypeVar("_T")


class Job:
    """`take_back` is told of the end and whether the runner is fit for another statement; it says if it keeps it."""

    def __init__(
        self, runner: Runner, thread: Executor, source: Source, take_back: Callable[[Job, bool], bool]
    ) -> None:
        self.runner = runner
        self.ended = False
        self._thread = thread
        self._source = source
        self._take_back = take_back
        self._work: Future[Any] | None = None
        self._outcome: asyncio.Future[Any] | None = None
        self._spool: Spool | None = None
        self._spooling: Future[None] | None = None
        self._release: asyncio.Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def is_aside(self) -> bool:
        return self._release is not None

    def submit(self, step: Callable[..., _T], *arguments: object) -> asyncio.Future[_T]:
        self._work = self._thread.submit(step, *arguments)
        self._outcome = asyncio.wrap_future(self._work)
        return self._outcome

    def next_rows(self) -> Rows:
        """Runs on the thread."""
        return self._spool.take() if self._spool and not self._spool.is_empty else self.runner.next_rows()

    def make_way(self) -> None:
        """One step towards letting go of the file with rows yet to be fetched. Whoever needs the file repeats it."""
        if not self._is_busy and not (self.runner.streaming and self._spool and self._spool.size > SPOOL_BYTES):
            self._step_aside()

    async def set_aside(self) -> None:
        """Lets go of the file and of the runner, however many rows remain."""
        while not self._release:
            self._step_aside()
            if self._spooling:
                await asyncio.shield(asyncio.wrap_future(self._spooling))

    def end(self) -> None:
        if self.ended:
            return
        self.ended = True
        if self._outcome:
            # Unread, a failure would be logged by asyncio, along with the values that it quotes.
            self._outcome.add_done_callback(lambda outcome: outcome.cancelled() or outcome.exception())
        if self._take_back(self, not (self._is_busy or self.runner.streaming or self._release)):
            self._source.release(self.runner.snapshot)
        else:
            # An interrupted runner is never used again, so no late interrupt can hit another statement.
            self._let_go()
            self._interrupt()
        if self._spool:
            self._thread.submit(self._spool.close)

    @property
    def _is_busy(self) -> bool:
        return any(work and not work.done() for work in (self._work, self._spooling))

    def _step_aside(self) -> None:
        if self.runner.streaming or self._is_busy:
            self._spool = self._spool or Spool()
            self._spooling = self._thread.submit(self._read_ahead, self._spool)
        else:
            self._let_go()

    def _read_ahead(self, spool: Spool) -> None:
        deadline = time.monotonic() + _SPOOLING_SECONDS
        while self.runner.streaming and time.monotonic() < deadline:
            if not spool.add(self.runner.next_rows):
                self.runner.finish()

    def _let_go(self) -> None:
        if not self._release:
            self._release = asyncio.wrap_future(self._thread.submit(self.runner.close))
            self._release.add_done_callback(lambda _: self._source.release(self.runner.snapshot))

    def _interrupt(self) -> None:
        """Repeats, because DuckDB forgets an interrupt that comes just before a query starts."""
        if self._is_busy:
            self.runner.interrupt()
            asyncio.get_running_loop().call_later(_INTERRUPT_SECONDS, self._interrupt)
