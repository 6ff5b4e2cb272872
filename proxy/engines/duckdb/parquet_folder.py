"""A folder of Parquet files as a store: each table is a view over the files that it had when it was stamped."""

from __future__ import annotations

import logging
from contextlib import suppress
from pathlib import Path

import duckdb

from proxy.catalog import TableName
from proxy.engines.duckdb.listing import Files, list_tables
from proxy.engines.duckdb.quoting import identifier, string
from proxy.engines.duckdb.store import Stamp, database_name
from proxy.errors import IO_ERROR, SqlError

_UNREADABLE = "a Parquet file of this table cannot be read"
_UNFIT = (duckdb.Error, ValueError)

_log = logging.getLogger(__name__)


class ParquetFolder:
    is_one_file = False

    def __init__(self, folder: Path, name: str) -> None:
        self.database = database_name(name)
        self._folder = folder.resolve()

    def stamp(self) -> Stamp:
        try:
            return list_tables(self._folder)
        except FileNotFoundError:
            raise SqlError("58P01", "the source's folder does not exist") from None
        except OSError:
            raise SqlError(IO_ERROR, "the source's folder cannot be read") from None

    def attach(self, root: duckdb.DuckDBPyConnection, stamp: Stamp) -> None:
        # Confined before any file is read, so that a link out of the folder does not even give its columns.
        root.execute(f"""
            ATTACH ':memory:' AS {identifier(self.database)};
            SET GLOBAL allowed_directories = [{string(f"{self._folder}/")}];
            SET GLOBAL enable_external_file_cache = false;
            SET GLOBAL enable_external_access = false;
        """)
        for table, files in stamp.items():
            try:
                self._create(root, table, _scan(files))
            except _UNFIT:
                self._refuse(root, table, files)

    def is_wanted(self) -> bool:
        return False

    def for_caller(self, error: SqlError) -> SqlError:
        """The Parquet reader's messages name files, and may quote a value that the caller must not see."""
        if str(self._folder) in error.message or "Parquet" in error.message:
            return SqlError(IO_ERROR, _UNREADABLE, hint="Govern's log names a file that cannot be opened.")
        return error

    def _create(self, root: duckdb.DuckDBPyConnection, table: TableName, query: str) -> None:
        root.execute(
            _encodable(f"""
            CREATE SCHEMA IF NOT EXISTS {identifier(self.database, table.schema)};
            CREATE VIEW {identifier(self.database, table.schema, table.name)} AS {query}
        """)
        )

    def _refuse(self, root: duckdb.DuckDBPyConnection, table: TableName, files: Files) -> None:
        """The table keeps the columns of its sound files, so that policies see no loss, but every read of it fails."""
        columns: dict[str, str] = {}
        unreadable = []
        failure = f"error({string(_UNREADABLE)})"
        for path, state in files.items():
            try:
                relation = root.sql(_scan({path: state}))
            except _UNFIT:
                unreadable.append(path)
                continue
            for name, kind in zip(relation.columns, relation.types, strict=True):
                columns.setdefault(name.lower(), f"CAST({failure} AS {kind}) AS {identifier(name)}")
        _log.warning("table %r is refused; these cannot be read: %r", str(table), unreadable or list(files))
        with suppress(*_UNFIT):  # a name that DuckDB does not allow makes no table
            self._create(root, table, f"SELECT {', '.join(columns.values()) or '1 AS unreadable'} WHERE {failure}")


def _scan(files: Files) -> str:
    if None in files.values():
        raise ValueError
    # A bare string would be taken for a pattern.
    listed = ", ".join(f"{{filename: {string(path)}}}" for path in files)
    return _encodable(f"FROM read_parquet([{listed}], union_by_name = true, hive_partitioning = false)")


def _encodable(sql: str) -> str:
    """Raises ValueError for a name that is not UTF-8."""
    return sql.encode().decode()
