"""One statement's hold on a session's thread and on the file, from its start until its last row or its abandonment."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, Self, TypeVar

from proxy.engines.duckdb.runner import Runner
from proxy.engines.duckdb.source import Source

_INTERRUPT_SECONDS = 0.005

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def submit(self, step: Callable[..., _T], *arguments: object) -> asyncio.Future[_T]:
        self._work = self._thread.submit(step, *arguments)
        self._outcome = asyncio.wrap_future(self._work)
        return self._outcome

    def end(self) -> None:
        if self.ended:
            return
        self.ended = True
        if self._outcome:
            # Unread, a failure would be logged by asyncio, along with the values that it quotes.
            self._outcome.add_done_callback(lambda outcome: outcome.cancelled() or outcome.exception())
        busy = self._work is not None and not self._work.done()
        if self._take_back(self, not busy and not self.runner.streaming):
            self._source.release(self.runner.snapshot)
            return
        # An interrupted runner is never used again, so no late interrupt can hit another statement.
        closing = asyncio.wrap_future(self._thread.submit(self.runner.close))
        closing.add_done_callback(lambda _: self._source.release(self.runner.snapshot))
        self._interrupt()

    def _interrupt(self) -> None:
        """Repeats, because DuckDB forgets an interrupt that comes just before a query starts."""
        if self._work and not self._work.done():
            self.runner.interrupt()
            asyncio.get_running_loop().call_later(_INTERRUPT_SECONDS, self._interrupt)
