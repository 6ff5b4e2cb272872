"""Copies every table of a SQLite state to PostgreSQL in one transaction, and reads each back before it commits."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Table, delete, insert, inspect, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.facts import read_facts
from govern.state.migrations import migrate
from govern.state.moving.original import Original
from govern.state.schema import metadata, schema_version, state_facts
from vault.store import Store
from vault.store import schema as vault_schema

_BATCH_BYTES, _BATCH_ROWS = 4 << 20, 2_000
_TABLES = {**metadata.tables, **vault_schema.metadata.tables}


class _Contents(NamedTuple):
    rows: int
    checksum: int  # a sum, since the two databases sort text differently


def copy(original: Original, target: Database, origin: str, ticket: str) -> dict[str, int]:
    """Gives each table's number of rows. An unfinished copy whose ticket begins with `origin` is replaced."""
    tables = original.tables()
    with target.reading() as connection:  # before the schema is touched: it may be another project's
        _require_vacant(connection, origin)
    migrate(target)
    Store(target)
    with target.writing(state_facts) as connection:
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(_TABLES)} IN EXCLUSIVE MODE")
        _require_vacant(connection, origin)
        for table in reversed(_TABLES.values()):
            if table in tables or table is not vault_schema.facts:  # an empty vault still has its format
                connection.execute(delete(table))
        counts = {table.name: _copy_table(original, table, target, connection) for table in tables}
        connection.execute(insert(state_facts).values([("arriving", ticket), ("leftovers", "")]))
    return counts


def _require_vacant(connection: Connection, origin: str) -> None:
    present = set(inspect(connection).get_table_names()) - {schema_version.name}
    if state_facts.name in present and read_facts(connection).get("arriving", "").startswith(origin):
        return
    for name in sorted(present):
        if name not in _TABLES or _has_rows(connection, _TABLES[name]):
            raise GovernError(f"the target database is not empty (see its table {name}); give Govern a new one")


def _has_rows(connection: Connection, table: Table) -> bool:
    query = select(1).select_from(table).limit(1)
    return bool(connection.scalar(query.where(table.c.name != "format") if table is vault_schema.facts else query))


def _copy_table(original: Original, table: Table, target: Database, connection: Connection) -> int:
    def sent() -> Iterator[bytes]:
        batch, size = [], 0
        for row in map(_encoded, original.rows(table)):
            yield row
            batch.append(row)
            if (size := size + len(row)) > _BATCH_BYTES:
                target.insert(connection, table, b"[%s]" % b",".join(batch))
                batch, size = [], 0
        target.insert(connection, table, b"[%s]" % b",".join(batch))

    try:
        written = _contents(sent())
    except orjson.JSONEncodeError:
        raise GovernError(f"the table {table.name} holds a damaged value; restore the state from a backup") from None
    if _contents(map(_encoded, _stored(table, connection))) != written:
        raise GovernError(f"the copy of the table {table.name} differs from the original, so nothing was moved")
    return written.rows


def _stored(table: Table, connection: Connection) -> Iterator[Sequence[Any]]:
    """Through a cursor, since the driver would hold the whole of a plain result in memory."""
    connection.exec_driver_sql(f"DECLARE copied CURSOR FOR SELECT {', '.join(table.columns.keys())} FROM {table.name}")
    while rows := connection.exec_driver_sql(f"FETCH {_BATCH_ROWS} FROM copied").all():
        yield from rows
    connection.exec_driver_sql("CLOSE copied")


def _encoded(row: Sequence[Any]) -> bytes:
    return orjson.dumps(tuple(row))


def _contents(rows: Iterable[bytes]) -> _Contents:
    count = checksum = 0
    for row in rows:
        count, checksum = count + 1, checksum + int.from_bytes(hashlib.sha256(row).digest())
    return _Contents(count, checksum)
