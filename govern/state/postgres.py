"""Keeps the state in a PostgreSQL database."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Table, event, text

from govern.errors import GovernError
from govern.state.database import LOCK_SECONDS, Database
from govern.state.leases import LOCK_SPACE, Lease, acting_under, fence
from govern.state.schema import audit_records
from proxy.engines.postgres.address import parse_url
from proxy.engines.postgres.pooling import pooled_engine

# A process that stalls in a transaction is cut off after so many seconds, and its locks go to the others.
_IDLE_READING = 360
_IDLE_AUDITING = 5  # every server's statements depend on this lock
_LOCK = text(
    "SELECT set_config('synchronous_commit', 'on', true),"
    " set_config('lock_timeout', :wait, true),"
    " set_config('idle_in_transaction_session_timeout', :idle, true),"
    f" pg_advisory_xact_lock({LOCK_SPACE}, :lock)"
)
# Classes of SQLSTATE whose messages are about the server, the login or the schema, and so quote no stored value.
_QUOTABLE = ("08", "25", "28", "3D", "3F", "40", "42", "53", "55", "57", "58")

# It logs a traceback for each broken connection that it closes. Whoever used that connection has been told already.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


class Postgres(Database):
    _json_rows = "jsonb_array_elements(CAST(%s AS jsonb))"

    def __init__(self, url: str, project: Path, lock_seconds: int = LOCK_SECONDS) -> None:
        self._lock_seconds = lock_seconds
        try:
            address = parse_url(url, project)
        except ValueError as error:
            raise GovernError(f"state in govern.yaml: {error}") from None
        if address.needs_channel_binding:
            raise GovernError("state in govern.yaml: channel_binding=require is not supported")
        super().__init__(pooled_engine(address, 3 * lock_seconds), "PostgreSQL")
        event.listen(self._engine, "connect", _limit_idling)

    @contextmanager
    def exclusive(self, name: str) -> Iterator[Callable[[], bool]]:
        with closing(self.lease(name)) as lease, acting_under(lease):
            yield lease.take

    def lease(self, name: str) -> Lease:
        return Lease(self._engine, name, self._reporting)

    def _check_place(self) -> None:
        """The server sees to that."""

    def _lock(self, connection: Connection, table: Table) -> None:
        idle = _IDLE_AUDITING if table is audit_records else 3 * self._lock_seconds
        timeouts = {"wait": f"{self._lock_seconds}s", "idle": f"{idle}s"}
        connection.execute(_LOCK, {"lock": zlib.crc32(table.name.encode()) >> 1, **timeouts})
        fence(connection)

    def _cell(self, index: int, column: Column[Any]) -> str:
        kind = column.type.compile(self._engine.dialect).partition(" COLLATE ")[0]
        return f"CAST(value ->> {index} AS {kind})"

    def _reason(self, error: BaseException) -> str:
        match error.args:
            case [{"C": str(code), "M": str(message), **fields}]:
                raised_by_trigger = "exec_stmt_raise" in fields.values()
                quotable = code.startswith(_QUOTABLE) and not raised_by_trigger
                return f"{message if quotable else 'see the log of the server'} (SQLSTATE {code})"
        return str(error.__cause__ or error)


def _limit_idling(connection: Any, _: object) -> None:
    connection.cursor().execute(f"SET idle_in_transaction_session_timeout = '{_IDLE_READING}s'")
    connection.commit()
