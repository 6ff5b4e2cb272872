"""What differs between SQLite and PostgreSQL: how a batch is passed, and how deleted rows leave the files."""

from __future__ import annotations

import time
from collections.abc import Sequence
from itertools import chain
from typing import Any, Protocol

import orjson
from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError

from vault.errors import VaultError
from vault.store.schema import holdings, keys

_PURGE_SECONDS = 5
_ROWS_AT_ONCE = 250
_LOCK_NOT_AVAILABLE = "55P03"


class Backend(Protocol):
    """A batch of questions is one JSON value in each direction, so that no driver's cost for each row counts."""

    items: str  # SQL for a table with a `key` and a `value` for each member of the object in the only parameter
    gathered: str  # SQL for the array of `{}` for each of those items, in order
    snapshot: str  # makes all that follows read one state

    def tune(self, connection: Connection) -> None: ...

    def insert(self, connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], conflict: str) -> int:
        """`conflict` is the clause that ends the statement. Tells how many rows were written."""

    def harden(self, connection: Connection) -> None:
        """Follows the making of the tables."""

    def purge(self, connection: Connection) -> None:
        """Rewrites the files without their deleted rows, or raises and says what is in the way."""


class Sqlite:
    items = "json_each(?)"
    gathered = "json_group_array({})"
    snapshot = "BEGIN"

    def tune(self, connection: Connection) -> None:
        if not connection.info.get("tuned"):
            for pragma in ("secure_delete = ON", "cache_size = -131072", "wal_autocheckpoint = 4096"):
                connection.exec_driver_sql(f"PRAGMA {pragma}").close()
            connection.info["tuned"] = True

    def insert(self, connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], conflict: str) -> int:
        """Without OR FAIL, each statement would copy the pages that it changes to a temporary file, to undo itself."""
        written, row = 0, f"({', '.join('?' * len(table.columns))})"
        for at in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[at : at + _ROWS_AT_ONCE]
            statement = f"INSERT OR FAIL INTO {table.name} VALUES {', '.join([row] * len(part))} {conflict}"
            written += connection.exec_driver_sql(statement, tuple(chain.from_iterable(part))).rowcount
        return written

    def harden(self, connection: Connection) -> None:
        """It keeps no samples of its rows."""

    def purge(self, connection: Connection) -> None:
        connection.exec_driver_sql("VACUUM")  # secure_delete misses the copies that moving a row leaves in a page
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise VaultError("another process is still reading an older state of the store")


class Postgres:
    items = "json_each_text(CAST(%s AS json)) WITH ORDINALITY AS item(key, value, place)"
    gathered = "CAST(json_agg({} ORDER BY place) AS text)"
    snapshot = "ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ"  # the pool's ping has begun a transaction

    def tune(self, connection: Connection) -> None:
        """With no statistics, the planner would scan a table once for every item, or list all who have a
        common value in order to take the first."""
        settings = (f"set_config('{name}', 'off', true)" for name in ("enable_seqscan", "enable_bitmapscan", "jit"))
        connection.exec_driver_sql(f"SELECT {', '.join(settings)}")

    def insert(self, connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]], conflict: str) -> int:
        types = ("bigint" if column.type.python_type is int else "text" for column in table.columns)
        cells = ", ".join(f"CAST(value ->> {place} AS {kind})" for place, kind in enumerate(types))
        statement = f"INSERT INTO {table.name} SELECT {cells} FROM jsonb_array_elements(CAST(%s AS jsonb)) {conflict}"
        return connection.exec_driver_sql(statement, (orjson.dumps(rows).decode(),)).rowcount

    def harden(self, connection: Connection) -> None:
        """Statistics would keep samples of the rows after they are shredded."""
        for table in (keys, holdings):
            changes = ", ".join(f"ALTER {column.name} SET STATISTICS 0" for column in table.columns)
            connection.exec_driver_sql(f"ALTER TABLE {table.name} {changes}")

    def purge(self, connection: Connection) -> None:
        connection = connection.execution_options(isolation_level="AUTOCOMMIT")
        connection.exec_driver_sql("ROLLBACK")  # of the transaction that the pool's ping began
        # While VACUUM waits for its lock, every reader waits behind it.
        connection.exec_driver_sql(f"SET lock_timeout = '{_PURGE_SECONDS}s'")
        try:
            self._rewrite(connection)
        except DBAPIError as error:
            if _LOCK_NOT_AVAILABLE in str(error.orig):
                raise VaultError("a backup or another transaction is still using the tables") from None
            raise
        finally:
            connection.invalidate()  # so that the setting ends with it

    def _rewrite(self, connection: Connection) -> None:
        """VACUUM says nothing when it keeps a row for an old transaction, or skips a table of another owner. Its
        horizon shows both."""
        deleted_before = connection.exec_driver_sql("SELECT CAST(xid(pg_current_xact_id()) AS text)").scalar_one()
        is_clean = f"""SELECT bool_and(age(relfrozenxid) < age(CAST(%s AS xid))) FROM pg_class
            WHERE oid IN (CAST('{keys.name}' AS regclass), CAST('{holdings.name}' AS regclass))"""
        deadline = time.monotonic() + _PURGE_SECONDS
        while time.monotonic() < deadline:
            connection.exec_driver_sql(f"VACUUM FULL {keys.name}, {holdings.name}")
            if connection.exec_driver_sql(is_clean, (deleted_before,)).scalar():
                return
            time.sleep(_PURGE_SECONDS / 10)
        raise VaultError("an older transaction or a replication slot still needs the rows, or another role owns them")


BACKENDS: dict[str, Backend] = {"sqlite": Sqlite(), "postgresql": Postgres()}
