"""Opens the engine of a source in govern.yaml."""

from __future__ import annotations

import secrets

from govern.config import Config
from govern.config.sources import DuckDBSource, FilesSource
from govern.errors import GovernError
from proxy.catalog import Catalog
from proxy.engines import Engine
from proxy.engines.postgres.address import parse_url
from proxy.engines.postgres.engine import PostgresEngine
from proxy.errors import SqlError


def open_engine(config: Config, name: str, hash_key: bytes) -> Engine:
    source = config.sources[name]
    if isinstance(source, DuckDBSource | FilesSource):
        from proxy.engines.duckdb import DatabaseFile, DuckDBEngine, ParquetFolder  # with Arrow, most of a second

        store = DatabaseFile(source.path) if isinstance(source, DuckDBSource) else ParquetFolder(source.path, name)
        return DuckDBEngine(store, hash_key)
    try:
        return PostgresEngine(parse_url(source.url.get_secret_value(), config.folder), hash_key)
    except ValueError as error:
        raise GovernError(f"source {name} in govern.yaml: {error}") from None


async def read_catalog(config: Config, name: str) -> Catalog:
    """Needs no state: nothing is hashed, so any key will do."""
    engine = open_engine(config, name, secrets.token_bytes(32))
    try:
        return await engine.catalog()
    except SqlError as error:
        raise GovernError(error.message) from None
    finally:
        await engine.close()
