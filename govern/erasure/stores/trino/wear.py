"""Tells from an Iceberg table's manifests and footers whether its files hold values that no query shows."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow.parquet as pq
from pyiceberg.manifest import DataFileContent

from govern.erasure.stores.iceberg.renewal import is_plain_parquet, with_dropped_columns
from proxy.engines.lake.iceberg.manifests import Listed
from proxy.engines.lake.iceberg.table import IcebergTable


class Wear:
    """Of the current snapshot. It reads no row, and errs towards finding wear."""

    def __init__(self, table: IcebergTable) -> None:
        self._table, snapshot = table, table.native.current_snapshot()
        manifests = snapshot.manifests(table.read.io) if snapshot else []
        listed = [each for files in table.read.listed(manifests, table.native.specs()) for each in files]
        self._data = {each.file.location: each for each in listed if each.file.entry.content == DataFileContent.DATA}
        self._deletes = [each for each in listed if each.file.location not in self._data]

    @property
    def locations(self) -> set[str]:
        return set(self._data)

    def has_hidden_rows(self) -> bool:
        return any(map(self._hides, self._deletes))

    def has_dropped_columns(self, fresh: Collection[str]) -> bool:
        return any(with_dropped_columns(self._table, (each.file for each in self._data.values()), fresh))

    def _hides(self, deletes: Listed) -> bool:
        by_position = deletes.file.entry.content == DataFileContent.POSITION_DELETES
        if not (by_position and is_plain_parquet(deletes.file)):
            return any(each.sequence < deletes.sequence + by_position for each in self._data.values())
        with deletes.file.open() as opened:
            batches = pq.ParquetFile(opened).iter_batches(columns=["file_path"])
            return any(location in self._data for batch in batches for location in batch[0].unique().to_pylist())
