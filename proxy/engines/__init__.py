"""The protocol that a query engine implements. It runs SQL that the rewriter made, and knows no policy."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from proxy.catalog import EMBEDDED, Catalog, Column, Table
from proxy.reads import Read
from proxy.wire.backend import Field
from proxy.writes import STAGED, CopyFormat, Write

__all__ = [
    "EMBEDDED",
    "STAGED",
    "Connection",
    "CopyFormat",
    "Cursor",
    "Description",
    "Engine",
    "Query",
    "Sink",
    "Write",
]


@dataclass(slots=True)
class Query:
    """Format codes are as in a Bind message: none for all text, one for all, or one each."""

    sql: str
    parameter_types: tuple[int, ...] = ()  # type ids; 0, or a missing one, is left to the engine
    parameters: Sequence[bytes | None] = ()
    parameter_formats: Sequence[int] = ()
    result_formats: Sequence[int] = ()
    repeated: bool = False  # the same text will come again, so it is worth preparing
    reads: Sequence[Read] = ()
    catalog: Catalog | None = None  # that it was rewritten for; an engine that has another by now may raise 40001
    plan: object = None  # by which a query that was sent ahead is known again


@dataclass(frozen=True, slots=True)
class Description:
    parameter_types: tuple[int, ...]
    fields: tuple[Field, ...]


class Sink(Protocol):
    """Takes whole protocol messages on their way to the client."""

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        """`rows` says how many of the messages are DataRows."""

    async def drain(self) -> None:
        """Waits while the client is behind. An engine calls it between batches, which keeps memory flat."""


class Cursor(Protocol):
    async def fetch(self, count: int, sink: Sink) -> int:
        """Writes up to `count` DataRows, or all that remain for 0, and returns how many."""

    async def close(self) -> None: ...


class Connection(Protocol):
    """One client's session. Calls come one at a time, except `cancel`. Every failure is a SqlError."""

    @property
    def closed(self) -> bool: ...

    async def describe(self, sql: str, parameter_types: tuple[int, ...], reads: Sequence[Read] = ()) -> Description: ...

    async def run(self, query: Query, sink: Sink, *, describe: bool) -> int:
        """Writes a RowDescription if asked, then every DataRow, and returns the number of rows."""

    async def open(self, query: Query) -> Cursor:
        """Only inside a transaction, whose end closes the cursor. Other calls may come between two fetches."""

    async def write(self, query: Query, what: Write, sink: Sink) -> int:
        """Only inside a transaction that was begun READ WRITE. Returns the number of rows that it wrote.

        If the statement returns rows, writes their RowDescription and DataRows.
        """

    async def stage(
        self, table: Table, columns: Sequence[Column], options: CopyFormat, data: AsyncIterator[bytes]
    ) -> None:
        """Makes STAGED, with these columns of the table and none of its constraints, and fills it from COPY's data.

        Only inside a transaction. An earlier STAGED is replaced, and none outlives the transaction or is in a catalog.
        """

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        """As `Engine.catalog`, but with this session's uncommitted changes, and its temporary tables in TEMPORARY."""

    async def transact(self, sql: str) -> None:
        """Runs a BEGIN, COMMIT, ROLLBACK, SAVEPOINT, RELEASE or SET TRANSACTION, in PostgreSQL's spelling."""

    async def configure(self, name: str, value: str | None) -> None:
        """Sets one of PostgreSQL's settings, by its lower-case name, for the session. None resets it."""

    async def show(self, name: str) -> str: ...

    async def cancel(self) -> None:
        """Makes the call under way, if there is one, fail soon with SQLSTATE 57014."""

    async def close(self) -> None: ...


class Engine(Protocol):
    @property
    def dialect(self) -> str: ...

    async def catalog(self, names: frozenset[str] | None = None) -> Catalog:
        """The catalog as of now; given `names`, at least as far as tables of those bare names go."""

    async def connect(self) -> Connection: ...

    async def close(self) -> None: ...
