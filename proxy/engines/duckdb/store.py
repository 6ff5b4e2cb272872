"""What the embedded DuckDB needs of the place that holds a source's tables."""

from __future__ import annotations

import os
from typing import Any, Protocol, TypeAlias

from duckdb import DuckDBPyConnection

from proxy.errors import SqlError

_RESERVED_NAMES = ("main", "system", "temp")

Stamp: TypeAlias = Any  # of the store's own making; others only compare it


class Busy(Exception):
    """A writer is at work."""


class Store(Protocol):
    database: str  # the name that it is attached under
    # One file is quick to look at, has views of its own, and keeps writers out while it is attached.
    is_one_file: bool

    def stamp(self) -> Stamp:
        """Differs whenever the data may."""

    def attach(self, root: DuckDBPyConnection, stamp: Stamp) -> None:
        """Makes the tables readable as of the stamp. Runs before file access ends. Raises Busy or a SqlError."""

    def is_wanted(self) -> bool:
        """Whether a writer asks readers to stand back."""

    def for_caller(self, error: SqlError) -> SqlError:
        """The error without anything that tells of the store's files."""


def database_name(wanted: str) -> str:
    return f"{wanted}_db" if wanted.lower() in _RESERVED_NAMES else wanted


def file_state(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs before every statement, and pathlib doubles its cost)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
