"""Erasure in a DuckDB file."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Purge, Store, StoreFailure
from govern.erasure.stores.duckdb import changing
from govern.erasure.stores.duckdb.blanking import blanks
from govern.erasure.stores.duckdb.database import Database, opened, place_of
from govern.erasure.stores.duckdb.swapping import Obstacle, rewrite
from govern.erasure.stores.placeholders import Blank
from proxy.catalog import Table, TableName
from proxy.engines.duckdb.instance import blank_instance

_EVIDENCE = (
    "the database was written into a new file, which replaced the old one; read afresh, the new file stores as many "
    "rows as are live, equal to those of the old one, and no write-ahead log was left"
)


class DuckDBStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._instance = blank_instance()
        self._turn = threading.Lock()

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        with self._reading(f"read {table.name}") as database:
            return database.relation(place_of(table.name)).tally(selection, columns)

    def size(self, table: Table) -> int:
        return self.tally(table, None, ())[()]

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        with self._reading(f"read {table.name}") as database:
            return database.relation(place_of(table.name)).rows(selection, columns)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        with self._reading(f"read {table.name}") as database:
            return blanks(database, place_of(table.name), columns)

    def unwritable(self, table: Table) -> str | None:
        return None if table.definition is None else "it is a view"

    def unreadable(self) -> Mapping[TableName, str]:
        reason = "it is in a schema inside another, which Govern does not read; move it to a schema of the top level"
        with self._reading("list the tables") as database:
            return {TableName(".".join(place[:-1]), place[-1]): reason for place in database.tables if len(place) > 2}

    def apply(self, changes: Sequence[Change]) -> None:
        if changes:
            changing.apply(self._path, changes)

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        if rows is None:
            raise StoreFailure(f"{table.name} has no definition of its own; give it a `derived:` query")
        changing.refill(self._path, place_of(table.name), rows)

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        if not tables:
            return {}
        try:
            rewrite(self._path, f"purge {self._path.name}")
            obstacles = self._stray_spill()
        except Obstacle as obstacle:
            obstacles = (str(obstacle),)
        return {table.name: Purge(obstacles, "" if obstacles else _EVIDENCE) for table in tables}

    def _stray_spill(self) -> tuple[str, ...]:
        folder = Path(f"{self._path.resolve()}.tmp")
        if not any(folder.glob("duckdb_temp_*")):
            return ()
        return (f"{folder} holds rows that another program spilled to disk; remove it once that program has ended",)

    def out_of_reach(self) -> Sequence[str]:
        return ("backups and copies of the DuckDB file", "disk blocks and file system snapshots of replaced files")

    def close(self) -> None:
        self._instance.close()

    @contextmanager
    def _reading(self, attempt: str) -> Iterator[Database]:
        with self._turn, opened(self._path, attempt, instance=self._instance) as database:
            yield database
