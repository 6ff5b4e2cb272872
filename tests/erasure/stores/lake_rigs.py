"""Iceberg and Delta on the local disk, through PyIceberg and deltalake; and Iceberg with Trino as its engine."""

import pyarrow as pa

from tests.erasure.stores.rig import Rig
from tests.lake.lakes import Delta, Iceberg


class IcebergRig(Rig):
    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.lake = Iceberg.local("it", folder)
        self.source = {"type": "iceberg", "catalog": {"uri": f"sqlite:///{folder}/it.db", "warehouse": f"{folder}/it"}}

    def create(self, name, rows):
        self.lake.create(rows, f"main.{name}")

    def append(self, name, rows):
        self.lake.append(f"main.{name}", rows)

    def read(self, name):
        return self.lake.table(f"main.{name}").scan().to_arrow()

    def types(self, name):
        return self.lake.table(f"main.{name}").schema()


class TrinoRig(IcebergRig):
    def __init__(self, folder, request):
        self.folder, self.trino = folder, request.getfixturevalue("trino")
        self.catalog = self.trino.new_lake()
        settings = self.trino.lake(self.catalog) | {"warehouse": f"file://{folder}"}
        self.source = {"type": "iceberg", "catalog": settings, "engine": self.trino.source(self.catalog)}
        self.lake = Iceberg(self.catalog, **{key: value for key, value in settings.items() if key != "name"})
        request.addfinalizer(self.lake.catalog.close)


class DeltaRig(IcebergRig):
    def __init__(self, folder, request):
        self.folder, self.lake = folder, Delta("delta", folder)
        self.source = {"type": "delta", "path": str(folder / "delta")}

    def read(self, name):
        return pa.table(self.lake.table(f"main.{name}").scan().read_all())

    def types(self, name):
        return self.lake.table(f"main.{name}").schema().to_json()
