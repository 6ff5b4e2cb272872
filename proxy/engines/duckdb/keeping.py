"""Offers a statement the kept rows that it reads. Every call here blocks, and raises DuckDB's own errors."""

from __future__ import annotations

import threading
from weakref import WeakKeyDictionary

import pyarrow as pa
from cachetools import LRUCache
from duckdb import DuckDBPyConnection

from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.duckdb.store import Stamp
from proxy.kept import Kept, kept_in

_MOST_BYTES = 256 << 20
_ENTRY_BYTES = 1 << 18  # which bounds the number of small ones
_ROWS = LRUCache[str, tuple[Stamp, pa.Table]](
    _MOST_BYTES, lambda entry: min(entry[1].nbytes + _ENTRY_BYTES, _MOST_BYTES)
)
_OFFERED = WeakKeyDictionary[DuckDBPyConnection, set[str]]()
_LOCK = threading.Lock()


def offer(handle: DuckDBPyConnection, sql: str, snapshot: Snapshot | None) -> None:
    """Without a snapshot, the connection may see what no other does, so its rows are neither reused nor kept."""
    if not kept_in(sql):
        return
    for view in _OFFERED.get(handle, ()):
        handle.unregister(view)
    offered = _OFFERED[handle] = set[str]()

    def offer_for(reader: str) -> None:
        for kept in kept_in(reader):
            if kept.view not in offered:
                offered.add(kept.view)
                handle.register(kept.view, rows_of(kept))

    def rows_of(kept: Kept) -> pa.Table:
        with _LOCK:
            known = _ROWS.get(kept.view)
        if known and snapshot and known[0] == snapshot.stamp:
            return known[1]
        offer_for(kept.sql)
        rows = handle.sql(kept.sql).to_arrow_table()
        if snapshot:
            with _LOCK:
                _ROWS[kept.view] = snapshot.stamp, rows
        return rows

    offer_for(sql)


def with_blanks(handle: DuckDBPyConnection, sql: str) -> str:
    """With a row of NULLs for the rows that are on offer, since DuckDB cannot serialize a plan that reads those."""
    for kept in kept_in(sql):
        rows = handle.view(kept.view)
        nulls = (f"NULL::{kind} AS {identifier(name)}" for name, kind in zip(rows.columns, rows.types, strict=True))
        sql = sql.replace(kept.view, f"(SELECT {', '.join(nulls)})")
    return sql
