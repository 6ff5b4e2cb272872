"""Takes the proxy's events without delay, writes them from a thread of its own, and tells when it cannot."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from math import inf
from time import monotonic
from typing import Self

from govern.audit.backlog import Backlog
from govern.audit.chain import Chain
from govern.audit.encoding import Head
from govern.errors import GovernError
from govern.state import State
from proxy.evidence import Event

BATCH_EVENTS = 5_000
BATCH_SECONDS = 0.1
CHECKPOINT_SECONDS = 1.0
STALL_SECONDS = 2.0
ALARM_SECONDS = 30.0
FLUSH_SECONDS = 15.0
FLUSH_ATTEMPTS = 3

_logger = logging.getLogger("govern")


class AuditLog:
    """A `proxy.evidence.Recorder`. Opening raises GovernError unless the log can be written."""

    def __init__(self, state: State) -> None:
        self._state, self._chain = state, Chain(state)
        self._chain.checkpoint()
        self._chain.prove_writable()
        self.on_written: Callable[[Sequence[Event]], None] | None = None  # called on the writer's thread
        self._backlog = Backlog()
        self.record = self._backlog.add
        self._batch: list[Event] = []  # stays the same until it is known to be written
        self._error: str | None = None
        self._stalls_at = inf
        self._checkpoint_at = monotonic() + CHECKPOINT_SECONDS
        self._alarmed_at: float | None = None
        self._progress = threading.Condition()
        self._written = self._failures = 0
        self._closed = False
        self._wake = threading.Event()
        self._writer = threading.Thread(target=self._run, name="audit", daemon=True)
        self._writer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def failing(self) -> bool:
        if self._closed or self._error is not None:
            return True
        if monotonic() < self._stalls_at and not self._backlog.full:
            return False
        # A writer that hangs cannot say so itself.
        self._alarm("writes do not keep up")
        return True

    def flush(self) -> None:
        """Returns once every event recorded so far is written."""
        self._note_loss()
        with self._progress:
            goal, enough = self._written + len(self._backlog), self._failures + FLUSH_ATTEMPTS
            self._wake.set()
            self._progress.wait_for(lambda: self._written >= goal or self._failures >= enough, FLUSH_SECONDS)
            if self._written < goal:
                reason = self._error or "the database does not answer"
                raise GovernError(
                    f"the audit log cannot be written (records waiting: {goal - self._written}): {reason}"
                )

    def head(self) -> Head:
        """One that covers every event recorded so far."""
        self.flush()
        return Chain(self._state).head()

    def close(self) -> None:
        """Writes what waits, and stops. Raises GovernError if any record is left unwritten."""
        if self._closed:
            return
        try:
            self.flush()
        finally:
            self._closed = True
            self._wake.set()
            self._writer.join(STALL_SECONDS)

    def _run(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait(BATCH_SECONDS)
            self._wake.clear()
            last_round = self._closed
            try:
                self._write(checkpoint=last_round or monotonic() >= self._checkpoint_at)
            except Exception as error:
                # Only our own messages are known to hold nothing of a record.
                self._fail(str(error) if isinstance(error, GovernError) else type(error).__name__)
            else:
                self._recover()

    def _write(self, *, checkpoint: bool) -> None:
        self._stalls_at = monotonic() + STALL_SECONDS
        self._batch = self._batch or self._backlog.oldest(BATCH_EVENTS)
        if self._batch:
            self._chain.append(self._batch)
            if self.on_written:
                self.on_written(self._batch)
            with self._progress:
                self._backlog.remove(len(self._batch))
                self._written += len(self._batch)
                self._batch = []
                self._progress.notify_all()
        if checkpoint:
            self._chain.checkpoint()
            self._checkpoint_at = monotonic() + CHECKPOINT_SECONDS

    def _fail(self, reason: str) -> None:
        with self._progress:
            self._error = reason
            self._failures += 1
            self._progress.notify_all()
        self._alarm(reason)

    def _recover(self) -> None:
        self._error, self._stalls_at = None, inf
        if len(self._backlog) >= BATCH_EVENTS:
            self._wake.set()
        if self._backlog.full:
            return
        self._note_loss()
        if self._alarmed_at is not None:
            self._alarmed_at = None
            _logger.warning("the audit log is being written again")

    def _note_loss(self) -> None:
        if dropped := self._backlog.add_loss():
            _logger.error("%d audit records were dropped while the log could not be written", dropped)

    def _alarm(self, reason: str) -> None:
        if self._alarmed_at is None or monotonic() >= self._alarmed_at + ALARM_SECONDS:
            self._alarmed_at = monotonic()
            _logger.error("the audit log cannot be written, so statements are refused: %s", reason)
