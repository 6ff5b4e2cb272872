"""A turn among machines, which ends when its holder dies or falls silent, and which then fences that holder off.

The turn is an advisory lock of a session that the server ends after `LEASE_SECONDS` of silence, so no machine's clock
counts. Each holder also gets the next term, which every transaction of theirs compares before it writes.
"""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar

from sqlalchemy import Connection, Engine, select, text
from sqlalchemy.exc import SQLAlchemyError

from govern.errors import GovernError
from govern.state.schema import leases

LEASE_SECONDS = 10.0
LOCK_SPACE = 0x676F7672  # sets these advisory locks apart from other programs'
_BEATS = 5  # in one lease

_TRY_LOCK = text(
    f"SELECT CASE WHEN pg_try_advisory_lock({LOCK_SPACE}, :lock) THEN set_config('synchronous_commit', 'on', false)"
    " || set_config('idle_session_timeout', :idle, false)"
    " || set_config('idle_in_transaction_session_timeout', :idle, false) END"
)
_FIRST_TERM = text("INSERT INTO leases VALUES (:name, 0) ON CONFLICT DO NOTHING")
_NEXT_TERM = text(
    "UPDATE leases SET term = term + 1"
    " WHERE name = (SELECT name FROM leases WHERE name = :name FOR UPDATE SKIP LOCKED) RETURNING term"
)

_held: ContextVar[tuple[Lease, ...]] = ContextVar("leases", default=())


class LeaseLost(GovernError):
    def __init__(self) -> None:
        super().__init__("this process stalled or lost the state's database, and its turn is over; another one goes on")


class Lease:
    """May be shared between threads. It must be closed, whether or not it was taken."""

    def __init__(self, engine: Engine, name: str, reporting: Callable[[], AbstractContextManager[None]]) -> None:
        self._engine, self._name, self._reporting = engine, name, reporting
        self._connection: Connection | None = None
        self._term: int | None = None
        self._may_hold_lock = False
        self._using, self._over = threading.Lock(), threading.Event()

    def take(self) -> bool:
        """Does not wait: neither for the holder, nor for a former one who is still committing."""
        with self._using, self._reporting():
            if self._term is None and not self._over.is_set():
                self._connection = self._connection or self._engine.connect()
                self._term = self._next_term(self._connection)
                if self._term is not None:
                    threading.Thread(target=self._keep, name=f"lease of {self._name}", daemon=True).start()
        return self._term is not None

    def confirm(self) -> None:
        """Renews it, or raises LeaseLost."""
        with self._using:
            if self._connection and self._term is not None and not self._over.is_set():
                try:
                    self._connection.exec_driver_sql("SELECT 1")
                    self._connection.commit()
                except (SQLAlchemyError, OSError):
                    self._over.set()  # for good: a new session would answer, and hold no lock
            if self._over.is_set():
                raise LeaseLost

    def fence(self, connection: Connection) -> None:
        """Raises LeaseLost, or else keeps the next term from beginning until this transaction has ended."""
        term = select(leases.c.term).where(leases.c.name == self._name).with_for_update(read=True)
        if self._term is not None and (self._over.is_set() or connection.scalar(term) != self._term):
            raise LeaseLost

    def close(self) -> None:
        self._over.set()
        with self._using, suppress(SQLAlchemyError, OSError):
            if self._connection and self._may_hold_lock:
                self._connection.invalidate()  # the lock and the settings end with the session
            if self._connection:
                self._connection.close()

    def _next_term(self, connection: Connection) -> int | None:
        asked = {"lock": _lock_of(self._name), "idle": f"{LEASE_SECONDS}s", "name": self._name}
        self._may_hold_lock, term = True, None  # also if the answer never comes
        self._may_hold_lock = bool(connection.scalar(_TRY_LOCK, asked))
        if self._may_hold_lock:
            connection.execute(_FIRST_TERM, asked)
            term = connection.scalar(_NEXT_TERM, asked)
        connection.commit()  # an open transaction would hold back the purge of the vault
        return term

    def _keep(self) -> None:
        with suppress(LeaseLost):
            while not self._over.wait(LEASE_SECONDS / _BEATS):
                self.confirm()


@contextmanager
def acting_under(lease: Lease) -> Iterator[None]:
    """Once it is taken, all that the block writes to the state and the vault is fenced by it."""
    before = _held.set((*_held.get(), lease))
    try:
        yield
    finally:
        _held.reset(before)


def confirm_lease() -> None:
    """Comes just before an act outside the state. Without a lease it does nothing."""
    for lease in _held.get():
        lease.confirm()


def is_under_lease() -> bool:
    return bool(_held.get())


def fence(connection: Connection) -> None:
    for lease in _held.get():
        lease.fence(connection)


def is_free(connection: Connection, name: str) -> bool:
    query = f"SELECT pg_try_advisory_xact_lock_shared({LOCK_SPACE}, {_lock_of(name)})"
    return bool(connection.exec_driver_sql(query).scalar())


def _lock_of(name: str) -> int:
    return zlib.crc32(f"{name} turn".encode()) >> 1
