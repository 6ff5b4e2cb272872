"""Keeps the state in a PostgreSQL database."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, Connection, Table, create_engine, event, text
from sqlalchemy.engine import ExceptionContext

from govern.errors import GovernError
from govern.state.database import LOCK_SECONDS, Database
from proxy.engines.postgres.address import Address, parse_url

_LOCK_SPACE = 0x676F7672  # sets these advisory locks apart from other programs'
_LOCK = text(
    "SELECT set_config('synchronous_commit', 'on', true),"
    " set_config('lock_timeout', :wait, true),"
    " set_config('idle_in_transaction_session_timeout', :idle, true),"
    f" pg_advisory_xact_lock({_LOCK_SPACE}, :lock)"
)
# Classes of SQLSTATE whose messages are about the server, the login or the schema, and so quote no stored value.
_QUOTABLE = ("08", "25", "28", "3D", "3F", "40", "42", "53", "55", "57", "58")


class Postgres(Database):
    _json_rows = "jsonb_array_elements(CAST(%s AS jsonb))"

    def __init__(self, url: str, project: Path, lock_seconds: int = LOCK_SECONDS) -> None:
        self._timeouts = {"wait": f"{lock_seconds}s", "idle": f"{3 * lock_seconds}s"}
        try:
            address = parse_url(url, project)
        except ValueError as error:
            raise GovernError(f"state in govern.yaml: {error}") from None
        if address.needs_channel_binding:
            raise GovernError("state in govern.yaml: channel_binding=require is not supported")
        engine = create_engine(
            URL.create("postgresql+pg8000", address.user, None, address.host, address.port, address.database),
            connect_args=connect_arguments(address) | {"timeout": 3 * lock_seconds},
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(engine, "handle_error", _drop_broken_connection)
        super().__init__(engine, "PostgreSQL")

    def _check_place(self) -> None:
        """The server sees to that."""

    def _lock(self, connection: Connection, table: Table) -> None:
        connection.execute(_LOCK, {"lock": zlib.crc32(table.name.encode()) >> 1, **self._timeouts})

    def _cell(self, index: int, column: Column[Any]) -> str:
        return f"CAST(value ->> {index} AS {column.type.compile(self._engine.dialect)})"

    def _reason(self, error: BaseException) -> str:
        match error.args:
            case [{"C": str(code), "M": str(message), **fields}]:
                raised_by_trigger = "exec_stmt_raise" in fields.values()
                quotable = code.startswith(_QUOTABLE) and not raised_by_trigger
                return f"{message if quotable else 'see the log of the server'} (SQLSTATE {code})"
        return str(error.__cause__ or error)


def connect_arguments(address: Address) -> dict[str, Any]:
    """What pg8000 needs besides the user, host, port and database."""
    return {
        "password": address.password or "",  # with None, the driver crashes where the server asks for one
        "unix_sock": address.socket_path,
        # To the driver, False is never and None is where offered.
        "ssl_context": False if not address.tls else address.tls if address.needs_tls else None,
        "application_name": address.startup.get("application_name", "govern"),
        "startup_params": {"options": address.startup.get("options", "")},
    }


def _drop_broken_connection(context: ExceptionContext) -> None:
    """The driver lets some socket errors through as they are, and SQLAlchemy would use the connection again."""
    if isinstance(context.original_exception, OSError):
        context.is_disconnect = True
