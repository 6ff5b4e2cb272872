"""Keeps the state in a PostgreSQL database."""

from __future__ import annotations

import ssl
import zlib
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, Connection, Table, create_engine, event, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from govern.errors import GovernError
from govern.state.database import LOCK_SECONDS, Database

_SILENCE_SECONDS = 30
_LOCK_SPACE = 0x676F7672  # sets these advisory locks apart from other programs'
_LOCK = text(
    "SELECT set_config('synchronous_commit', 'on', true),"
    f" set_config('lock_timeout', '{LOCK_SECONDS}s', true),"
    f" set_config('idle_in_transaction_session_timeout', '{_SILENCE_SECONDS}s', true),"
    f" pg_advisory_xact_lock({_LOCK_SPACE}, :lock)"
)
# Classes of SQLSTATE whose messages are about the server, the login or the schema, and so quote no stored value.
_QUOTABLE = ("08", "25", "28", "3D", "3F", "40", "42", "53", "55", "57", "58")


class Postgres(Database):
    _json_rows = "jsonb_array_elements(CAST(%s AS jsonb))"

    def __init__(self, address: str, project: Path) -> None:
        url = _parse(address)
        engine = create_engine(
            url.set(drivername="postgresql+pg8000", query={}),
            connect_args={
                "password": url.password or "",  # with None, the driver crashes where the server asks for one
                "ssl_context": _tls(url, project),
                "timeout": _SILENCE_SECONDS,
                "application_name": "govern",
            },
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(engine, "handle_error", _drop_broken_connection)
        super().__init__(engine, "PostgreSQL")

    def _check_place(self) -> None:
        """The server sees to that."""

    def _lock(self, connection: Connection, table: Table) -> None:
        connection.execute(_LOCK, {"lock": zlib.crc32(table.name.encode()) >> 1})

    def _cell(self, index: int, column: Column[Any]) -> str:
        return f"CAST(value ->> {index} AS {column.type.compile(self._engine.dialect)})"

    def _reason(self, error: BaseException) -> str:
        match error.args:
            case [{"C": str(code), "M": str(message), **fields}]:
                raised_by_trigger = "exec_stmt_raise" in fields.values()
                quotable = code.startswith(_QUOTABLE) and not raised_by_trigger
                return f"{message if quotable else 'see the log of the server'} (SQLSTATE {code})"
        return str(error.__cause__ or error)


def _drop_broken_connection(context: ExceptionContext) -> None:
    """The driver lets some socket errors through as they are, and SQLAlchemy would use the connection again."""
    if isinstance(context.original_exception, OSError):
        context.is_disconnect = True


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # After a second @, part of the password would be taken for the host, and be printed.
    if url is None or not (url.username and url.host and url.database) or address.count("@") > 1:
        raise GovernError("the state's URL must read postgresql://USER:PASSWORD@HOST:PORT/DATABASE; write @ as %40")
    if url.query.keys() - {"sslmode", "sslrootcert"} or not all(isinstance(each, str) for each in url.query.values()):
        raise GovernError("the state's URL takes only the options sslmode and sslrootcert, once each")
    return url


def _tls(url: URL, project: Path) -> ssl.SSLContext | bool | None:
    """The driver's `ssl_context`: False is never, None is where offered, True is always but unverified."""
    authority = url.query.get("sslrootcert")
    mode = url.query.get("sslmode", "verify-full" if authority else "prefer")
    match mode, authority:
        case "disable", None:
            return False
        case "prefer", None:
            return None
        case "require", None:
            return True
        case "verify-full", None | "system":
            return ssl.create_default_context()
        case "require" | "verify-ca" | "verify-full", str(file) if file != "system":
            return _trusting(project / file, check_name=mode == "verify-full")
    raise GovernError(
        "the state's URL takes sslmode=disable, prefer, require or verify-full; "
        "or, with a file in sslrootcert, require, verify-ca or verify-full"
    )


def _trusting(authority: Path, *, check_name: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise GovernError(f"cannot read the state's sslrootcert {authority}: {error.strerror}") from None
    context.check_hostname = check_name
    return context
