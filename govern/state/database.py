"""Transactions and bulk writes, the same on every database that can hold the state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal

import orjson
from scramp import ScramException
from sqlalchemy import Column, Connection, Engine, Table
from sqlalchemy.exc import SQLAlchemyError

from govern.errors import GovernError

LOCK_SECONDS = 10

Columns = Sequence[Sequence[object]]
OnConflict = Literal["fail", "keep", "replace"]


def storable(text: str) -> str:
    """The text with NUL and lone surrogates escaped, since no database takes them."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


class Database(ABC):
    def __init__(self, engine: Engine, place: str) -> None:
        self._engine = engine
        self._place = place

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what was committed when it began."""
        with self._reporting():
            self._check_place()
            with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self, table: Table) -> Iterator[Connection]:
        """A durable transaction, during which no other thread or process holds one for the same table."""
        with self.reading() as connection:
            self._lock(connection, table)
            yield connection
            connection.commit()
            self._check_place()

    @abstractmethod
    def exclusive(self, name: str) -> AbstractContextManager[Callable[[], bool]]:
        """Gives a function that tries to take a lock, which lasts until the block or the process ends.

        Among machines it is a lease. Once that is lost, whatever the block still writes raises LeaseLost.
        """

    def insert(self, connection: Connection, table: Table, rows: bytes, on_conflict: OnConflict = "fail") -> int:
        """Inserts a JSON array of rows, each an array of all columns in order, and tells how many were written.

        The database takes the one parameter apart itself, so neither Python's work nor its waits for the GIL grow with
        the number of rows.
        """
        cells = ", ".join(self._cell(index, column) for index, column in enumerate(table.columns))
        names = ", ".join(column.name for column in table.columns)
        # SQLite needs the WHERE, to tell the ON of a conflict from that of a join.
        statement = f"INSERT INTO {table.name} ({names}) SELECT {cells} FROM {self._json_rows} WHERE true"
        return connection.exec_driver_sql(statement + _conflict_clause(table, on_conflict), (rows.decode(),)).rowcount

    def append(self, connection: Connection, table: Table, columns: Columns) -> int:
        """As `insert`, for many rows of numbers and texts, given by column."""
        return self.insert(connection, table, orjson.dumps(list(zip(*columns, strict=True)))) if columns[0] else 0

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError, ScramException) as error:
            reason = self._reason(getattr(error, "orig", None) or error)
            # The original may quote a row.
            raise GovernError(f"cannot use the state in {self._place}: {reason}") from None

    @property
    @abstractmethod
    def _json_rows(self) -> str:
        """SQL for a table with one `value` for each item of the JSON array in the first parameter."""

    @abstractmethod
    def _cell(self, index: int, column: Column[Any]) -> str:
        """SQL for one item of `value`."""

    @abstractmethod
    def _lock(self, connection: Connection, table: Table) -> None: ...

    @abstractmethod
    def _check_place(self) -> None:
        """Raises if what is committed would not be found by the next process."""

    @abstractmethod
    def _reason(self, error: BaseException) -> str:
        """What went wrong, with no stored value and no password."""


def _conflict_clause(table: Table, on_conflict: OnConflict) -> str:
    if on_conflict == "fail":
        return ""
    if on_conflict == "keep":
        return " ON CONFLICT DO NOTHING"
    key = ", ".join(column.name for column in table.primary_key)
    changes = ", ".join(f"{column.name} = excluded.{column.name}" for column in table.columns if not column.primary_key)
    return f" ON CONFLICT ({key}) DO UPDATE SET {changes}"
