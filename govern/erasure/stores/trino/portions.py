"""Runs a statement in portions if it writes to more partitions than Trino keeps open, which is 100 for each writer.

A portion is named by when its files were written, since their paths may hold partition values.
"""

from __future__ import annotations

from collections.abc import Sequence

from govern.erasure.stores.trino.session import TOO_MANY_PARTITIONS, Session
from proxy.catalog import TableName
from proxy.engines.duckdb.quoting import string
from proxy.engines.trino.client import TrinoFailure

WRITTEN = '"$file_modified_time"'
_FILES = 64


def write_in_portions(session: Session, table: TableName, start: str, condition: str = "") -> None:
    """`start` is the statement up to its WHERE."""
    if _fits(session, start, [condition], must_fit=False):
        return
    listed = f"SELECT DISTINCT {WRITTEN} FROM {session.name(table)} WHERE {condition or 'true'} ORDER BY 1"
    times = [f"TIMESTAMP {string(written)}" for (written,) in session.rows(listed)]
    waiting = [(at, min(at + _FILES, len(times))) for at in range(0, len(times), _FILES)]
    while waiting:
        first, end = waiting.pop(0)
        # A file without a live row is not listed, so each portion starts where the one before has ended.
        bounds = [f"{WRITTEN} > {times[first - 1]}" if first else "", f"{WRITTEN} <= {times[end - 1]}"]
        if not _fits(session, start, [condition, *bounds], must_fit=end - first == 1):
            waiting += [(first, middle := (first + end) // 2), (middle, end)]


def _fits(session: Session, start: str, conditions: Sequence[str], *, must_fit: bool) -> bool:
    where = " AND ".join(filter(None, conditions))
    try:
        session.write(f"{start} WHERE {where}" if where else start)
    except TrinoFailure as failure:
        if failure.name != TOO_MANY_PARTITIONS:
            raise
        session.abandoned.append(f"{failure.query}-")
        if must_fit:
            raise
        return False
    return True
