"""A folder of Parquet files as erasure sees it: read, and never rewritten."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from govern.erasure.selection import Cells, Selection
from govern.erasure.stores import Change, Purge, Store, StoreFailure
from govern.erasure.stores.matching import Relation, reporting, scratch
from govern.erasure.stores.placeholders import Blank
from proxy.catalog import Table, TableName
from proxy.engines.duckdb.listing import DRAFT_MARKS
from proxy.engines.duckdb.parquet_folder import ParquetFolder
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.store import Stamp
from proxy.errors import SqlError

_IMMUTABLE = "the files of a `files` source are never rewritten"


class FilesStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = ParquetFolder(path, "govern_files")

    def tally(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        with self._reading(table.name) as relation:
            return relation.tally(selection, columns)

    def size(self, table: Table) -> int:
        return self.tally(table, None, ())[()]

    def rows(self, table: Table, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        with self._reading(table.name) as relation:
            return relation.rows(selection, columns)

    def blanks(self, table: Table, columns: Sequence[str]) -> Mapping[str, Blank]:
        return dict.fromkeys(columns, Blank())

    def unwritable(self, table: Table) -> str | None:
        return _IMMUTABLE

    def unreadable(self) -> Mapping[TableName, str]:
        listed = {(name.schema.lower(), name.name.lower()) for name in self._listing()}
        found = {}
        for schema in filter(Path.is_dir, _entries(self._path)):
            try:
                for table in filter(Path.is_dir, _entries(schema)):
                    if (schema.name.lower(), table.name.lower()) not in listed and _has_files(table):
                        reason = "its files are not Parquet; load them with `govern load`, and remove them"
                        found[TableName(schema.name, table.name)] = reason
            except OSError:
                found[TableName(schema.name, "*")] = "its folder cannot be read; let Govern's account read it"
        return found

    def apply(self, changes: Sequence[Change]) -> None:
        if changes:
            raise StoreFailure(f"{changes[0].table.name} cannot be changed: {_IMMUTABLE}")

    def refill(self, table: Table, rows: pa.Table | str | None) -> None:
        raise StoreFailure(f"{table.name} cannot be changed: {_IMMUTABLE}")

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        return {table.name: Purge(evidence=f"nothing was changed, as {_IMMUTABLE}") for table in tables}

    def out_of_reach(self) -> Sequence[str]:
        return ("backups and copies of the Parquet files",)

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _listing(self) -> Stamp:
        try:
            return self._folder.stamp()
        except SqlError as error:
            raise StoreFailure(f"{self._path}: {error.message}") from None

    @contextmanager
    def _reading(self, name: TableName) -> Iterator[Relation]:
        if not (files := self._listing().get(name)):
            raise StoreFailure(f"the table {name} is no longer there; run the request again")
        with reporting(f"read the Parquet files of {name}"), scratch() as connection:
            self._folder.attach(connection, {name: files})
            yield Relation(connection, identifier(self._folder.database, name.schema, name.name))


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(DRAFT_MARKS)]


def _has_files(folder: Path) -> bool:
    return any(entry.is_symlink() or not entry.is_dir() or _has_files(entry) for entry in _entries(folder))
