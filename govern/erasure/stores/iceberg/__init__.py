"""Erasure in the tables of an Iceberg catalog."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from govern.config import Config
from govern.config.sources import DeltaSource, FilesSource, IcebergSource
from govern.erasure.stores import Purge
from govern.erasure.stores.iceberg.neighbours import Neighbours
from govern.erasure.stores.iceberg.purging import IcebergPurge
from govern.erasure.stores.iceberg.reach import Tracer
from govern.erasure.stores.iceberg.renewal import OwnRenewal, Renewal
from govern.erasure.stores.iceberg.snapshots import replace_files
from govern.erasure.stores.iceberg.storage import Storage
from govern.erasure.stores.iceberg.survey import Survey
from govern.erasure.stores.lake.failures import persisting, reporting
from govern.erasure.stores.lake.listing import checksum_of, name_of
from govern.erasure.stores.lake.purging import purge_all
from govern.erasure.stores.lake.store import LakeStore
from proxy.catalog import Table, TableName
from proxy.engines.lake.iceberg.catalog import IcebergLake
from proxy.engines.lake.iceberg.table import IcebergTable
from proxy.engines.lake.tables import DataFile


class IcebergStore(LakeStore[IcebergTable]):
    def __init__(self, config: Config, name: str) -> None:
        source = config.sources[name]
        assert isinstance(source, IcebergSource)
        self._config, self._lake = config, IcebergLake(name, source.catalog, config.folder)
        super().__init__(self._lake)

    def commit(self, table: IcebergTable, added: Sequence[DataFile], removed: Collection[DataFile]) -> None:
        replace_files(table, added, removed)

    def check_changeable(self, table: IcebergTable, blanked: Collection[str] = ()) -> None:
        table.check_writable(removing=False)  # what PyIceberg cannot remove, `replace_files` can

    def unique_columns(self, table: IcebergTable) -> Collection[str]:
        return table.native.schema().identifier_field_names()

    def purge(self, tables: Collection[Table]) -> Mapping[TableName, Purge]:
        return self.purge_with(tables, lambda _: OwnRenewal(self))

    def purge_with(
        self, tables: Collection[Table], renewal: Callable[[TableName], Renewal]
    ) -> Mapping[TableName, Purge]:
        with reporting("list the catalog's tables"):
            names = list(self._lake.stamps(None))
        sources = [each for each in self._config.sources.values() if isinstance(each, FilesSource | DeltaSource)]
        neighbours = Neighbours(self._lake, names, [each.path for each in sources])
        return purge_all(
            {table.name: IcebergPurge(self, table.name, neighbours, renewal(table.name)) for table in tables}
        )

    def discard_strays(self, name: TableName, starts: tuple[str, ...]) -> None:
        """Deletes the files whose names start in one of these ways, and that no commit names."""
        with reporting(f"tidy {name}"):
            storage = Storage(self.load(name).read.io)
            survey = persisting(lambda: Survey(partial(self.load, name), Tracer(storage)))
            strays = {path for path in survey.strays if name_of(path).startswith(starts)}
            storage.delete(survey.listing.files.keys() & map(checksum_of, strays))
            storage.delete(strays)

    def out_of_reach(self) -> Sequence[str]:
        return (
            "earlier versions of objects in a bucket with versioning, and its replicas",
            "backups and snapshots of the lake's storage, and freed blocks on its disks",
            "whatever a REST catalog keeps of a table's earlier metadata",
            "the files of tables that were dropped from the catalog",
            "what someone has written into a table's properties, its comments or a commit's own metadata",
        )
