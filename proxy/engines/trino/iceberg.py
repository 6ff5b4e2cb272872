"""The catalog of an Iceberg source that Trino runs: the tables as Iceberg has them, ids and all. Every call blocks."""

from __future__ import annotations

import threading
from dataclasses import replace

import pyarrow as pa

from proxy.catalog import Catalog, Column, Table, TableName
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.lake.directory import Directory, Entry
from proxy.engines.lake.failures import listing
from proxy.engines.lake.fields import TIMESTAMP, TIMESTAMPTZ, Field
from proxy.engines.lake.iceberg.catalog import IcebergLake
from proxy.engines.trino.address import is_addressable
from proxy.engines.trino.client import Client
from proxy.engines.trino.staging import is_stage
from proxy.engines.trino.types import TrinoType, column_of
from proxy.errors import SqlError

_TYPES = {
    pa.bool_(): TrinoType("boolean"),
    pa.int32(): TrinoType("integer"),
    pa.int64(): TrinoType("bigint"),
    pa.float32(): TrinoType("real"),
    pa.float64(): TrinoType("double"),
    pa.string(): TrinoType("varchar"),
    pa.date32(): TrinoType("date"),
    pa.time64("us"): TrinoType("time", (6,)),
    TIMESTAMP: TrinoType("timestamp", (6,)),
    TIMESTAMPTZ: TrinoType("timestamp with time zone", (6,)),
    pa.timestamp("ns"): TrinoType("timestamp", (9,)),
}
_BLANK = Catalog("", {}, ())


class IcebergDirectory:
    has_ids = True

    def __init__(self, client: Client, lake: IcebergLake) -> None:
        self._client, self._lake, self._directory = client, lake, Directory(lake)
        self._made: tuple[Catalog, Catalog] | None = None  # the lake's, and the same in Trino's terms
        self._lock = threading.Lock()

    def recent(self, names: frozenset[str] | None) -> Catalog | None:
        """A look costs too little to go by an earlier one."""
        return self._made[1] if self._made and names == frozenset() else None

    def catalog(self, names: frozenset[str] | None) -> Catalog:
        with self._lock:
            if not self._made:
                self._compare()
        with listing():
            if names is None or names:
                self._directory.refresh(names)
            else:
                self._directory.survey()  # for the schemas
        with self._lock:
            self._made = self._translated()
            return self._made[1]

    def fault(self, table: Table) -> str | None:
        entry = self._directory.entry(table.name)
        if entry and not entry.table:
            return entry.fault
        return None if is_addressable(table.name) else "Trino cannot name it: it is nested, or not in lower case"

    def close(self) -> None:
        self._lake.close()

    def _translated(self) -> tuple[Catalog, Catalog]:
        listed, address = self._directory.catalog(_BLANK), self._client.address
        before, made = self._made or (_BLANK, _BLANK)
        schemas = listed.schemas.union(self._lake.schemas())
        if listed is before and schemas == made.schemas:
            return before, made
        tables = {
            name: made.tables[name] if before.tables.get(name) is table else _table(table, self._directory.entry(name))
            for name, table in listed.tables.items()
            if not is_stage(name.name)
        }
        if self._made and (tables, schemas) == (made.tables, made.schemas):
            return listed, made
        path = (address.default_schema or "main",)
        return listed, Catalog(address.catalog, tables, path, schemas=schemas, has_field_ids=True)

    def _compare(self) -> None:
        """Policies and erasure go by one catalog, and statements by the other, so they have to be one."""
        with listing():
            before = set(self._lake.stamps(None))
            self._directory.survey()
        listed = "SELECT table_schema, table_name FROM information_schema.tables"
        seen = {TableName(*row) for row in self._client.rows(listed)}
        with listing():
            lasting = sorted(filter(is_addressable, before.intersection(self._lake.stamps(None))), key=str)
        lasting = [name for name in lasting if not is_stage(name.name)]
        if not seen.issuperset(lasting):
            raise self._mismatch("lacks some of its tables")
        with listing():
            name, snapshot = next(filter(lambda each: each[1], map(self._with_snapshot, lasting[:20])), (None, None))
        if name:
            snapshots = f"SELECT 1 FROM {identifier(name.schema, f'{name.name}$snapshots')}"
            if not list(self._client.rows(f"{snapshots} WHERE snapshot_id = {snapshot}")):
                raise self._mismatch("has other tables of the same names")

    def _with_snapshot(self, name: TableName) -> tuple[TableName, int | None]:
        self._directory.refresh(frozenset([name.name]))
        entry = self._directory.entry(name)
        return name, self._lake.native(name).metadata.current_snapshot_id if entry and entry.table else None

    def _mismatch(self, how: str) -> SqlError:
        message = f"Trino's catalog {self._client.address.catalog} is not the source's Iceberg catalog: it {how}"
        return SqlError("58P01", message, hint="Check the engine's `catalog`, and what Trino lets its user see.")


def _table(described: Table, entry: Entry | None) -> Table:
    """A broken table keeps the columns that it last had, and is refused."""
    if not entry or not entry.table:
        return described
    return replace(described, columns=tuple(_identified(_column(field), field) for field in entry.table.fields))


def _column(field: Field) -> Column:
    return column_of(field.name, _type(field))


def _identified(column: Column, field: Field) -> Column:
    parts = tuple(map(_identified, column.parts, field.children))
    return replace(
        column, id=field.id, former_names=field.former_names, name_is_reused=field.name_is_reused, parts=parts
    )


def _type(field: Field) -> TrinoType:
    kind, parts = field.type, tuple(map(_type, field.children))
    if pa.types.is_struct(kind):
        return TrinoType("row", (), parts, tuple(each.name for each in field.children))
    if parts:
        return TrinoType("map" if pa.types.is_map(kind) else "array", (), parts)
    if pa.types.is_decimal(kind):
        return TrinoType("decimal", (kind.precision, kind.scale))
    return TrinoType("uuid") if kind == pa.uuid() else _TYPES.get(kind, TrinoType("varbinary"))
