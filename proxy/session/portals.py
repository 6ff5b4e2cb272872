"""A prepared statement, and a portal: a statement bound to its parameters, which may be part-way through its rows."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from proxy.catalog import Catalog
from proxy.engines import Cursor, Query
from proxy.errors import PROTOCOL_VIOLATION
from proxy.sql.plan import Plan
from proxy.sql.statements import Statement
from proxy.wire.backend import Field


@dataclass(slots=True)
class Prepared:
    statement: Statement | None  # None for an empty one
    literals: Sequence[str]
    text: str  # that the statement came in, to place errors by
    types: tuple[int, ...] = ()
    repeated: bool = False
    told: tuple[Plan, tuple[Field, ...]] | None = None  # the columns that the client was last told of


@dataclass(slots=True)
class Trace:
    """What is known so far for one statement's audit record."""

    statement: Statement | None
    started: float
    purpose: str | None
    plan: Plan | None = None
    rows: int = 0
    outcome: Literal["allowed", "refused", "failed"] = "allowed"
    sqlstate: str | None = None


@dataclass(slots=True)
class Portal:
    prepared: Prepared
    parameters: Sequence[bytes | None] = ()
    parameter_formats: Sequence[int] = ()
    result_formats: Sequence[int] = ()
    cursor: Cursor | None = None
    plan: Plan | None = None  # that the cursor runs under
    sent_literals: Sequence[str] = ()  # that the cursor was opened with: tokens in place of values
    returned: deque[bytes] | None = None  # the rows of a write that has run, which are yet to be sent
    suspended: Trace | None = None
    finished: bool = False
    is_binary: bool = False  # of a cursor that was declared so
    is_held: bool = False  # likewise
    bars_version: int = 0  # as a held cursor's DECLARE found it
    miscount: str = PROTOCOL_VIOLATION  # the SQLSTATE for a wrong number of parameters, which depends on who gave them
    begun: int = field(default_factory=time.monotonic_ns)  # a rollback to an earlier savepoint closes it

    @property
    def is_bound(self) -> bool:
        """Whether a Bind message made it."""
        return self.miscount == PROTOCOL_VIOLATION

    def query(self, plan: Plan, catalog: Catalog) -> Query:
        prepared = self.prepared
        sql, reads = plan.sql(prepared.literals), plan.reads_with(prepared.literals)
        values = self.parameters, self.parameter_formats, self.result_formats
        return Query(sql, prepared.types, *values, prepared.repeated, reads, catalog, plan)
