"""Finds the newest audit records that match a set of filters, in bounded memory."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select

from govern.errors import GovernError
from govern.state import State
from govern.state.database import storable
from govern.state.schema import audit_footprints, audit_records
from proxy.evidence import Footprint

PAGE = 1_000
WINDOW = 500_000  # the most records that one statement scans, so that none runs for long

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Filters:
    user: str | None = None
    purpose: str | None = None
    source: str | None = None
    table: str | None = None
    column: str | None = None
    tag: str | None = None
    outcome: str | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Record:
    sequence: int
    time: datetime
    seconds: float
    user: str
    purpose: str | None
    source: str
    client: str
    outcome: str
    sqlstate: str | None
    rows: int
    footprint: Footprint


def search(state: State, filters: Filters, limit: int, before: int | None = None) -> Iterator[Record]:
    """The newest `limit` matches before that record, oldest first. It shows what is stored; only `verify` proves it."""
    footprint = lru_cache(256)(partial(_footprint, state))

    def matches(first: int, last: int, *, backwards: bool) -> Iterator[Record]:
        for row in _scan(state, _conditions(filters), first, last, backwards=backwards):
            try:
                record = _record(row, footprint(row.footprint))
            except (TypeError, ValueError, KeyError, OverflowError):
                raise GovernError(f"audit record {row.sequence} is damaged; run `govern audit verify`") from None
            if _touches(record.footprint, filters):
                yield record

    first = last = None
    for record in islice(matches(1, (before or 2**63) - 1, backwards=True), limit):
        first, last = record.sequence, last or record.sequence
    if first and last:
        yield from matches(first, last, backwards=False)


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    record = audit_records.c
    wanted = {
        "user_name": filters.user,
        "purpose": filters.purpose,
        "source": filters.source,
        "outcome": filters.outcome,
    }
    conditions = [record[name] == storable(value) for name, value in wanted.items() if value is not None]
    if filters.since:
        conditions.append(record.started_us >= (filters.since - _EPOCH) // _MICROSECOND)
    if filters.until:
        conditions.append(record.started_us < (filters.until - _EPOCH) // _MICROSECOND)
    # This only narrows the scan down; `_touches` decides.
    for name in filter(None, (filters.table, filters.column, filters.tag)):
        mentions = audit_footprints.c.body.contains(json.dumps(name)[1:-1], autoescape=True)
        conditions.append(record.footprint.in_(select(audit_footprints.c.digest).where(mentions)))
    return conditions


def _touches(footprint: Footprint, filters: Filters) -> bool:
    table, column, tag = filters.table, filters.column, filters.tag
    return (
        (table is None or any(f".{name}".endswith(f".{table}") for name in footprint.tables))
        and (column is None or any(f".{name}".endswith(f".{column}") for name in footprint.columns))
        and (tag is None or any(f"{name}.".startswith(f"{tag}.") for name in footprint.tags))
    )


def _scan(
    state: State, conditions: list[ColumnElement[bool]], first: int, last: int, *, backwards: bool
) -> Iterator[Row[Any]]:
    """No transaction is open while the caller has a row, however slowly it prints."""
    sequence = audit_records.c.sequence
    nearest, order = (func.max, sequence.desc()) if backwards else (func.min, sequence.asc())
    query = select(audit_records).where(*conditions).order_by(order).limit(PAGE)
    while first <= last:
        with state.database.reading() as connection:
            start = connection.scalar(select(nearest(sequence)).where(sequence.between(first, last)))
            if start is None:
                return
            end = max(first, start - WINDOW) if backwards else min(last, start + WINDOW)
            page = connection.execute(query.where(sequence.between(min(start, end), max(start, end)))).all()
        yield from page
        reached = page[-1].sequence if len(page) == PAGE else end
        first, last = (first, reached - 1) if backwards else (reached + 1, last)


def _footprint(state: State, digest: str) -> Footprint:
    with state.database.reading() as connection:
        body: Any = connection.scalar(select(audit_footprints.c.body).where(audit_footprints.c.digest == digest))
    fields = json.loads(body)
    return Footprint(
        shape=fields["shape"],
        policy_version=fields["policy_version"],
        tables=tuple(fields["tables"]),
        columns=tuple(fields["columns"]),
        tags=tuple(fields["tags"]),
        masks=tuple((column, mask) for column, mask in fields["masks"]),
        filtered=tuple(fields["filtered"]),
        revealed=tuple(fields.get("revealed", ())),
    )


def _record(row: Row[Any], footprint: Footprint) -> Record:
    return Record(
        sequence=row.sequence,
        time=_EPOCH + row.started_us * _MICROSECOND,
        seconds=row.duration_us / 1e6,
        user=row.user_name,
        purpose=row.purpose,
        source=row.source,
        client=row.client,
        outcome=row.outcome,
        sqlstate=row.sqlstate,
        rows=row.row_count,
        footprint=footprint,
    )
