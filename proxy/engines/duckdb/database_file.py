"""A DuckDB database file as a store."""

from __future__ import annotations

import os
import time
from pathlib import Path

import duckdb

from proxy.engines.duckdb.quoting import identifier, string
from proxy.engines.duckdb.store import Busy, Stamp, database_name, file_state
from proxy.errors import IO_ERROR, SqlError

# A request lapses, so that neither a killed writer nor one that a long cursor keeps out can stop the readers.
YIELD_SECONDS = 2.0


def request_path(path: Path) -> Path:
    """The file that a writer touches to ask for its turn."""
    return Path(f"{path}.wanted")


def is_locked(error: Exception) -> bool:
    return "Could not set lock" in str(error) or "file handle conflict" in str(error)


class DatabaseFile:
    is_one_file = True

    def __init__(self, path: Path) -> None:
        self.database = database_name(path.name.lstrip(".").partition(".")[0])  # as DuckDB itself would name it
        self._path = str(path.absolute())
        self._request = str(request_path(path.absolute()))

    def stamp(self) -> Stamp:
        return file_state(self._path), file_state(f"{self._path}.wal")

    def attach(self, root: duckdb.DuckDBPyConnection, stamp: Stamp) -> None:
        if stamp[0] is None:
            raise SqlError("58P01", "the database file does not exist")
        try:
            root.execute(f"ATTACH {string(self._path)} AS {identifier(self.database)} (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            if is_locked(error):
                raise Busy from None
            raise SqlError(IO_ERROR, "the database file cannot be read, or is not a DuckDB database") from None
        if self.stamp() != stamp:
            raise Busy

    def is_wanted(self) -> bool:
        try:
            return abs(time.time() - os.stat(self._request).st_mtime) < YIELD_SECONDS  # noqa: PTH116 (as file_state)
        except OSError:
            return False

    def for_caller(self, error: SqlError) -> SqlError:
        return error
