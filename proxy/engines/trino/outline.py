"""An empty table in DuckDB for each of Trino's, on which clients' queries of pg_catalog are answered."""

from __future__ import annotations

from contextlib import suppress

import duckdb

from proxy.catalog import Catalog, Column
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.duckdb.store import Stamp, database_name
from proxy.engines.trino.results import carrier_of
from proxy.engines.trino.types import from_text
from proxy.errors import SqlError


class Outline:
    is_one_file = False

    def __init__(self, name: str) -> None:
        self.database = database_name(name)
        self.catalog = Catalog(name, {}, ())

    def stamp(self) -> Stamp:
        return self.catalog

    def attach(self, root: duckdb.DuckDBPyConnection, stamp: Stamp) -> None:
        root.execute(f"ATTACH ':memory:' AS {identifier(self.database)}")
        for schema in stamp.schemas:
            with suppress(duckdb.Error):  # a name that DuckDB does not allow is not listed
                root.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(self.database, schema)}")
        for name, table in stamp.tables.items():
            columns = ", ".join(f"{identifier(column.name)} {_carrier(column)}" for column in table.columns)
            with suppress(duckdb.Error):
                root.execute(f"CREATE TABLE {identifier(self.database, name.schema, name.name)} ({columns})")

    def is_wanted(self) -> bool:
        return False

    def for_caller(self, error: SqlError) -> SqlError:
        return error


def _carrier(column: Column) -> str:
    kind = from_text(column.type)
    return carrier_of(kind).type if kind else "json"  # a row whose fields have no names
