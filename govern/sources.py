"""Opens the engine of a source in govern.yaml."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING

from govern.config import Config
from govern.config.sources import DeltaSource, DuckDBSource, FilesSource, IcebergSource, PostgresSource
from govern.errors import GovernError
from proxy.catalog import Catalog
from proxy.engines import Engine
from proxy.engines.postgres.address import parse_url
from proxy.engines.postgres.engine import PostgresEngine
from proxy.engines.trino.address import Address
from proxy.errors import SqlError

if TYPE_CHECKING:
    from proxy.engines.lake.tables import Lake

_SPARE_CONNECTIONS = 8


def open_lake(config: Config, name: str) -> Lake:
    """Imports only the format's own library, which takes a second or so."""
    source = config.sources[name]
    if isinstance(source, DeltaSource):
        from proxy.engines.lake.delta.folder import DeltaFolder

        return DeltaFolder(source.path)
    from proxy.engines.lake.iceberg.catalog import IcebergLake

    assert isinstance(source, IcebergSource)
    return IcebergLake(name, source.catalog, config.folder)


def dialects(config: Config) -> dict[str, str]:
    return {
        name: "trino" if config.trino(name) else "postgres" if isinstance(each, PostgresSource) else "duckdb"
        for name, each in config.sources.items()
    }


def open_engine(config: Config, name: str, hash_key: bytes) -> Engine:
    source = config.sources[name]
    if cluster := config.trino(name):
        return _on_trino(config, name, cluster.address, hash_key)
    if isinstance(source, DuckDBSource | FilesSource):
        from proxy.engines.duckdb import DatabaseFile, DuckDBEngine, ParquetFolder  # with Arrow, most of a second

        store = DatabaseFile(source.path) if isinstance(source, DuckDBSource) else ParquetFolder(source.path, name)
        return DuckDBEngine(store, hash_key)
    if isinstance(source, IcebergSource | DeltaSource):
        from proxy.engines.lake.engine import LakeEngine

        return LakeEngine(open_lake(config, name), name, hash_key)
    assert isinstance(source, PostgresSource)
    try:
        # The database's own functions can keep things in a connection that nothing wipes.
        spares = 0 if source.functions else _SPARE_CONNECTIONS
        return PostgresEngine(parse_url(source.url.get_secret_value(), config.folder), hash_key, spares)
    except ValueError as error:
        raise GovernError(f"source {name} in govern.yaml: {error}") from None


def _on_trino(config: Config, name: str, address: Address, hash_key: bytes) -> Engine:
    from proxy.engines.trino.engine import TrinoEngine

    source = config.sources[name]
    if not isinstance(source, IcebergSource):
        return TrinoEngine(address, hash_key)
    from proxy.engines.lake.iceberg.catalog import IcebergLake
    from proxy.engines.trino.iceberg import IcebergDirectory

    lake = IcebergLake(name, source.catalog, config.folder)
    return TrinoEngine(address, hash_key, lambda client: IcebergDirectory(client, lake))


async def read_catalog(config: Config, name: str) -> Catalog:
    """Needs no state: nothing is hashed, so any key will do."""
    engine = open_engine(config, name, secrets.token_bytes(32))
    try:
        return await engine.catalog()
    except SqlError as error:
        raise GovernError(error.message) from None
    finally:
        await engine.close()
