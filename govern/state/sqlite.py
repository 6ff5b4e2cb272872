"""Keeps the state in a SQLite file."""

from __future__ import annotations

import fcntl
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, QueuePool, Table, create_engine

from govern.errors import GovernError
from govern.state.database import LOCK_SECONDS, Columns, Database
from govern.state.files import opened_folder, reporting

_ROWS_AT_ONCE = 128


class Sqlite(Database):
    _json_rows = "json_each(?)"

    def __init__(self, path: Path, lock_seconds: int = LOCK_SECONDS) -> None:
        self._path, self._lock_seconds = path.absolute(), lock_seconds
        engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, hide_parameters=True)
        super().__init__(engine, str(path))
        with self._reporting(), opened_folder(path.parent) as folder:
            # A switch to WAL does not wait for its turn, as other statements do.
            fcntl.flock(folder, fcntl.LOCK_EX)
            # SQLite gives its side files this mode too. Closing a file that is in use would drop this process's locks.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            # While one connection is open the side files stay, so any change to them is somebody else's doing.
            self._anchor = engine.connect()
            self._anchor.exec_driver_sql("PRAGMA page_size = 16384")  # a batch then makes fewer, larger writes
            self._anchor.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            self._anchor.exec_driver_sql("PRAGMA schema_version").all()
            self._opened = self._files()

    def close(self) -> None:
        self._anchor.close()
        super().close()

    @contextmanager
    def exclusive(self, name: str) -> Iterator[Callable[[], bool]]:
        path = self._path.with_name(f"{name}.lock")
        with reporting(path):
            path.touch(mode=0o600)
            file = path.open("rb")

        def take() -> bool:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            return False

        with file:
            yield take

    def append(self, connection: Connection, table: Table, columns: Columns) -> int:
        """Bound values cost SQLite a third of what JSON does, and one that all the rows share is bound only once."""
        size = len(columns[0])
        whole, written = size - size % _ROWS_AT_ONCE, 0
        if whole:
            varying, shared, cells = [columns[0]], [], ["column1"]
            for column in columns[1:]:
                if column[0] == column[-1] and column.count(column[0]) == size:
                    shared.append(column[0])
                    cells.append("?")
                else:
                    varying.append(column)
                    cells.append(f"column{len(varying)}")
            names, rows = ", ".join(table.columns.keys()), [f"({','.join('?' * len(varying))})"] * _ROWS_AT_ONCE
            statement = f"INSERT INTO {table.name} ({names}) SELECT {', '.join(cells)} FROM (VALUES {','.join(rows)})"
            flat, step = chain.from_iterable(zip(*varying, strict=True)), _ROWS_AT_ONCE * len(varying)
            values = [(*shared, *islice(flat, step)) for _ in range(whole // _ROWS_AT_ONCE)]
            written = connection.exec_driver_sql(statement, values).rowcount
        return written + super().append(connection, table, [column[whole:] for column in columns])

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, self._lock_seconds, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")
        # Text that is not UTF-8 would raise an error that quotes it.
        connection.text_factory = lambda stored: stored.decode(errors="surrogateescape")
        return connection

    def _files(self) -> list[tuple[int, int]]:
        found = (Path(f"{self._path}{suffix}").stat() for suffix in ("", "-wal", "-shm"))
        return [(file.st_dev, file.st_ino) for file in found]

    def _check_place(self) -> None:
        with suppress(FileNotFoundError):
            if self._files() == self._opened:
                return
        raise GovernError(f"{self._path} was deleted or replaced while in use; put it back, or restart Govern")

    def _lock(self, connection: Connection, table: Table) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _cell(self, index: int, column: Column[Any]) -> str:
        return f"json_extract(value, '$[{index}]')"

    def _reason(self, error: BaseException) -> str:
        return str(error)
