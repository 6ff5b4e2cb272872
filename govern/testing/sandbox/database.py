"""A DuckDB in memory that can reach no file, extension or network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import duckdb

from proxy.catalog import Catalog
from proxy.engines import Query
from proxy.engines.duckdb.failures import translate
from proxy.engines.duckdb.instance import Instance
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.runner import Runner
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.duckdb.store import Stamp
from proxy.engines.encoding.rows import Rows
from proxy.errors import SqlError
from proxy.wire.backend import Field

# No secret, as it hashes only rows that stand in the repository. Being fixed, it lets a test spell a hash out.
HASH_KEY = b"govern test"
_ZONE = "UTC"


class _Memory:
    is_one_file = False

    def __init__(self, database: str, settings: Sequence[str]) -> None:
        self.database, self._settings = database, settings

    def stamp(self) -> Stamp:
        return None

    def attach(self, root: duckdb.DuckDBPyConnection, stamp: Stamp) -> None:
        root.execute(f"ATTACH ':memory:' AS {identifier(self.database)}")
        for setting in ("threads = 1", *self._settings):
            root.execute(f"SET GLOBAL {setting}")

    def is_wanted(self) -> bool:
        return False

    def for_caller(self, error: SqlError) -> SqlError:
        return error


class Database:
    """Every failure is a SqlError."""

    def __init__(self, name: str, settings: Sequence[str] = ()) -> None:
        self.name = name
        self._instance = Instance(_Memory(name, settings), None, HASH_KEY)
        self._handle = self._instance.connect(_ZONE)
        self._runner = Runner(Snapshot(self._instance, Catalog(name, {}, ()), None), _ZONE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()
        self._instance.close()

    def execute(self, sql: str) -> list[tuple[object, ...]]:
        try:
            return self._handle.execute(sql).fetchall()
        except duckdb.Error as error:
            raise translate(error, None) from None

    def clear(self) -> None:
        self.execute(f"DETACH {identifier(self.name)}; ATTACH ':memory:' AS {identifier(self.name)}")

    def answer(self, sql: str) -> tuple[tuple[Field, ...], Rows]:
        """The first batch of rows, encoded as for a client."""
        try:
            return self._runner.start(Query(sql))
        finally:
            self._runner.finish()
