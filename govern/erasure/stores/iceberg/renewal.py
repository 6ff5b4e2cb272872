"""Rewrites the live data files that hold values which no query shows: deleted rows, and dropped columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from pyiceberg.manifest import FileFormat
from pyiceberg.schema import index_by_id

from govern.erasure.stores.lake.edits import has_dropped_columns, with_deleted_rows
from govern.erasure.stores.lake.store import LakeStore
from proxy.engines.lake.iceberg.table import IcebergTable
from proxy.engines.lake.tables import DataFile, Part


class Renewal(Protocol):
    """For one purge of one table."""

    def is_due(self, table: IcebergTable) -> bool:
        """If not, the purge drops every delete file."""

    def run(self, table: IcebergTable) -> None: ...


class OwnRenewal:
    """Govern copies the files itself."""

    def __init__(self, store: LakeStore[IcebergTable]) -> None:
        self._store = store

    def is_due(self, table: IcebergTable) -> bool:
        return bool(self._worn(table, table.select((), None).parts))

    def run(self, table: IcebergTable) -> None:
        self._store.renew(table.name, self._worn)

    def _worn(self, table: IcebergTable, parts: Sequence[Part]) -> Collection[str]:
        dropped = with_dropped_columns(table, (part.file for part in parts))
        return {*with_deleted_rows(self._store.reader, table, parts), *dropped}


def with_dropped_columns(table: IcebergTable, files: Iterable[DataFile], fresh: Collection[str] = ()) -> Iterator[str]:
    """Their locations. A file whose footer cannot be read counts once any column was dropped, unless it is `fresh`."""
    metadata = table.native.metadata
    ids = index_by_id(metadata.schema()).keys()
    if len(ids) >= metadata.last_column_id and not metadata.name_mapping():  # so no footer need be read
        return
    specs = {at for at, spec in metadata.specs().items() if any(each.source_id not in ids for each in spec.fields)}
    for file in files:
        is_worn = has_dropped_columns(file, table.fields) if is_plain_parquet(file) else file.location not in fresh
        if is_worn or file.entry.spec_id in specs - {metadata.default_spec_id}:
            yield file.location


def is_plain_parquet(file: DataFile) -> bool:
    return bool(file.entry.file_format == FileFormat.PARQUET and not file.entry.key_metadata)
