"""Keeps an empty table in DuckDB for each of the lake's, so that information_schema and pg_catalog list them."""

from __future__ import annotations

import threading
from contextlib import suppress

import duckdb

from proxy.catalog import Table, TableName
from proxy.engines.duckdb.instance import Instance
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.lake.directory import Directory
from proxy.kept import kept_in


class Outline:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._instance: Instance | None = None
        self._tables: dict[TableName, Table] = {}
        self._lock = threading.Lock()

    def update_for(self, sql: str, snapshot: Snapshot) -> None:
        """Blocks. Most statements read no catalog table, and need not wait for thousands of tables to be made."""
        if '"system".' not in sql and "duckdb_" not in sql and not kept_in(sql):
            return
        with self._lock, snapshot.instance.connect("UTC") as handle:
            if self._instance is not snapshot.instance:
                self._instance, self._tables = snapshot.instance, {}
            catalog = self._directory.catalog(snapshot.catalog)
            for name, table in list(self._tables.items()):
                if catalog.tables.get(name) is not table:
                    handle.execute(f"DROP TABLE IF EXISTS {identifier(catalog.database, name.schema, name.name)}")
                    del self._tables[name]
            new = [table for name, table in catalog.tables.items() if name not in self._tables and table.columns]
            for schema in {table.name.schema for table in new}:
                with suppress(duckdb.Error):  # a name that DuckDB does not allow is not listed
                    handle.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(catalog.database, schema)}")
            for table in new:
                with suppress(duckdb.Error):
                    handle.execute(_definition(catalog.database, table))
                self._tables[table.name] = table


def _definition(database: str, table: Table) -> str:
    columns = ", ".join(f"{identifier(column.name)} {column.type}" for column in table.columns)
    return f"CREATE TABLE {identifier(database, table.name.schema, table.name.name)} ({columns})"
